#include "target/elf/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/pool.h"

enum {
    MAX_NAME_BYTES = 2048,
    MAX_UNSIZED_BYTES = 256,
    MAX_SYMBOLS = 1 << 21,
    MAX_BYTES = 128 << 20, /* of all names; they can overlap in a file, and so exceed it */
    UNSORTED_SHARE = 64,   /* sort again once one in so many is unsorted */
    MAX_KERNEL_FUNCTION_BYTES = 1 << 16, /* the kernel gives no sizes */
};

typedef struct {
    guint64 start;
    guint32 size;
    guint32 rank; /* among those with the same start, the highest wins */
    const char *name;
} Symbol;

struct EsSymbols {
    GArray *all;
    GStringChunk *names;
    gsize name_bytes;
    guint sorted; /* how many at the front are sorted; a perf map keeps adding more */
};

EsSymbols *es_symbols_new(void)
{
    EsSymbols symbols = {g_array_new(FALSE, FALSE, sizeof(Symbol)), g_string_chunk_new(16384)};
    return g_memdup2(&symbols, sizeof symbols);
}

void es_symbols_free(EsSymbols *symbols)
{
    g_array_unref(symbols->all);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

static void add_ranked(EsSymbols *symbols, guint64 start, guint64 size, const char *name,
                       guint32 rank)
{
    if (!size || !*name || symbols->all->len >= MAX_SYMBOLS || symbols->name_bytes >= MAX_BYTES)
        return;
    gsize length = strnlen(name, MAX_NAME_BYTES);
    Symbol symbol = {start, MIN(size, G_MAXUINT32), rank,
                     g_string_chunk_insert_len(symbols->names, name, (gssize)length)};
    g_array_append_val(symbols->all, symbol);
    symbols->name_bytes += length;
}

void es_symbols_add(EsSymbols *symbols, guint64 start, guint64 size, const char *name)
{
    add_ranked(symbols, start, size, name, symbols->all->len);
}

void es_symbols_add_elf(EsSymbols *symbols, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(at, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            /* Assembly code may give no size. In a full table, the next symbol ends it. */
            if (!symbol.st_size && header.sh_type == SHT_SYMTAB)
                symbol.st_size = MAX_UNSIZED_BYTES;
            if (name && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
                add_ranked(symbols, symbol.st_value, symbol.st_size, name,
                           2 * (header.sh_type == SHT_DYNSYM) + (*name != '_'));
        }
    }
}

static int compare_symbols(gconstpointer a, gconstpointer b)
{
    const Symbol *x = a, *y = b;
    if (x->start != y->start)
        return x->start > y->start ? 1 : -1;
    return (x->rank > y->rank) - (x->rank < y->rank);
}

static void sort(EsSymbols *symbols)
{
    g_array_sort(symbols->all, compare_symbols);
    symbols->sorted = symbols->all->len;
}

EsSymbols *es_symbols_of_kernel(GError **error)
{
    g_autofree char *text = NULL;
    EsSymbols *symbols = es_symbols_new();
    g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
    /* "address type name", then perhaps a tab and a module */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        guint64 address = strtoull(line, &line, 16);
        if (address && strlen(line) > 3 && strchr("tTwW", line[1])) {
            line[strcspn(line, "\t")] = '\0';
            es_symbols_add(symbols, address, MAX_KERNEL_FUNCTION_BYTES, line + 3);
        }
    }
    sort(symbols); /* before tracing, when the delay cannot make us miss a short process */
    if (symbols->all->len)
        return symbols;
    es_symbols_free(symbols);
    es_set_error(error, ES_ERROR_FAILED, NULL,
                 "/proc/kallsyms hides the addresses of the kernel's functions");
    return NULL;
}

typedef struct {
    char text[4096];
    size_t length;
    jmp_buf too_long;
} Demangled;

static void append(const char *piece, size_t size, void *context)
{
    Demangled *result = context;
    if (size > sizeof result->text - result->length)
        longjmp(result->too_long, 1);
    memcpy(result->text + result->length, piece, size);
    result->length += size;
}

/* A C++ or Rust symbol as its source spells it, or NULL. A short symbol can stand for gigabytes of
 * text, so this uses the functions of libiberty that hand the text over in pieces and keep their
 * state on the stack, and jumps out when there is too much. */
static char *demangle(const char *symbol)
{
    Demangled result = {.length = 0};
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

const char *es_symbols_find_raw(EsSymbols *symbols, guint64 address)
{
    if (symbols->all->len - symbols->sorted > symbols->sorted / UNSORTED_SHARE)
        sort(symbols);
    guint low = 0, high = symbols->sorted;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(symbols->all, Symbol, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Symbol *symbol = low ? &g_array_index(symbols->all, Symbol, low - 1) : NULL;
    for (guint i = symbols->sorted; i < symbols->all->len; i++) {
        Symbol *later = &g_array_index(symbols->all, Symbol, i);
        if (later->start <= address && (!symbol || compare_symbols(later, symbol) >= 0))
            symbol = later;
    }
    if (!symbol || address - symbol->start >= symbol->size)
        return NULL;
    /* Most symbols are never asked for, so they are demangled only now. */
    g_autofree char *plain = symbol->name[0] == '_' ? demangle(symbol->name) : NULL;
    if (plain)
        symbol->name = g_string_chunk_insert_const(symbols->names, plain);
    return symbol->name;
}

const char *es_symbols_find(EsSymbols *symbols, guint64 address)
{
    const char *name = es_symbols_find_raw(symbols, address);
    return name ? es_intern_for_ever(name, strlen(name)) : NULL;
}
