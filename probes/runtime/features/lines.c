/* Counting lines.
 *
 * Each piece of code gets a line map, which says where its lines start and has a counter for each.
 * The thread keeps pointers into the map of the code that it is running, called a window, so that
 * the check before an instruction, evalsnoop_quick_step(), is a few loads. At a call or a return it
 * takes the next window from a cache.
 *
 * A map that may hold counts is on the lane's dirty list. A sweep moves those counts into the
 * batches, as a flush begins. It also empties the cache, so that code must come through
 * evalsnoop_step() and onto that list again before it can count. */
#include "lines.h"

#include "../core/adapter.h"
#include "../core/batch.h"
#include "../core/names.h"
#include "per_event.h"
#include "source_files.h"
#include "trace.h"

enum {
    MAX_LINE_SPAN = 1 << 22,
    /* Maps lie in an arena, and cannot be freed one by one. All are dropped, to be made again, once
     * those of freed code take this many bytes and half of the arena. */
    TOLERATED_GARBAGE = 1 << 20,
    /* A stub takes a site to be in a window if it is less than `bytes` past `code`, and a closed
     * window has NULL there. So `bytes` must not exceed the address of any bytecode, and programs
     * begin no lower than this. The rest of longer code takes a slower path. */
    MAX_WINDOW_BYTES = 4 << 20,
};

#define CACHE_BYTES (EVALSNOOP_WINDOW_CACHE_SIZE * sizeof(struct evalsnoop_window *))

/* Goes through the shares whose tracers count the lines of this map. */
#define FOR_EACH_LISTENER(share, lane, map)               \
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_LINES) \
        if ((map)->view.audience >> (share##_at - (lane)->shares) & 1)

/* Each move is announced before it is made. If the process is killed half way, BPF can then tell
 * whether the count is in the record already. */
static void move_count(struct evalsnoop_lane *lane, struct line_map *map, uint32_t index)
{
    FOR_EACH_LISTENER (share, lane, map) {
        struct evalsnoop_line_move *move = &share->view->move;
        struct evalsnoop_record *record =
            record_for(share, EVALSNOOP_KIND_LINE, map->view.file, map->view.first_line + index);
        move->total = ADDRESS(&record->count);
        move->goal = record->count + map->counts[index];
        STORE(move->counter, ADDRESS(&map->counts[index]));
        STORE(record->count, move->goal);
    }
    STORE(map->counts[index], 0);
    lane->lines.swept++;
    FOR_EACH_LISTENER (share, lane, map)
        STORE(share->view->move.counter, 0);
}

void evalsnoop_lines_sweep(struct evalsnoop_lane *lane)
{
    struct line_maps *maps = &lane->lines;
    /* A batch may fill up while counts are moved into it, and its flush would call this again. */
    if (maps->is_sweeping)
        return;
    maps->swept = maps->unswept = 0;
    if (!lane->view.lines)
        return;
    maps->is_sweeping = true;
    evalsnoop_thread.window.code = NULL;
    if (maps->windows)
        evalsnoop_clear_pages((void *)maps->windows, CACHE_BYTES);
    for (struct line_map *map; (map = (struct line_map *)(uintptr_t)lane->view.lines);) {
        for (uint32_t i = 0; i < map->view.span; i++)
            if (map->counts[i])
                move_count(lane, map, i);
        map->is_dirty = false;
        STORE(lane->view.lines, map->view.next);
    }
    maps->is_sweeping = false;
}

void evalsnoop_lines_release(struct evalsnoop_lane *lane)
{
    struct line_maps *maps = &lane->lines;
    evalsnoop_thread.window.code = NULL;
    STORE(lane->view.lines, 0);
    evalsnoop_table_release(&maps->by_code);
    evalsnoop_arena_release(&maps->arena);
    if (maps->windows)
        evalsnoop_free_pages((void *)maps->windows, CACHE_BYTES);
    *maps = (struct line_maps){.windows = NULL};
}

void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code)
{
    struct line_maps *maps = &lane->lines;
    struct node **link = maps->by_code.buckets ? table_link(&maps->by_code, code) : NULL;
    if (!link || !*link)
        return;
    struct map_node *node = (struct map_node *)*link;
    evalsnoop_thread.window.code = node->window.code = NULL; /* the cache may still lead there */
    maps->garbage += node->map ? node->map->bytes : 0;
    table_unlink(&maps->by_code, link);
    if (maps->garbage > TOLERATED_GARBAGE && maps->garbage > maps->arena.size / 2) {
        evalsnoop_flush(lane);
        evalsnoop_lines_release(lane);
    }
}

/* A bit for each slot whose tracer wants any of `features` and selects this code. */
static uint8_t audience_of(struct evalsnoop_lane *lane, const void *code, uint64_t features)
{
    uint8_t audience = 0;
    FOR_EACH_SHARE (share, lane, features) {
        const struct known *function = know(share, code, true);
        if (function && function->selected)
            audience |= 1 << slot_of(share);
    }
    return audience;
}

static struct line_map *new_map(struct arena *arena, const void *code, size_t length)
{
    size_t before = arena->size;
    struct line_map *map = evalsnoop_arena_take(arena, sizeof *map + length * sizeof *map->places);
    if (!map)
        return NULL;
    evalsnoop_adapter->fill_places(code, map->places);
    uint32_t first = UINT32_MAX, last = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t line = map->places[i].starts;
        first = line && line < first ? line : first;
        last = line > last ? line : last;
    }
    size_t span = last ? last - first + 1 : 0;
    if (span > MAX_LINE_SPAN ||
        !(map->counts = evalsnoop_arena_take(arena, span * sizeof *map->counts)))
        return NULL;
    evalsnoop_touch(map->counts, span * sizeof *map->counts);
    map->view = (struct evalsnoop_line_counts){
        .counts = ADDRESS(map->counts), .first_line = first, .span = (uint32_t)span};
    map->bytes = arena->size - before;
    return map;
}

