/* The runtime takes its memory straight from mmap(), where AddressSanitizer knows no bounds. In the
 * sanitized agent, the linker's --wrap puts these functions in between. Each piece gets a poisoned
 * margin after it, and pages that were given back stay out of reach for ever. */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "probes/runtime/base/system.h"

enum {
    PAGES_MARGIN = 4096,
    PIECE_MARGIN = 32,
};

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

WRAP(evalsnoop_pages);
WRAP(evalsnoop_spare_pages);
WRAP(evalsnoop_free_pages);
WRAP(evalsnoop_arena_take);
WRAP(munmap);

static void *with_margin(char *piece, size_t size, size_t margin)
{
    if (piece)
        ASAN_POISON_MEMORY_REGION(piece + size, margin);
    return piece;
}

void *__wrap_evalsnoop_pages(size_t size)
{
    return with_margin(__real_evalsnoop_pages(size + PAGES_MARGIN), size, PAGES_MARGIN);
}

void *__wrap_evalsnoop_spare_pages(size_t size)
{
    return with_margin(__real_evalsnoop_spare_pages(size + PAGES_MARGIN), size, PAGES_MARGIN);
}

void __wrap_evalsnoop_free_pages(void *pages, size_t size)
{
    __real_evalsnoop_free_pages(pages, size + PAGES_MARGIN);
}

void *__wrap_evalsnoop_arena_take(struct arena *arena, size_t size)
{
    return with_margin(__real_evalsnoop_arena_take(arena, size + PIECE_MARGIN), size, PIECE_MARGIN);
}

int __wrap_munmap(void *pages, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    return mmap(pages, size, PROT_NONE, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}
