/* The resident size of a process as it ends. The loader reads it from /proc while the process
 * lives, but that misses the last climb of one that is killed for memory. */
#pragma once

#include "bpf/batches_lanes.bpf.h"

const volatile __u64 page_bytes = ES_PAGE_BYTES;

#define RESIDENT_PAGES(COUNT) (COUNT(MM_FILEPAGES) + COUNT(MM_ANONPAGES) + COUNT(MM_SHMEMPAGES))

/* This leaves out the few pages that each CPU has not yet added to the totals. */
static __always_inline __s64 resident_pages(struct mm_struct *mm)
{
    struct mm_struct___old *old = (void *)mm;
#define OLD_COUNT(kind) BPF_CORE_READ(old, rss_stat.count[kind].counter)
#define NEW_COUNT(kind) BPF_CORE_READ(mm, rss_stat[kind].count)
    if (bpf_core_field_exists(old->rss_stat.count[0].counter))
        return RESIDENT_PAGES(OLD_COUNT);
    return bpf_core_field_exists(mm->rss_stat[0].count) ? RESIDENT_PAGES(NEW_COUNT) : 0;
}

/* The kernel brings its high-water mark up to date only before it takes pages away. */
__noinline int note_resident(__u64 process)
{
    struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    __s64 now = resident_pages(mm), most = (__s64)BPF_CORE_READ(mm, hiwater_rss);
    struct evalsnoop_record record = {
        {bpf_ktime_get_ns(), 0, EVALSNOOP_KIND_RESIDENT},
        1,
        {(now > 0 ? now : 0) * page_bytes, (now > most ? now : most) * page_bytes}};
    struct store store = open_store(process);
    store_record(&store, &record);
    close_store(&store);
    return 0;
}
