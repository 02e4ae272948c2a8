/* The readers of a CPython's objects, on memory that no interpreter would have. */
#include <string.h>
#include <unistd.h>

#include "target/cpython/heap/objects.h"
#include "target/cpython/heap/wakeups.h"
#include "unit.h"

enum {
    BLOCK_BYTES = 64,
    HEADER_BYTES = 16,
};

/* Each thing has a block to itself. The cache has room for only one, so every read is a new one. */
typedef union {
    guint64 words[BLOCK_BYTES / 8];
    char text[BLOCK_BYTES];
    struct {
        guint64 references, type, name, bytes, flags, base;
    };
} Block;

static Block memory[32];
static guint used;
static guint64 fickle; /* a type that loses its base as soon as that is read */
static gboolean has_read_base;

static Block *block_at(guint64 address)
{
    return &memory[address / BLOCK_BYTES];
}

ssize_t pread(int fd, void *into, size_t size, off_t address)
{
    if ((guint64)address + size > sizeof memory)
        return -1;
    has_read_base |= fickle && (guint64)address == block_at(fickle)->base;
    if (has_read_base)
        block_at(fickle)->base = 0;
    memcpy(into, (const char *)memory + address, size);
    return (ssize_t)size;
}

static guint64 add(Block block)
{
    memory[++used] = block;
    return (guint64)used * BLOCK_BYTES;
}

static guint64 add_type(const char *name, guint64 bytes, guint64 base)
{
    Block text = {{0}};
    g_strlcpy(text.text, name, sizeof text.text);
    return add((Block){.name = add(text), .bytes = bytes, .base = base});
}

static int open_heap(void **state)
{
    static const struct es_layout walk = {.object_type = offsetof(Block, type),
                                          .type_size = offsetof(Block, bytes)};
    static EsHeap heap;
    heap = (EsHeap){.walk = &walk,
                    .at = {.object_bytes = HEADER_BYTES,
                           .type_name = offsetof(Block, name),
                           .type_flags = offsetof(Block, flags),
                           .type_base = offsetof(Block, base)},
                    .recent = es_memory_cache_new(0, -1, BLOCK_BYTES, 1),
                    .types = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    used = fickle = has_read_base = 0;
    *state = &heap;
    return 0;
}

static int close_heap(void **state)
{
    EsHeap *heap = *state;
    es_memory_cache_free(heap->recent);
    g_hash_table_unref(heap->types);
    return 0;
}

static void a_type_that_changes_as_its_bases_are_read_is_kept_once(void **state)
{
    fickle = add_type("fickle", HEADER_BYTES, 0);
    guint64 other = block_at(fickle)->base = add_type("other", HEADER_BYTES, fickle);
    const EsType *type = es_type_at(*state, fickle);
    assert_string_equal(type->name, "fickle");
    assert_ptr_equal(es_type_at(*state, other)->base, type);
}

static void a_semaphore_whose_type_has_no_base_is_not_understood(void **state)
{
    guint64 tuple = add((Block){.type = add_type("tuple", HEADER_BYTES, 0)});
    guint64 callback_type =
        add_type("gevent.libev.corecext.callback", HEADER_BYTES + sizeof(EsCallback), 0);
    guint64 callback = add((Block){{1, callback_type, 0, tuple}});
    guint64 type =
        add_type("gevent._gevent_c_abstract_linkable.AbstractLinkable", HEADER_BYTES + 24,
                 add_type("gevent._gevent_c_semaphore.Semaphore", HEADER_BYTES, 0));
    EsWakeups wakeups = {*state, NULL, TRUE};
    es_wakeups_add_notified(&wakeups, add((Block){{1, type, callback}}));
    assert_false(wakeups.is_whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_type_that_changes_as_its_bases_are_read_is_kept_once,
                                        open_heap, close_heap),
        cmocka_unit_test_setup_teardown(a_semaphore_whose_type_has_no_base_is_not_understood,
                                        open_heap, close_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
