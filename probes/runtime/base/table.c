#include "table.h"

enum {
    FIRST_BUCKET_BITS = 11,
    SLAB_BYTES = 32 * 1024,
    NEARNESS_BITS = 5,
    LARGE_NODE_BYTES = 64,
};

static size_t bucket_bytes(const struct table *table)
{
    return bucket_count(table) * sizeof(struct node *);
}

/* The hash keeps near addresses near: the bucket moves on by one for every 52 bytes of address, and
 * wraps around. So the functions of a module, which lie together and run together, share cache
 * lines here too. The step is irrational, so that addresses a power of two apart still spread
 * out. */
static void set_bucket_bits(struct table *table, unsigned bits)
{
    table->shift = 64 - bits;
    table->multiplier = GOLDEN_RATIO >> (bits + NEARNESS_BITS);
}

bool evalsnoop_table_init(struct table *table, size_t node_size)
{
    *table = (struct table){.node_size = node_size};
    set_bucket_bits(table, FIRST_BUCKET_BITS);
    table->buckets = evalsnoop_pages(bucket_bytes(table));
    return table->buckets != NULL;
}

void evalsnoop_table_empty(struct table *table)
{
    for (size_t i = 0; i < bucket_count(table); i++)
        while (table->buckets[i])
            table_unlink(table, &table->buckets[i]);
}

void evalsnoop_table_release(struct table *table)
{
    if (table->buckets)
        evalsnoop_free_pages(table->buckets, bucket_bytes(table));
    for (struct node *slab = table->slabs, *next; slab; slab = next) {
        next = slab->next;
        evalsnoop_free_pages(slab, SLAB_BYTES);
    }
    *table = (struct table){.buckets = NULL};
}

/* If there is no memory for more buckets, the table still works, with longer chains. */
static void double_buckets(struct table *table)
{
    struct table old = *table;
    struct node **buckets = evalsnoop_pages(2 * bucket_bytes(&old));
    if (!buckets)
        return;
    table->buckets = buckets;
    set_bucket_bits(table, 64 - old.shift + 1);
    for (size_t i = 0; i < bucket_count(&old); i++) {
        for (struct node *node = old.buckets[i], *next; node; node = next) {
            next = node->next;
            /* The node goes at the end of its chain, so that the newest of equal keys stays
             * first. */
            struct node **link = table_bucket(table, node->key);
            while (*link)
                link = &(*link)->next;
            *link = node;
            node->next = NULL;
        }
    }
    evalsnoop_free_pages(old.buckets, bucket_bytes(&old));
}

bool evalsnoop_table_grow(struct table *table)
{
    struct node *slab = evalsnoop_pages(SLAB_BYTES);
    if (!slab)
        return false;
    slab->next = table->slabs;
    table->slabs = slab;
    /* The slab's first node is not handed out, because it holds the link between slabs. */
    for (size_t index = SLAB_BYTES / table->node_size - 1; index > 0; index--) {
        struct node *node = (struct node *)((char *)slab + index * table->node_size);
        node->next = table->spare;
        table->spare = node;
        table->capacity++;
    }
    /* Each further node of a chain is a cache miss, so large nodes get more buckets. */
    if (table->capacity > bucket_count(table) / (table->node_size < LARGE_NODE_BYTES ? 2 : 4))
        double_buckets(table);
    return true;
}
