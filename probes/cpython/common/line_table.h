/* The table that says which line each part of the bytecode comes from. It has had three formats. */
#pragma once

#include "frames.h"

/* A stretch of bytecode that has one line. Offsets are in bytes. */
struct line_range {
    size_t start, end;
    uint32_t line; /* 0 if it has none */
    /* The rest is the reader's. */
    const uint8_t *next, *last;
    int64_t running_line;
};

#pragma GCC visibility push(hidden)

/* An empty range before the code's first. */
struct line_range line_ranges_of(const void *code);

/* Moves on to the next range, if there is one. In 3.9 the last one has no end. */
bool line_range_advance(struct line_range *range);

/* These return 0 for an instruction that has no line. */
uint32_t line_at_offset(const void *code, ptrdiff_t offset);
uint32_t line_of_frame(const void *frame);

/* For the adapter's position_of(). */
uintptr_t position_of_frame(const void *frame);

#pragma GCC visibility pop
