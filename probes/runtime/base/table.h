/* A chained hash table from addresses to nodes of one size, which never move. The runtime has its
 * own because it may use nothing but libc, and must not call malloc() from inside an allocator's
 * hook. */
#pragma once

#include "evalsnoop/evalsnoop.h"
#include "system.h"

#pragma GCC visibility push(hidden)

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* The first member of whatever is stored. */
struct node {
    struct node *next;
    const void *key;
};

struct table {
    struct node **buckets;
    struct node *spare;
    uint64_t multiplier;
    unsigned shift; /* 64, less the bits of a bucket number */
    size_t node_size;
    size_t capacity;    /* nodes, in use or spare */
    struct node *slabs; /* the memory of the nodes */
};

bool evalsnoop_table_init(struct table *table, size_t node_size);
void evalsnoop_table_empty(struct table *table);
void evalsnoop_table_release(struct table *table);

/* Adds spare nodes. Fails if there is no memory. */
bool evalsnoop_table_grow(struct table *table);

static inline struct node **table_bucket(const struct table *table, const void *key)
{
    return &table->buckets[(uintptr_t)key * table->multiplier >> table->shift];
}

static inline size_t bucket_count(const struct table *table)
{
    return (size_t)1 << (64 - table->shift);
}

/* The link that points to the newest node with this key, or that holds NULL. */
static inline struct node **table_link(const struct table *table, const void *key)
{
    struct node **link = table_bucket(table, key);
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static inline struct node *table_find(const struct table *table, const void *key)
{
    return *table_link(table, key);
}

/* Adds a node that has its key, and that the caller has taken from the spare ones. */
static inline void table_insert(struct table *table, struct node *node)
{
    struct node **bucket = table_bucket(table, node->key);
    node->next = *bucket;
    *bucket = node;
}

/* Adds a node, whose other members are not initialised. Returns NULL if there is no memory. */
static inline struct node *table_add(struct table *table, const void *key)
{
    if (EVALSNOOP_UNLIKELY(!table->spare) && !evalsnoop_table_grow(table))
        return NULL;
    struct node *node = table->spare;
    table->spare = node->next;
    node->key = key;
    table_insert(table, node);
    return node;
}

/* Removes a node. Its other members stay readable until the next table_add(). */
static inline void table_unlink(struct table *table, struct node **link)
{
    struct node *node = *link;
    *link = node->next;
    node->next = table->spare;
    table->spare = node;
}

/* The same, given the node itself. */
static inline void table_remove(struct table *table, const struct node *node)
{
    struct node **link = table_bucket(table, node->key);
    while (*link != node)
        link = &(*link)->next;
    table_unlink(table, link);
}

#pragma GCC visibility pop
