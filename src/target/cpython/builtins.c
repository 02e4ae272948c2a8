#include "target/cpython/builtins.h"

#include <string.h>

#include "base/pool.h"

enum {
    MAX_NAME_BYTES = 256,
};

/* The C string that the word at `pointer` points to, for g_free(). NULL unless it is a name. */
static char *read_name(EsWalker *walker, guint64 pointer)
{
    char text[MAX_NAME_BYTES];
    guint64 address;
    if (!walker->read(walker->source, pointer, &address, sizeof address))
        return NULL;
    /* The page after the string's end may not be mapped. */
    for (gsize have = 0, size; have < sizeof text; have += size) {
        size = MIN(sizeof text - have, ES_PAGE_BYTES - (address + have) % ES_PAGE_BYTES);
        if (!walker->read(walker->source, address + have, text + have, size))
            return NULL;
        if (memchr(text + have, '\0', size))
            return *text && g_utf8_validate(text, -1, NULL) ? g_strdup(text) : NULL;
    }
    return NULL;
}

static char *name_of_type(EsWalker *walker, guint64 type)
{
    return type ? read_name(walker, type + walker->layout->calls->type_name) : NULL;
}

/* NULL unless the object is a string. */
static const char *text_of(EsWalker *walker, guint64 object)
{
    guint64 type = 0;
    if (object)
        walker->read(walker->source, object + walker->layout->walk.object_type, &type, sizeof type);
    g_autofree char *type_name = name_of_type(walker, type);
    return g_strcmp0(type_name, "str") == 0 ? es_walker_text(walker, object, NULL) : NULL;
}

static char *qualify(const char *prefix, const char *name)
{
    return prefix ? g_strconcat(prefix, ".", name, NULL) : g_strdup(name);
}

/* A function goes by its module, and a method by its type. A PyMethodDef begins with the name. */
static char *name_function(EsWalker *walker, const struct es_builtin *found)
{
    g_autofree char *name = read_name(walker, found->method);
    g_autofree char *owner = name_of_type(walker, found->owner);
    const char *prefix = text_of(walker, found->module);
    if (!prefix && g_strcmp0(owner, "module") != 0)
        prefix = owner;
    return name ? qualify(g_strcmp0(prefix, "builtins") == 0 ? NULL : prefix, name) : NULL;
}

/* The functions of numpy and of Cython are objects of their own types, which keep their names in
 * their own ways. So these go by what the call site calls them. */
static char *name_object(EsWalker *walker, const struct es_builtin *found, const char *type)
{
    gboolean is_numpys = g_str_has_prefix(type, "numpy.");
    const char *name = text_of(walker, found->name), *parent = text_of(walker, found->parent);
    if (!name || !(is_numpys || g_str_has_suffix(type, "cython_function_or_method")))
        return NULL;
    return qualify(is_numpys && g_strcmp0(parent, "np") == 0 ? "numpy" : parent, name);
}

static char *name_callable(EsWalker *walker, const struct es_builtin *found)
{
    if (found->kind == ES_BUILTIN_TYPE)
        return name_of_type(walker, found->owner);
    g_autofree char *type = name_of_type(walker, found->type);
    if (!type)
        return NULL;
    if (found->kind == ES_BUILTIN_OBJECT)
        return name_object(walker, found, type);
    static const char *const types[] = {"builtin_function_or_method", "builtin_method",
                                        "method_descriptor", NULL};
    return g_strv_contains(types, type) ? name_function(walker, found) : NULL;
}

/* Modules often keep what they import under a private name, such as `_sleep`. */
static gboolean is_spelt(const char *name, const char *spelling)
{
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    return spelling &&
           (strcmp(last, spelling) == 0 || (*spelling == '_' && strcmp(last, spelling + 1) == 0));
}

const char *es_builtin_name(EsWalker *walker, const struct es_builtin *found)
{
    g_autofree char *name = name_callable(walker, found);
    if (!name || !(found->is_sure || is_spelt(name, text_of(walker, found->name))))
        return NULL;
    return es_intern_if_room(name, strlen(name));
}