/* Sends the file's name, and records which of its lines have code, so that a report can show those
 * that never ran. */
static void announce(struct evalsnoop_lane *lane, struct line_map *map, const void *code,
                     size_t length)
{
    evalsnoop_name_file(lane, code);
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_LINES)
        map->view.file = evalsnoop_send_once(share, &lane->name);
    FOR_EACH_LISTENER (share, lane, map)
        for (const struct evalsnoop_place *at = map->places; at < map->places + length; at++)
            if (at->starts)
                record_for(share, EVALSNOOP_KIND_EXECUTABLE, map->view.file, at->starts)->count++;
}

static struct map_node *find_or_add(struct evalsnoop_lane *lane, const void *key, bool *is_new)
{
    struct table *table = &lane->lines.by_code;
    if (!table->buckets && !evalsnoop_table_init(table, sizeof(struct map_node)))
        return NULL;
    struct map_node *found = (struct map_node *)table_find(table, key);
    *is_new = !found;
    if (!found && (found = (struct map_node *)table_add(table, key)))
        *found = (struct map_node){.node = found->node};
    return found;
}

/* NULL if there is no memory. */
static struct map_node *node_of(struct evalsnoop_lane *lane, const void *code)
{
    bool is_new = true;
    struct map_node *node = find_or_add(lane, code, &is_new);
    if (node && !is_new)
        return node;
    uint8_t audience = audience_of(lane, code, EVALSNOOP_FEATURE_LINES);
    size_t length = evalsnoop_adapter->count_places(code);
    if (node)
        node->length = length;
    if (!length || (!audience && !audience_of(lane, code, EVALSNOOP_FEATURE_TRACE_LINES) &&
                    !LOAD(evalsnoop_control.step_semaphore)))
        return node;
    if (!node || !(node->map = new_map(&lane->lines.arena, code, length))) {
        FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_LINES | EVALSNOOP_FEATURE_TRACE_LINES)
            count_no_memory(share);
        return node;
    }
    node->map->view.audience = audience;
    if (audience)
        announce(lane, node->map, code, length);
    return node;
}

void evalsnoop_map_code(const void *code)
{
    node_of(evalsnoop_thread.lane, code);
}

bool evalsnoop_first_sight(const void *key)
{
    bool is_new = false;
    /* Code that the adapter finds from now on may be from an older version of the file. */
    evalsnoop_thread.lane->files.is_loading = false;
    /* Setting the low bit keeps the key apart from code that later has the same address. */
    return find_or_add(evalsnoop_thread.lane, (const char *)key + 1, &is_new) && is_new;
}

static uint32_t line_starting_at(const struct line_map *map, const struct evalsnoop_step *step)
{
    unsigned shift = (unsigned)__builtin_ctz(step->unit);
    size_t here = (size_t)((const char *)step->here - (const char *)step->first) >> shift;
    uint32_t line = map->places[here].starts;
    if (!step->previous)
        return line;
    size_t previous = (size_t)((const char *)step->previous - (const char *)step->first) >> shift;
    return line && here != previous && line != map->places[previous].continues ? line : 0;
}

/* Maps code that runs for the first time. A module's functions are mapped while it is being loaded,
 * even if it is not selected itself, because only then is the version of their file certain. Later,
 * the file might have been loaded again in another version. */
