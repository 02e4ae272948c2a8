#include "target/cpython/heap/objects.h"

#include <string.h>

#include "base/pool.h"
#include "target/process/proc.h"

enum {
    MAX_TYPES = 1 << 17,
    MAX_BASES = 64,
    MAX_MEMBERS = 256,
    MAX_ITEMS = 1 << 23,
    MAX_SEARCHED_KEYS = 1 << 17,
    MAX_INT_DIGITS = 14,
    SET_ATTEMPTS = 8,
    TEXT_EFFORT = 64,

    /* These are the same in every version; most are part of CPython's stable ABI. */
    FLAG_INT = 1 << 24,
    FLAG_LIST = 1 << 25,
    FLAG_TUPLE = 1 << 26,
    FLAG_STR = 1 << 28,
    FLAG_DICT = 1 << 29,
    MEMBER_OBJECT = 6,
    MEMBER_OBJECT_OR_ERROR = 16,
    INT_DIGIT_BITS = 30,
    INT_NEGATIVE_TAG = 2,
    GENERAL_ENTRY_BYTES = 24,
    DEQUE_BLOCK_ITEMS = 64,
};

typedef struct {
    guint64 name;
    gint32 kind;
    gint64 offset;
    gint32 flags;
    guint64 doc;
} Member;

typedef struct {
    guint64 key;
    gint64 hash; /* -1 where an item was removed */
} SetEntry;

/* Types */

static const EsType no_type;

/* Byte by byte, since the text may end just before memory that cannot be read. */
static void read_c_text(EsHeap *heap, guint64 address, char *text, gsize capacity)
{
    gsize length = 0;
    while (length + 1 < capacity && (text[length] = es_heap_byte(heap, address + length)))
        length++;
    text[length] = '\0';
}

static const EsType *learn_type(EsHeap *heap, guint64 address, guint depth)
{
    const EsType *known = g_hash_table_lookup(heap->types, ES_KEY(address));
    if (known)
        return known;
    EsType type = {address, .bytes = es_heap_word(heap, address + heap->walk->type_size),
                   .flags = es_heap_word(heap, address + heap->at.type_flags)};
    read_c_text(heap, es_heap_word(heap, address + heap->at.type_name), type.name,
                sizeof type.name);
    if (!*type.name || type.bytes < (guint64)heap->at.object_bytes || type.bytes >> 24 ||
        depth == MAX_BASES || g_hash_table_size(heap->types) >= MAX_TYPES)
        return &no_type;
    guint64 base = es_heap_word(heap, address + heap->at.type_base);
    type.base = base ? learn_type(heap, base, depth + 1) : NULL;
    if (type.base == &no_type)
        return &no_type;
    /* If the memory has changed meanwhile, the type may have turned up among its own bases. Those
     * then point to that entry, so it must stay. */
    if ((known = g_hash_table_lookup(heap->types, ES_KEY(address))))
        return known;
    EsType *kept = g_memdup2(&type, sizeof type);
    g_hash_table_insert(heap->types, ES_KEY(address), kept);
    return kept;
}

const EsType *es_type_at(EsHeap *heap, guint64 address)
{
    return address ? learn_type(heap, address, 0) : &no_type;
}

const EsType *es_type_of(EsHeap *heap, guint64 object)
{
    return es_type_at(heap, es_heap_word(heap, object + heap->walk->object_type));
}

const EsType *es_type_base(const EsType *type, const char *name)
{
    for (guint i = 0; type && i < MAX_BASES; type = type->base, i++)
        if (strcmp(type->name, name) == 0)
            return type;
    return NULL;
}

const char *es_type_short_name(const EsType *type)
{
    const char *dot = strrchr(type->name, '.'), *name = dot ? dot + 1 : type->name;
    name = es_intern_if_room(name, strlen(name));
    return name ? name : es_intern("");
}

gboolean es_object_is(EsHeap *heap, guint64 object, const char *type_name)
{
    return strcmp(es_type_of(heap, object)->name, type_name) == 0;
}

static gboolean has_flag(EsHeap *heap, guint64 object, guint64 flag)
{
    return (es_type_of(heap, object)->flags & flag) != 0;
}

guint64 es_object_field(EsHeap *heap, guint64 object)
{
    return es_heap_word(heap, object + heap->at.object_bytes);
}

/* Strings and ints */

