/* The loops that drive walk_builtins.h for the sampler. The functions are global so that the
 * verifier goes through each only once. */
#pragma once

#include "bpf/stacks.bpf.h"
#include "bpf/walk_builtins.h"

struct es_call_layout call_layouts[ES_MAX_LAYOUTS];

enum {
    RECENT_SITES = 256,
};

/* Outer frames are at the same places for many samples. So each CPU keeps the latest answers, which
 * spares both a read of the opcode and a look-up. */
struct recent_site {
    __u64 key;
    __u32 traits;
    struct es_call_site site; /* its place is 0 if this is no call */
};

struct search {
    struct es_builtin_search state;
    struct recent_site recent_sites[RECENT_SITES];
};

MAP(PERCPU_ARRAY, __u32, struct search, 1) searches SEC(".maps");
/* By a hash of the code's id and the position. */
MAP(LRU_HASH, __u64, struct es_call_site, ES_MAX_KNOWN_SITES) known_sites SEC(".maps");

struct inquiry {
    const struct es_layout *layout;
    const struct es_call_layout *calls;
    struct scratch *scratch;
    struct es_builtin_search *search;
    const struct es_caller *caller;
    struct recent_site *recent_sites;
};

static __always_inline bool begin_inquiry(struct inquiry *inquiry, __u64 index)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    struct search *search = bpf_map_lookup_elem(&searches, &(__u32){0});
    if (!scratch || !search)
        return false;
    __u64 layout = es_below(scratch->stack.record.layout, ES_MAX_LAYOUTS);
    *inquiry = (struct inquiry){&layouts[layout],
                                &call_layouts[layout],
                                scratch,
                                &search->state,
                                &scratch->walk.callers[es_below(index, ES_MAX_CALLERS)],
                                search->recent_sites};
    return true;
}

static long clear_step(__u32 step, struct inquiry *inquiry)
{
    return !es_scan_clear(inquiry->search, step);
}

static long handler_step(__u32 step, struct inquiry *inquiry)
{
    return !es_scan_handlers(&inquiry->scratch->walk, inquiry->search);
}

static long instruction_step(__u32 step, struct inquiry *inquiry)
{
    return !es_scan_instruction(inquiry->calls, &inquiry->scratch->walk, inquiry->search);
}

__noinline int scan_site(__u64 index)
{
    struct inquiry it;
    if (!begin_inquiry(&it, index))
        return 0;
    es_scan_begin(it.layout, it.calls, &it.scratch->walk, it.search, it.caller);
    bpf_loop(ES_MAX_SCANNED_UNITS, clear_step, &it, 0);
    bpf_loop(ES_MAX_SCANNED_UNITS, handler_step, &it, 0);
    it.search->number = 0;
    bpf_loop(ES_MAX_SCANNED_UNITS, instruction_step, &it, 0);
    return 0;
}

__noinline int find_builtin(__u64 index)
{
    struct inquiry it;
    return begin_inquiry(&it, index) &&
           es_builtin_find(it.layout, it.calls, &it.scratch->walk, it.search, it.caller);
}

/* Puts what has been found in the stack record. If it is new, the loader is woken to read its names
 * while the process is there. */
__noinline int add_builtin(__u64 index)
{
    struct inquiry it;
    if (!begin_inquiry(&it, index))
        return 0;
    struct scratch *scratch = it.scratch;
    __u64 id = es_add_builtin(&scratch->stack, &scratch->walk, &it.search->found, it.caller);
    if (is_announced(scratch, id))
        return 0;
    scratch->builtin.record = scratch->stack.record;
    scratch->builtin.record.kind = ES_RECORD_BUILTIN;
    scratch->builtin.record.key = id;
    scratch->builtin.found = it.search->found;
    if (send(&scratch->builtin, sizeof scratch->builtin, true))
        bpf_map_update_elem(&known_codes, &id, &(__u8){0}, BPF_ANY);
    else
        scratch->no_room = true;
    return 0;
}

/* Sets the site and the traits of the search. Returns false if the frame is at no call. */
static __always_inline bool find_site(const struct inquiry *it, __u64 index)
{
    struct es_builtin_search *search = it->search;
    __u64 key = es_mix(it->caller->code_id, it->caller->position);
    struct recent_site *recent = &it->recent_sites[es_below(key, RECENT_SITES)];
    if (recent->key == key) {
        search->traits = recent->traits;
        search->site = recent->site;
        return recent->site.place;
    }
    if (!es_is_at_call(it->calls, &it->scratch->walk, search, it->caller)) {
        if (it->caller->index && search->traits & ES_OPCODE_KNOWN)
            *recent = (struct recent_site){key};
        return false;
    }
    const struct es_call_site *known = bpf_map_lookup_elem(&known_sites, &key);
    if (known) {
        search->site = *known;
    } else {
        scan_site(index);
        bpf_map_update_elem(&known_sites, &key, &search->site, BPF_ANY);
    }
    *recent = (struct recent_site){key, search->traits, search->site};
    return true;
}

/* Returns whether the search is over. */
__noinline int search_caller(__u64 index)
{
    struct inquiry it;
    if (!begin_inquiry(&it, index) || index >= it.calls->most_callers ||
        it.scratch->stack.builtin_count >= ES_MAX_BUILTINS)
        return true;
    if (find_site(&it, index) && find_builtin(index))
        add_builtin(index);
    return false;
}

static long caller_step(__u32 index, void *unused)
{
    return search_caller(index) != 0;
}

/* Call after a walk of CPython's frames. The JIT's code keeps neither its position nor its values
 * in the frame. */
static __always_inline void add_builtins(const struct es_walk *walk)
{
    if (walk->jit == ES_JIT_NO && walk->outcome <= ES_WALK_COMPLETE)
        bpf_loop(at_most(walk->caller_count, ES_MAX_CALLERS), caller_step, NULL, 0);
}
