/* A short symbol can stand for gigabytes of text. So this uses the functions of libiberty that hand
 * the text over in pieces and keep their state on the stack, and jumps out when it has enough. */
#include "target/elf/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef struct {
    char text[4096];
    size_t length;
    jmp_buf too_long;
} Result;

static void append(const char *piece, size_t size, void *context)
{
    Result *result = context;
    if (size > sizeof result->text - result->length)
        longjmp(result->too_long, 1);
    memcpy(result->text + result->length, piece, size);
    result->length += size;
}

char *es_demangle(const char *symbol)
{
    Result result = {.length = 0};
    if (setjmp(result.too_long))
        return NULL;
    /* Rust's older symbols would also pass for C++. */
    if (rust_demangle_callback(symbol, DMGL_PARAMS, append, &result))
        return g_strndup(result.text, result.length);
    result.length = 0;
    if (cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, &result))
        return g_strndup(result.text, result.length);
    return NULL;
}