const char *es_object_text(EsHeap *heap, guint64 object)
{
    return has_flag(heap, object, FLAG_STR) && es_heap_spend(heap, TEXT_EFFORT)
               ? es_walker_text(&heap->walker, object, NULL)
               : NULL;
}

gboolean es_object_text_is(EsHeap *heap, guint64 object, const char *ascii)
{
    return es_heap_word(heap, object + heap->walk->text_length) == strlen(ascii) &&
           has_flag(heap, object, FLAG_STR) && es_heap_spend(heap, TEXT_EFFORT) &&
           es_walker_text_is(&heap->walker, object, ascii);
}

typedef struct {
    guint32 digits[MAX_INT_DIGITS]; /* the lowest first */
    guint64 count;
    gboolean is_negative;
} Int;

static gboolean read_int(EsHeap *heap, guint64 object, Int *number)
{
    guint64 size = es_object_field(heap, object);
    guint tag_bits = heap->at.int_tag_bits;
    number->is_negative = tag_bits ? (size & 3) == INT_NEGATIVE_TAG : (gint64)size < 0;
    number->count = tag_bits ? size >> tag_bits : number->is_negative ? -size : size;
    return has_flag(heap, object, FLAG_INT) && number->count <= MAX_INT_DIGITS &&
           es_heap_read(heap, object + heap->objects->int_digits, number->digits,
                        number->count * sizeof *number->digits);
}

/* Divides the number by ten, and returns the remainder. */
static guint take_decimal(Int *number)
{
    guint64 rest = 0;
    for (guint64 i = number->count; i--; rest %= 10) {
        rest = (rest << INT_DIGIT_BITS) + number->digits[i];
        number->digits[i] = (guint32)(rest / 10);
    }
    while (number->count && !number->digits[number->count - 1])
        number->count--;
    return rest;
}

char *es_int_text(EsHeap *heap, guint64 object)
{
    Int number;
    if (!read_int(heap, object, &number))
        return NULL;
    GString *text = g_string_new(NULL);
    do
        g_string_prepend_c(text, (char)('0' + take_decimal(&number)));
    while (number.count);
    return g_string_free(g_string_prepend(text, number.is_negative ? "-" : ""), FALSE);
}

guint64 es_int_value(EsHeap *heap, guint64 object)
{
    Int number;
    if (!read_int(heap, object, &number) || number.is_negative)
        return 0;
    guint64 value = 0;
    for (guint64 i = number.count; i--;) {
        if (value >> (64 - INT_DIGIT_BITS))
            return 0;
        value = value << INT_DIGIT_BITS | number.digits[i];
    }
    return value;
}

/* Dicts and attributes */

typedef struct {
    guint64 keys;
    guint64 values; /* 0 if each value is in the entry of its key */
    guint64 entries, entry_bytes, count;
} Table;

static Table table_of(EsHeap *heap, guint64 keys, guint64 values)
{
    const EsObjectLayout *layout = heap->objects;
    guint64 index_bytes;
    if (layout->keys_slots) {
        guint64 slots = es_heap_word(heap, keys + layout->keys_slots);
        index_bytes = slots * (slots <= G_MAXUINT8 ? 1 : slots <= G_MAXUINT16 ? 2 : 4);
    } else {
        index_bytes = 1ULL << (es_heap_byte(heap, keys + layout->keys_log2_index_bytes) & 63);
    }
    gboolean is_general = heap->at.keys_kind && !es_heap_byte(heap, keys + heap->at.keys_kind);
    guint64 count = es_heap_word(heap, keys + layout->keys_count);
    return (Table){keys, values, keys + layout->keys_indices + index_bytes,
                   is_general ? GENERAL_ENTRY_BYTES : layout->entry_bytes,
                   MIN(count, MAX_SEARCHED_KEYS)};
}

static Table table_of_dict(EsHeap *heap, guint64 dict)
{
    if (!has_flag(heap, dict, FLAG_DICT))
        return (Table){0};
    return table_of(heap, es_heap_word(heap, dict + heap->objects->dict_keys),
                    es_heap_word(heap, dict + heap->objects->dict_values));
}

/* An entry ends with its key and its value. */
static guint64 key_at(EsHeap *heap, const Table *table, guint64 index)
{
    return es_heap_word(heap, table->entries + (index + 1) * table->entry_bytes - 16);
}

static guint64 value_at(EsHeap *heap, const Table *table, guint64 index)
{
    return es_heap_word(heap, table->values
                                  ? table->values + heap->objects->values_items + 8 * index
                                  : table->entries + (index + 1) * table->entry_bytes - 8);
}

