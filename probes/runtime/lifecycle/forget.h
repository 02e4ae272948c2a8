/* Making lanes forget addresses that the interpreter has freed. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* Forgets all code, types and frames. */
void evalsnoop_lane_forget_all(struct evalsnoop_lane *lane);

/* Forgets the addresses that other threads have left in the lane's mailbox. */
void evalsnoop_read_mail(struct evalsnoop_lane *lane);

/* Empties the mailbox, and frees the lane for reuse if its thread did not survive the fork. */
void evalsnoop_mailbox_after_fork(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
