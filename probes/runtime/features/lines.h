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
};

static inline void count_in_map(const struct line_map *map, const void *first, unsigned unit)
{
    evalsnoop_thread.places =
        (uintptr_t)map->places - ((uintptr_t)first * sizeof *map->places >> __builtin_ctz(unit));
    evalsnoop_thread.line_counts =
        (uintptr_t)map->counts - map->view.first_line * sizeof *map->counts;
}

/* Prepares the thread for evalsnoop_quick_step() in code that it has run since the last sweep, but
 * does not set `line_code`. Fails if evalsnoop_step() is needed. */
static inline bool evalsnoop_lines_return_to(const void *code, const void *first, unsigned unit)
{
    const struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane || !lane->lines.by_code.buckets || LOAD(evalsnoop_thread.mail) ||
        lane->features & (EVALSNOOP_FEATURE_TRACE_LINES | EVALSNOOP_FEATURE_TRACE_C_CALLS) ||
        LOAD(evalsnoop_control.step_semaphore))
        return false;
    const struct map_node *node = (const struct map_node *)table_find(&lane->lines.by_code, code);
    if (!node || (node->map && !node->map->is_dirty))
        return false;
    evalsnoop_thread.places = 0;
    if (node->map)
        count_in_map(node->map, first, unit);
    return true;
}

/* Moves the lane's line counts into its batches. */
void evalsnoop_lines_sweep(struct evalsnoop_lane *lane);
/* The code is being freed. */
void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code);
/* Frees all line maps, with any counts that have not been swept. */
void evalsnoop_lines_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
