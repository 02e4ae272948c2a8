#include "damage.h"

#include <string.h>
#include <sys/uio.h>

#include "target/cpython/heap/heap.h"
#include "target/process/proc.h"

enum {
    PAGE_BYTES = 4096,
    MAX_DAMAGES = 32,
    MOST_NOTED_BYTES = 512, /* of one read: the start of a large copy matters most */
};

typedef struct {
    guint64 address, value;
    guint8 when; /* a bit for each of eight reads in turn, so that the word can seem to change */
    guint reads;
} Damage;

static struct {
    Original *original;
    GArray *words; /* NULL unless they are being noted */
    GHashTable *noted;
    gboolean is_in_cache; /* whose blocks hold much that nobody has asked for */
    Damage damages[MAX_DAMAGES];
    guint count;
} now;

static const guint8 *page_at(guint64 start)
{
    gpointer page;
    if (g_hash_table_lookup_extended(now.original->pages, ES_KEY(start), NULL, &page))
        return page;
    g_autofree guint8 *copy = g_malloc(PAGE_BYTES);
    if (pread(now.original->memory, copy, PAGE_BYTES, (off_t)start) != PAGE_BYTES)
        return NULL;
    g_hash_table_insert(now.original->pages, ES_KEY(start), copy);
    return g_steal_pointer(&copy);
}

static gboolean read_original(guint64 address, void *into, gsize size)
{
    for (gsize done = 0, part; done < size; done += part) {
        gsize within = (address + done) % PAGE_BYTES;
        const guint8 *page = page_at(address + done - within);
        if (!page)
            return FALSE;
        part = MIN(size - done, PAGE_BYTES - within);
        memcpy((guint8 *)into + done, page + within, part);
    }
    return TRUE;
}

static void note(guint64 address, gsize size)
{
    for (guint64 at = address & ~7ULL; now.words && at < address + MIN(size, MOST_NOTED_BYTES);
         at += 8)
        if (g_hash_table_add(now.noted, ES_KEY(at)))
            g_array_append_val(now.words, at);
}

gboolean es_memory_read(int memory, guint64 address, void *into, gsize size)
{
    if (!read_original(address, into, size))
        return FALSE;
    if (!now.is_in_cache)
        note(address, size);
    for (Damage *damage = now.damages; damage < now.damages + now.count; damage++) {
        if (damage->address + 8 <= address || damage->address >= address + size ||
            !(damage->when >> damage->reads++ % 8 & 1))
            continue;
        for (guint i = 0; i < 8; i++)
            if (damage->address + i - address < size)
                ((guint8 *)into)[damage->address + i - address] = (guint8)(damage->value >> 8 * i);
    }
    return TRUE;
}

/* The linker's --wrap puts this in front of the real one. */
gboolean __real_es_memory_cache_read(EsMemoryCache *, guint64, void *, gsize);
gboolean __wrap_es_memory_cache_read(EsMemoryCache *, guint64, void *, gsize);
gboolean __wrap_es_memory_cache_read(EsMemoryCache *cache, guint64 address, void *into, gsize size)
{
    now.is_in_cache = TRUE;
    gboolean is_read = __real_es_memory_cache_read(cache, address, into, size);
    now.is_in_cache = FALSE;
    if (is_read)
        note(address, size);
    return is_read;
}

/* The cache then falls back on es_memory_read(). */
ssize_t process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    return -1;
}

/* To wait for this process to move on would be in vain. */
void g_usleep(gulong microseconds)
{
}

void note_words(Original *original, GArray *words)
{
    if (!now.noted)
        now.noted = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(now.noted);
    now.original = original;
    now.words = words;
    now.count = 0;
}

static guint64 original_word(guint64 address)
{
    guint64 word = 0;
    read_original(address, &word, sizeof word);
    return word;
}

/* Words that were read one after another mostly belong together. So a pointer to a neighbour makes
 * a loop, and a pointer to a stranger gives an object of the wrong type. */
static guint64 wrong_value(const GArray *words, guint index, guint kind, guint16 argument)
{
    guint64 right = original_word(es_address_at(words, index));
    guint64 neighbour = es_address_at(words, (index + (gint8)argument) % words->len);
    switch (kind % 8) {
    case 0:
        return take_number(&(Input){(const guint8 *)&argument, sizeof argument});
    case 1:
        return right ^ 1ULL << argument % 64;
    case 2:
        return right + (gint16)argument;
    case 3:
        return right ^ (guint64)(argument >> 8) << argument % 8 * 8;
    case 4:
        return original_word(neighbour);
    case 5:
        return neighbour - (guint64)(argument >> 8) % 16 * 8;
    case 6:
        return original_word(es_address_at(words, argument % words->len));
    default:
        return 0;
    }
}

void damage_words(Original *original, const GArray *words, Input *input)
{
    now.original = original;
    now.words = NULL;
    for (now.count = 0; input->size && now.count < MAX_DAMAGES; now.count++) {
        struct {
            guint16 index, argument;
            guint8 kind, when;
        } asked;
        take_bytes(input, &asked, sizeof asked);
        guint index = asked.index % words->len;
        now.damages[now.count] = (Damage){es_address_at(words, index),
                                          wrong_value(words, index, asked.kind, asked.argument),
                                          asked.kind & 0x80 ? asked.when : G_MAXUINT8};
    }
}
