/* Handing a suspended call from one lane to another.
 *
 * With no common lock each thread has a lane of its own, and a generator that yields in one may be
 * resumed or freed in any. So while it is suspended, its call is kept in a table that all share.
 * The table has many parts, each with its own lock, so that threads rarely meet in one. */
#pragma once

#pragma GCC visibility push(hidden)

/* Call the first after evalsnoop_yield(), and the second before evalsnoop_resume(). */
void evalsnoop_set_down(const void *frame);
void evalsnoop_pick_up(const void *frame, const void *code);

/* As evalsnoop_drop_frame(), for a call that may have been set down. */
void evalsnoop_end_set_down(const void *frame);

/* These forget all such calls. */
void evalsnoop_handover_release(void);
void evalsnoop_handover_after_fork(void);

#pragma GCC visibility pop
