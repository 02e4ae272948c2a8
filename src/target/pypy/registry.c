/* PyPy's file holds a heap that was built with it, and in that some hundred code objects: those of
 * the modules that it has built in. We start at the name of one that every PyPy has, and follow the
 * pointers backwards: to the code, to a weak reference, to the array of those, and to the registry.
 * An offset is then accepted only if it makes sense in all of the code that is registered. */
#include "target/pypy/registry.h"

#include <string.h>

#define KNOWN_FUNCTION "run_command_line"
#define KNOWN_FILE "app_main.py"

enum {
    MAX_SEARCHES = 64,
    MIN_CODES = 64,
    MAX_SLOTS = 1 << 14,
    MAX_FIELD = ES_COPY_BYTES - 24, /* so that the field after it can be copied too */
    MAX_LINE = 1 << 20,
};

typedef struct {
    const EsSectionCopy *data;
    struct es_pypy_layout *layout;
    guint searches;
    guint64 known_code;
    GArray *codes; /* the addresses of all that is registered */
} Search;

static guint64 word(const Search *search, guint64 address)
{
    return es_section_word(search->data, address);
}

static guint64 next_holder(Search *search, guint64 value, guint64 after)
{
    return ++search->searches > MAX_SEARCHES ? 0 : es_section_find(search->data, value, after);
}

static gboolean is_pointer(const Search *search, guint64 value)
{
    return value - search->data->start < search->data->size;
}

static guint64 field(const Search *search, guint index, guint offset)
{
    return word(search, g_array_index(search->codes, guint64, index) + offset);
}

static gboolean has_texts(const Search *search, guint offset)
{
    for (guint i = 0; i < search->codes->len; i++)
        if ((guint32)word(search, field(search, i, offset)) != search->layout->text_type)
            return FALSE;
    return TRUE;
}

static gboolean text_ends_in(const Search *search, guint64 text, const char *end)
{
    guint64 size = word(search, text + ES_PYPY_TEXT_LENGTH);
    const guint8 *bytes = es_section_at(search->data, text + ES_PYPY_TEXT_DATA, size);
    return bytes && size >= strlen(end) &&
           memcmp(bytes + size - strlen(end), end, strlen(end)) == 0;
}

/* How many different values a field has; 0 unless each is a multiple of `unit` up to `most`. */
static guint count_numbers(const Search *search, guint offset, guint unit, guint64 most)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < search->codes->len; i++) {
        guint64 value = field(search, i, offset);
        if (!value || value % unit || value > most || is_pointer(search, value))
            return 0;
        g_hash_table_add(seen, GSIZE_TO_POINTER(value));
    }
    return g_hash_table_size(seen);
}

/* Fields are in the order of their names, so co_firstlineno follows co_filename. */
static gboolean find_fields(const Search *search)
{
    struct es_pypy_layout *layout = search->layout;
    guint count = search->codes->len, ids = 0, files = 0;
    for (guint offset = ES_PYPY_CODE_NAME + 8; offset <= MAX_FIELD; offset += 8) {
        if (count_numbers(search, offset, 4, 16ULL * MAX_SLOTS) == count) {
            layout->code_id = offset;
            ids++;
        } else if (has_texts(search, offset) &&
                   text_ends_in(search, word(search, search->known_code + offset), KNOWN_FILE)) {
            layout->code_file = offset;
            files++;
        }
    }
    layout->code_first_line = layout->code_file + 8;
    layout->code_bytes = MAX(layout->code_id, layout->code_first_line) + 8;
    return ids == 1 && files == 1 && has_texts(search, ES_PYPY_CODE_NAME) &&
           count_numbers(search, layout->code_first_line, 1, MAX_LINE) >= count / 4;
}

static gboolean list_codes(Search *search, guint64 slots)
{
    guint64 count = word(search, slots + ES_PYPY_LENGTH);
    g_array_set_size(search->codes, 0);
    for (guint64 i = 0; i < count && count <= MAX_SLOTS; i++) {
        guint64 code = word(search, word(search, slots + ES_PYPY_ITEMS + 8 * i) + ES_PYPY_REFERENT);
        if (code && (guint32)word(search, code) != search->layout->code_type)
            return FALSE;
        if (code)
            g_array_append_val(search->codes, code);
    }
    return search->codes->len >= MIN_CODES;
}

static gboolean try_slot(Search *search, guint64 slot)
{
    guint64 first = slot;
    while (is_pointer(search, word(search, first - 8)) && slot - first < 8ULL * MAX_SLOTS)
        first -= 8;
    guint64 slots = first - ES_PYPY_ITEMS;
    guint64 holder = list_codes(search, slots) ? next_holder(search, slots, 0) : 0;
    if (!holder)
        return FALSE;
    search->layout->registry = holder - ES_PYPY_SLOTS;
    guint64 free_slots = word(search, search->layout->registry + ES_PYPY_FREE_SLOTS);
    return is_pointer(search, word(search, free_slots + ES_PYPY_ITEMS)) &&
           word(search, free_slots + ES_PYPY_LENGTH) <= word(search, slots + ES_PYPY_LENGTH) &&
           find_fields(search);
}

static gboolean try_code(Search *search, guint64 code)
{
    search->known_code = code;
    search->layout->code_type = (guint32)word(search, code);
    for (guint64 referent = 0; (referent = next_holder(search, code, referent));) {
        guint64 slot = next_holder(search, referent - ES_PYPY_REFERENT, 0);
        if (slot && try_slot(search, slot))
            return TRUE;
    }
    return FALSE;
}

static gboolean try_name(Search *search, guint64 text)
{
    search->layout->text_type = (guint32)word(search, text);
    for (guint64 name = 0; (name = next_holder(search, text, name));)
        if (try_code(search, name - ES_PYPY_CODE_NAME))
            return TRUE;
    return FALSE;
}

gboolean es_pypy_find_registry(const EsSectionCopy *data, struct es_pypy_layout *layout)
{
    g_autoptr(GArray) codes = g_array_new(FALSE, FALSE, sizeof(guint64));
    Search search = {data, layout, .codes = codes};
    guint64 beginning;
    memcpy(&beginning, KNOWN_FUNCTION, sizeof beginning);
    for (guint64 at = 0; (at = next_holder(&search, beginning, at));) {
        guint64 text = at - ES_PYPY_TEXT_DATA;
        if (word(&search, text + ES_PYPY_TEXT_LENGTH) == strlen(KNOWN_FUNCTION) &&
            text_ends_in(&search, text, KNOWN_FUNCTION) && try_name(&search, text))
            return TRUE;
    }
    return FALSE;
}