/* Where a name was found among some keys or among the members of a type. To search is slow, since
 * hashes depend on a secret of the process, and so each key has to be read. */
typedef struct {
    guint64 owner;
    const char *name;
    guint64 index; /* or how far the search came; for a type, the member's offset or 0 */
    guint64 key;   /* what was at that index; or the last key that was searched */
    gboolean is_found;
} Place;

static Place *place_of(EsHeap *heap, guint64 owner, const char *name)
{
    gpointer key = ES_KEY(owner ^ (guint64)g_str_hash(name) << 32);
    Place *place = g_hash_table_lookup(heap->places, key);
    if (!place)
        g_hash_table_insert(heap->places, key, place = g_new0(Place, 1));
    if (place->owner != owner || place->name != name)
        *place = (Place){owner, name};
    return place;
}

static guint64 look_up(EsHeap *heap, const Table *table, const char *name)
{
    if (!table->count)
        return 0;
    Place *place = place_of(heap, table->keys, name);
    guint64 latest = place->index - !place->is_found;
    if (latest >= table->count || key_at(heap, table, latest) != place->key)
        *place = (Place){table->keys, name};
    while (!place->is_found && place->index < table->count) {
        place->key = key_at(heap, table, place->index);
        place->is_found = es_object_text_is(heap, place->key, name);
        place->index += !place->is_found;
    }
    return place->is_found ? value_at(heap, table, place->index) : 0;
}

guint64 es_dict_get(EsHeap *heap, guint64 dict, const char *name)
{
    Table table = table_of_dict(heap, dict);
    return look_up(heap, &table, name);
}

void es_dict_items(EsHeap *heap, guint64 dict, GArray *items)
{
    Table table = table_of_dict(heap, dict);
    for (guint64 i = 0; i < table.count; i++) {
        guint64 pair[] = {key_at(heap, &table, i), value_at(heap, &table, i)};
        if (pair[0] && pair[1])
            g_array_append_vals(items, pair, 2);
    }
}

guint64 es_module_globals(EsHeap *heap, guint64 interpreter, const char *name)
{
    guint64 modules = es_heap_word(heap, interpreter + heap->at.interpreter_modules);
    guint64 module = es_dict_get(heap, modules, name);
    return es_type_base(es_type_of(heap, module), "module") ? es_object_field(heap, module) : 0;
}

static guint64 find_member(EsHeap *heap, const EsType *type, const char *name)
{
    guint64 members = es_heap_word(heap, type->address + heap->at.type_members);
    Member member;
    for (guint i = 0; i < MAX_MEMBERS; i++) {
        char text[32];
        if (!es_heap_read(heap, members + i * sizeof member, &member, sizeof member) ||
            !member.name)
            break;
        read_c_text(heap, member.name, text, sizeof text);
        if (strcmp(text, name) == 0 &&
            (member.kind == MEMBER_OBJECT || member.kind == MEMBER_OBJECT_OR_ERROR))
            return member.offset;
    }
    return 0;
}

/* A member is a field that a type of C publishes, or one of a class's __slots__. */
static guint64 member_offset(EsHeap *heap, const EsType *type, const char *name)
{
    Place *place = place_of(heap, type->address, name);
    for (guint i = 0; type && !place->is_found && !place->index && i < MAX_BASES; i++) {
        place->index = find_member(heap, type, name);
        type = type->base;
    }
    place->is_found = TRUE;
    return place->index;
}

static Table attributes_of(EsHeap *heap, guint64 object, const EsType *type)
{
    const EsObjectLayout *layout = heap->objects;
    if (!(type->flags & heap->at.flag_managed_dict)) {
        gint64 offset = (gint64)es_heap_word(heap, type->address + heap->at.type_dict_offset);
        return table_of_dict(heap, offset > 0 ? es_heap_word(heap, object + offset) : 0);
    }
    guint64 dict = es_heap_word(heap, object - layout->dict_before);
    if (dict && !(dict & 1))
        return table_of_dict(heap, dict);
    guint64 values = layout->values_before ? es_heap_word(heap, object - layout->values_before)
                     : type->flags & heap->at.flag_inline_values ? object + type->bytes
                     : dict                                      ? dict + 1
                                                                 : 0;
    if (!values)
        return (Table){0};
    return table_of(heap, es_heap_word(heap, type->address + layout->type_shared_keys), values);
}

