/* Asking the BPF programs of tracers, at start-up, what they want of this process. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* Those of the leases whose holders cannot say yet whether they want this process, but soon will.
 */
uint32_t evalsnoop_deciding(uint32_t leases);

/* Asks the holders of these leases, a bit for each, whether they want this process. Fills a slot
 * for each that does, if the control block's state allows. Returns the leases of those that want
 * it. */
uint32_t evalsnoop_greet_tracers(uint32_t leases);

/* Those of the leases whose loaders have taken note of this process. */
uint32_t evalsnoop_known_to(uint32_t leases);

#pragma GCC visibility pop
