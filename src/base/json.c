#include "base/json.h"

#include <jansson.h>

#include "base/text.h"

static int put_chunk(const char *chunk, size_t size, void *text)
{
    es_put_bytes(text, chunk, size);
    return 0;
}

/* Appends nothing and returns FALSE unless the string is valid UTF-8. */
static gboolean put_encoded(GString *text, const char *string, size_t flags)
{
    json_auto_t *value = json_string(string);
    return value && json_dump_callback(value, put_chunk, text, JSON_ENCODE_ANY | flags) == 0;
}

void es_put_string(GString *text, const char *string)
{
    if (!put_encoded(text, string, JSON_ENSURE_ASCII))
        es_put(text, "\"?\"");
}

void es_put_utf8(GString *text, const char *string)
{
    if (put_encoded(text, string, 0))
        return;
    g_autofree char *valid = es_text_valid(string, strlen(string));
    put_encoded(text, valid, 0);
}