guint64 es_object_attribute(EsHeap *heap, guint64 object, const char *name)
{
    const EsType *type = es_type_of(heap, object);
    if (!type->address)
        return 0;
    guint64 offset = member_offset(heap, type, name);
    if (offset)
        return es_heap_word(heap, object + offset);
    Table table = attributes_of(heap, object, type);
    return look_up(heap, &table, name);
}

/* Functions */

/* A method has its function and then its object. A function of C has its definition, which begins
 * with its name, and then its object; one of Cython begins in the same way. */
gboolean es_c_function_read(EsHeap *heap, guint64 object, EsCFunction *function)
{
    guint64 inner = es_object_is(heap, object, "method") ? es_object_field(heap, object) : object;
    const EsType *type = es_type_of(heap, inner);
    if (!es_type_base(type, "builtin_function_or_method") &&
        !g_str_has_suffix(type->name, "cython_function_or_method"))
        return FALSE;
    function->self = es_heap_word(heap, object + heap->at.object_bytes + 8);
    read_c_text(heap, es_heap_word(heap, es_object_field(heap, inner)), function->name,
                sizeof function->name);
    return TRUE;
}

/* Lists, tuples, sets and deques */

/* A large array is copied in one piece, past the cache. NULL if that fails. */
static void *read_array(EsHeap *heap, guint64 address, guint64 count, gsize item_bytes)
{
    if (count > MAX_ITEMS || !es_heap_spend(heap, count))
        return NULL;
    g_autofree guint8 *items = g_malloc(count * item_bytes + 1);
    gboolean is_read =
        count * item_bytes < ES_PAGE_BYTES
            ? es_heap_read(heap, address, items, count * item_bytes)
            : es_memory_read(heap->walker.source, address, items, count * item_bytes);
    return is_read ? g_steal_pointer(&items) : NULL;
}

/* A set that grows moves its items to a new table, and frees the old one. */
static gboolean add_set_items(EsHeap *heap, guint64 set, GArray *items)
{
    for (guint attempt = 0; attempt < SET_ATTEMPTS; attempt++) {
        guint64 table = es_heap_word(heap, set + heap->at.set_table);
        guint64 mask = es_heap_word(heap, set + heap->at.set_mask);
        g_autofree SetEntry *entries = read_array(heap, table, mask + 1, sizeof *entries);
        es_heap_refresh(heap);
        if (!entries || table != es_heap_word(heap, set + heap->at.set_table) ||
            mask != es_heap_word(heap, set + heap->at.set_mask))
            continue;
        for (guint64 i = 0; i < mask + 1; i++)
            if (entries[i].key && entries[i].hash != -1)
                g_array_append_val(items, entries[i].key);
        return TRUE;
    }
    return FALSE;
}

gboolean es_object_items(EsHeap *heap, guint64 object, GArray *items)
{
    const EsType *type = es_type_of(heap, object);
    if (!(type->flags & (FLAG_LIST | FLAG_TUPLE)))
        return es_type_base(type, "set") && add_set_items(heap, object, items);
    guint64 count = es_object_field(heap, object);
    guint64 first = type->flags & FLAG_LIST ? es_heap_word(heap, object + heap->at.list_items)
                                            : object + heap->at.tuple_items;
    g_autofree guint64 *found = read_array(heap, first, count, sizeof *found);
    if (found)
        g_array_append_vals(items, found, count);
    return found != NULL;
}

/* Its items lie in blocks, each between a link to the block before and one to the next. */
gboolean es_deque_items(EsHeap *heap, guint64 deque, guint64 limit, GArray *items)
{
    struct {
        guint64 count, first_block, last_block, first_index;
    } fields;
    if (!es_object_is(heap, deque, "collections.deque") ||
        !es_heap_read(heap, deque + heap->at.object_bytes, &fields, sizeof fields) ||
        fields.count > MAX_ITEMS || fields.first_index >= DEQUE_BLOCK_ITEMS)
        return FALSE;
    guint64 block = fields.first_block, index = fields.first_index;
    for (guint64 i = 0; i < MIN(fields.count, limit); i++) {
        guint64 item = es_heap_word(heap, block + 8 * ++index);
        if (!item)
            return FALSE;
        g_array_append_val(items, item);
        if (index == DEQUE_BLOCK_ITEMS) {
            block = es_heap_word(heap, block + 8 * (index + 1));
            index = 0;
        }
    }
    return TRUE;
}
