/* The hooks of EVALSNOOP_FEATURE_SITES, which counts each instruction by its address. They suit
 * CPython's bytecode, and are no part of the API. probes/runtime/core/site_table.c explains. */
#ifndef EVALSNOOP_SITES_H
#define EVALSNOOP_SITES_H

#include "evalsnoop.h"

#pragma GCC visibility push(hidden)

/* Instructions are two bytes apart, so the lowest bit of an address is left out. */
#define EVALSNOOP_SITE_MASK 0x7fffe

/* A hash table, in which a site is known by its offset from the start of the table. */
struct evalsnoop_site_index {
    struct evalsnoop_site blank; /* what offset 0 leads to */
    uint32_t buckets[EVALSNOOP_SITE_MASK / 2 + 1];
};

EVALSNOOP_INLINE uint32_t *evalsnoop_site_bucket(struct evalsnoop_site_index *index,
                                                 uintptr_t address)
{
    return &index->buckets[(address & EVALSNOOP_SITE_MASK) / 2];
}

EVALSNOOP_INLINE struct evalsnoop_site *evalsnoop_site_at(struct evalsnoop_site_index *index,
                                                          uint32_t offset)
{
    return (struct evalsnoop_site *)((char *)index + offset);
}

/* An instruction and the word that follows it. */
EVALSNOOP_INLINE uint32_t evalsnoop_site_bytes(const void *here)
{
    uint32_t bytes;
    __builtin_memcpy(&bytes, here, sizeof bytes);
    return bytes;
}

/* The fast path, for an instruction that is as it was when it last ran. If it returns false, it has
 * done nothing. `is_watched` is for an opcode whose misses count down the word after it. */
EVALSNOOP_INLINE bool evalsnoop_count_site_again(const void *here, uint8_t opcode, bool is_watched)
{
    struct evalsnoop_site_index *index = evalsnoop_thread.sites;
    struct evalsnoop_site *site =
        evalsnoop_site_at(index, *evalsnoop_site_bucket(index, (uintptr_t)here));
    if (EVALSNOOP_UNLIKELY(site->address != (uintptr_t)here) ||
        EVALSNOOP_UNLIKELY(is_watched ? site->seen != evalsnoop_site_bytes(here)
                                      : (uint8_t)site->seen != opcode))
        return false;
    site->count++;
    return true;
}

/* One dispatch of an instruction. */
struct evalsnoop_dispatched {
    const void *here;
    /* If several pieces of code can share their bytecode, `here` need only be unique within one,
     * and this is that code. Otherwise it is NULL. */
    const void *within;
    uint8_t opcode;
    uint8_t step;        /* as in struct evalsnoop_site */
    bool is_specialised; /* it can miss */
    bool is_repeat;      /* the same execution has been dispatched once already */
};

struct evalsnoop_unit {
    uint32_t line, argument;
};

/* What the runtime needs to know of an instruction that it has not met. */
struct evalsnoop_instruction {
    const void *code; /* NULL for an instruction of the interpreter's own */
    size_t unit, units;
    /* Is given `count` zeroed units, and fills those where an instruction begins. */
    void (*decode)(const void *code, struct evalsnoop_unit *units, size_t count);
    /* Adds the argument to `words`, as a disassembly shows it. */
    void (*describe_argument)(const void *code, uint8_t opcode, uint32_t argument,
                              struct evalsnoop_label *words);
    bool is_general; /* see EVALSNOOP_TAG_GENERAL */
};

/* Counts an instruction whose site exists, or else returns false. It uses no vector register. */
bool evalsnoop_count_site(const struct evalsnoop_dispatched *dispatched);
/* Call this if that has failed. */
void evalsnoop_count_new_site(const struct evalsnoop_dispatched *dispatched,
                              const struct evalsnoop_instruction *instruction);

/* The runtime reads bytecode that it has seen run. So this must be called before code is freed, by
 * the thread that frees it. Unlike evalsnoop_forget(), it has reached all lanes when it returns. */
void evalsnoop_forget_sites(const void *code);
/* Call with true after starting to report those deaths, and with false before stopping. */
void evalsnoop_allow_sites(bool is_allowed);
/* The bytecode that the calling thread has run may pass to a thread of another lane. */
void evalsnoop_disown_sites(void);

#pragma GCC visibility pop

#endif