static __attribute__((noinline)) struct map_node *meet_code(struct evalsnoop_lane *lane,
                                                            const struct evalsnoop_step *step)
{
    bool is_first = !step->previous || (step->here == step->first && step->previous <= step->here);
    if (!is_first || !(lane->features & EVALSNOOP_FEATURE_LINES) ||
        !evalsnoop_note_module(lane, step->code))
        return node_of(lane, step->code);
    lane->files.is_loading = true;
    struct map_node *node = node_of(lane, step->code);
    if (node && node->map)
        node->map->neighbours_mapped = true;
    evalsnoop_adapter->map_neighbours(step->frame);
    lane->files.is_loading = false;
    return node;
}

/* At least so many zeroed places, or NULL. They double, so that little memory is left behind. */
static const struct evalsnoop_place *blank_places(struct line_maps *maps, size_t length)
{
    if (length > maps->blank_count) {
        maps->blanks = evalsnoop_arena_take(&maps->arena, 2 * length * sizeof *maps->blanks);
        maps->blank_count = maps->blanks ? 2 * length : 0;
    }
    return maps->blanks;
}

/* Lets the next steps in this code take the fast path, if there is the memory. */
static void open_window(struct line_maps *maps, struct map_node *node,
                        const struct evalsnoop_step *step, const void *key)
{
    const struct line_map *map = node->map;
    const struct evalsnoop_place *places = map ? map->places : blank_places(maps, node->length);
    if (!maps->windows)
        maps->windows = evalsnoop_pages(CACHE_BYTES);
    if (!node->length || !places || !maps->windows)
        return;
    size_t bytes = node->length * step->unit;
    node->window = (struct evalsnoop_window){
        key, bytes < MAX_WINDOW_BYTES ? bytes : MAX_WINDOW_BYTES,
        (uintptr_t)places - (uintptr_t)step->first * (sizeof *places / step->unit),
        map ? (uintptr_t)map->counts - map->view.first_line * sizeof *map->counts : 0};
    enter_window(maps, node, step->here, step->unit);
}

static void count_line(struct evalsnoop_lane *lane, struct line_map *map, uint32_t line)
{
    if (!map->is_dirty) {
        map->is_dirty = true;
        lane->lines.unswept += map->view.span + EVALSNOOP_LINES_PER_CODE;
        map->view.next = lane->view.lines;
        STORE(lane->view.lines, ADDRESS(map));
    }
    if (line)
        map->counts[line - map->view.first_line]++;
}

void evalsnoop_step_with_key(const struct evalsnoop_step *step, const void *key)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    struct line_maps *maps = &lane->lines;
    struct map_node *node =
        maps->by_code.buckets ? (struct map_node *)table_find(&maps->by_code, step->code) : NULL;
    node = node ? node : meet_code(lane, step);
    struct line_map *map = node ? node->map : NULL;
    if (map && map->view.audience && !map->neighbours_mapped) {
        map->neighbours_mapped = true;
        evalsnoop_adapter->map_neighbours(step->frame);
    }
    uint32_t line = map ? line_starting_at(map, step) : 0;
    bool each_step = lane->timing && evalsnoop_trace_step(step->frame, step->code, line);
    if (LOAD(evalsnoop_control.step_semaphore)) {
        evalsnoop_fire_step(step, line);
        each_step = true;
    }

    /* From here on nothing may flush. Its sweep would take the map off the dirty list, while the
     * thread goes on counting in it. */
    evalsnoop_thread.window.code = NULL;
    if (map && map->view.audience)
        count_line(lane, map, line);
    bool is_settled = map ? map->view.audience : lane->features & EVALSNOOP_STEPPING_FEATURES;
    if (node && !each_step && is_settled)
        open_window(maps, node, step, key);
}

void evalsnoop_step(const struct evalsnoop_step *step)
{
    evalsnoop_step_with_key(step, step->code);
}

void evalsnoop_skip_code(const struct evalsnoop_step *step, const void *key)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    bool is_new = false;
    if (!lane || LOAD(evalsnoop_control.step_semaphore))
        return;
    struct map_node *node = find_or_add(lane, step->code, &is_new);
    if (node) {
        node->length = evalsnoop_adapter->count_places(step->code);
        open_window(&lane->lines, node, step, key);
    }
}

void evalsnoop_step_aside(unsigned opcode)
{
    if (evalsnoop_thread.lane && LOAD(evalsnoop_control.step_semaphore))
        evalsnoop_fire_step(&(struct evalsnoop_step){.opcode = opcode}, 0);
}
