/* A context keeps its variables in a tree, by their hashes. Only the name of the variable is known
 * here, so the whole tree is searched. No other thread can change a context that this one is in. */
#include "contexts.h"

#include <string.h>

#include "stand_ins.h"

enum {
    ARRAY_NODE_CHILDREN = 32,
    DEEPEST_NODE = 8,
    INT_DIGIT_BITS = 30,
    MAX_INT_DIGITS = 14, /* as many as a label has room for */
    INT_NEGATIVE_TAG = 2,
};

static const void *own_context(void)
{
    const void *thread = cpython.current_thread();
    return thread ? object_at(thread, layout.thread_context) : NULL;
}

const void *contexts_current(void)
{
    const void *context = own_context();
    return context && FIELD(int, context, layout.context_entered) ? context : NULL;
}

uint64_t contexts_count_switches(void)
{
    const void *thread = cpython.current_thread();
    return thread ? FIELD(uint64_t, thread, layout.thread_switches) : UINT64_MAX;
}

/* Showing a value */

/* Divides the number by ten, and returns the remainder. */
static unsigned take_decimal(uint32_t *digits, size_t *count)
{
    uint64_t rest = 0;
    for (size_t i = *count; i--; rest %= 10) {
        rest = rest << INT_DIGIT_BITS | digits[i];
        digits[i] = (uint32_t)(rest / 10);
    }
    while (*count && !digits[*count - 1])
        --*count;
    return (unsigned)rest;
}

static bool show_int(const struct object *value, struct evalsnoop_label *label)
{
    size_t size = length_of(value);
    bool is_negative = layout.int_tag_bits ? (size & 3) == INT_NEGATIVE_TAG : (intptr_t)size < 0;
    size_t count = layout.int_tag_bits ? size >> layout.int_tag_bits : is_negative ? -size : size;
    if (count > MAX_INT_DIGITS)
        return false;
    uint32_t digits[MAX_INT_DIGITS];
    memcpy(digits, &FIELD(uint32_t, value, header_bytes() + sizeof size), count * sizeof *digits);
    char text[EVALSNOOP_LABEL_CHARACTERS + 1], *at = text + sizeof text;
    *--at = '\0';
    do
        *--at = (char)('0' + take_decimal(digits, &count));
    while (count);
    if (is_negative)
        *--at = '-';
    evalsnoop_label_add(label, evalsnoop_string(at));
    return true;
}

void contexts_show(const struct object *value, struct evalsnoop_label *label)
{
    const char *type = slots_of(type_of(value))->name, *dot = strrchr(type, '.');
    if (has_flag(value, TYPE_IS_TEXT)) {
        evalsnoop_label_add(label, text_of(value));
    } else if (!has_flag(value, TYPE_IS_INT) || strcmp(type, "bool") == 0 ||
               !show_int(value, label)) {
        evalsnoop_label_add(label, evalsnoop_string("<"));
        evalsnoop_label_add(label, evalsnoop_string(dot ? dot + 1 : type));
        evalsnoop_label_add(label, evalsnoop_string(">"));
    }
}

/* Finding it */

struct search {
    const char *name;
    const void *only;
    struct evalsnoop_label *label;
    struct evalsnoop_label scratch;
};

static void clear(struct evalsnoop_label *label)
{
    label->size = label->characters = 0;
}

static bool is_wanted(struct search *search, const struct object *variable)
{
    struct evalsnoop_text name = text_at(variable, layout.variable_name);
    size_t size = strlen(search->name);
    if (name.length == size)
        return text_is(name, search->name);
    bool is_ascii = true;
    for (size_t i = 0; i < size; i++)
        is_ascii &= !(search->name[i] & 0x80);
    if (is_ascii)
        return false;
    clear(&search->scratch);
    evalsnoop_label_add(&search->scratch, name);
    return search->scratch.size == size && memcmp(search->scratch.text, search->name, size) == 0;
}

static void take_value(struct search *search, const struct object *value)
{
    struct evalsnoop_label *label = search->label, *other = &search->scratch;
    if (!label->size) {
        contexts_show(value, label);
        return;
    }
    clear(other);
    contexts_show(value, other);
    if (other->size != label->size || memcmp(other->text, label->text, label->size) != 0) {
        clear(label);
        evalsnoop_label_add(label, evalsnoop_string("<several variables>"));
    }
}

/* An array node has only children. The other two kinds have a size, a hash or a bitmap, and then
 * keys and values in turn. There, a value that has no key is a further node. */
// NOLINTNEXTLINE(misc-no-recursion)
static void search_node(struct search *search, const struct object *node, unsigned depth)
{
    struct object *const *fields = &FIELD(struct object *, node, header_bytes());
    bool is_array = strcmp(slots_of(type_of(node))->name, "hamt_array_node") == 0;
    for (size_t i = 0; i < (is_array ? ARRAY_NODE_CHILDREN : length_of(node) / 2); i++) {
        const struct object *key = is_array ? NULL : fields[2 + 2 * i];
        const struct object *value = is_array ? fields[i] : fields[3 + 2 * i];
        if (!key && value && depth < DEEPEST_NODE)
            search_node(search, value, depth + 1);
        else if (key && value && (search->only ? key == search->only : is_wanted(search, key)))
            take_value(search, value);
    }
}

void contexts_read_label(const char *name, const void *only, struct evalsnoop_label *label)
{
    const void *context = own_context();
    struct search search;
    search.name = name;
    search.only = only;
    search.label = label;
    /* While set() frees the old tree, a finaliser can run; the context has its new one by then. */
    const struct object *tree = context ? object_at(context, layout.context_variables) : NULL;
    if (tree && (!only || is_wanted(&search, only)))
        search_node(&search, object_at(tree, header_bytes()), 0);
}

/* Seeing it set */

static method_function *usual_set;

static struct object *on_set(struct object *variable, void *value, void *unused)
{
    struct object *token = usual_set(variable, value, unused);
    if (token)
        evalsnoop_variable_set(variable);
    return token;
}

void contexts_watch(void)
{
    for (struct method *method = slots_of(cpython.PyContextVar_Type)->methods; method->name;
         method++) {
        if (strcmp(method->name, "set") != 0)
            continue;
        usual_set = method->function;
        stand_ins_add(EVALSNOOP_FEATURE_LABELS, (void **)&method->function, on_set);
    }
}
