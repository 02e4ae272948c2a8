/* Counting how often each line runs. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

struct line_map {
    struct evalsnoop_line_counts view; /* this comes first, so that its address is the map's */
    bool is_dirty;                     /* it is on the lane's dirty list */
    bool neighbours_mapped;
    size_t bytes;
    uint32_t *counts;
    struct evalsnoop_place places[];
};

struct map_node {
    struct node node;
    struct line_map *map; /* NULL if nobody wants its lines */
    size_t length;        /* in units */
    struct evalsnoop_window window;
};

static inline void enter_window(const struct line_maps *maps, const struct map_node *node,
                                const void *here, unsigned unit)
{
    evalsnoop_thread.windows = maps->windows;
    *evalsnoop_window_entry(here, unit) = &node->window;
    evalsnoop_use_window(&node->window);
}

/* Prepares the thread for evalsnoop_quick_step() in code that has run since the last sweep, though
 * the cache does not have it. Fails if evalsnoop_step() is needed. */
static inline bool evalsnoop_lines_return_to(const void *code, const void *key, const void *here,
                                             unsigned unit)
{
    const struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane || !lane->lines.windows || LOAD(evalsnoop_thread.mail))
        return false;
    const struct map_node *node = (const struct map_node *)table_find(&lane->lines.by_code, code);
    if (!node || node->window.code != key || (node->map && !node->map->is_dirty))
        return false;
    enter_window(&lane->lines, node, here, unit);
    return true;
}

/* As evalsnoop_step(), for an adapter that will give evalsnoop_quick_step() this key in place of
 * the code. */
void evalsnoop_step_with_key(const struct evalsnoop_step *step, const void *key);

/* Moves the lane's line counts into its batches. */
void evalsnoop_lines_sweep(struct evalsnoop_lane *lane);
/* The code is being freed. */
void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code);
/* Frees all line maps, with any counts that have not been swept. */
void evalsnoop_lines_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
