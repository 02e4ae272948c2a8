/* Which tracers' requests are in force. arming.c says how that is decided. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

extern uint32_t evalsnoop_generation; /* changes whenever a tracer comes or goes */

/* Takes note of new slots and of tracers that have gone, and arms the adapter to match. */
void evalsnoop_review_slots(void);

/* Copies slot `number` if it is in force. Returns its token, or 0. `copy` may be NULL. */
uint64_t evalsnoop_slot_in_force(int number, struct evalsnoop_slot *copy);

void evalsnoop_arming_after_fork(void);

#pragma GCC visibility pop
