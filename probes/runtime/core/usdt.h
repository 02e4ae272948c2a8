/* Sending messages to tracers, and telling whether a tracer is still attached. */
#pragma once

#include "lane.h"

#pragma GCC visibility push(hidden)

/* Defines a probe's semaphore: a counter that the kernel raises while something is attached. */
#define EVALSNOOP_SEMAPHORE(provider, probe) \
    __attribute__((section(".probes"), used, \
                   visibility("hidden"))) volatile unsigned short provider##_##probe##_semaphore

/* For a function that holds probes. The compiler must not copy it, so that each probe has one
 * site. */
#ifdef __clang__
#define EVALSNOOP_PROBE_SITE __attribute__((noinline))
#else
#define EVALSNOOP_PROBE_SITE __attribute__((noipa))
#endif

/* Fires evalsnoop:message. Every attached BPF program has handled it by the time this returns. */
void evalsnoop_send(const struct evalsnoop_message *message);
/* Puts the addresses of the leases' semaphores in the control block. */
void evalsnoop_publish_leases(void);

/* Whether a tracer is attached to this lease's probe. */
static inline bool lease_is_held(uint32_t lease)
{
    return *(volatile const uint16_t *)(uintptr_t)evalsnoop_control.semaphores[lease] != 0;
}

static inline void send_to(const struct share *share, enum evalsnoop_message_kind kind,
                           const void *data, uint64_t size)
{
    evalsnoop_send(&(struct evalsnoop_message){kind, share->lane->view.number, share->slot.token,
                                               ADDRESS(data), size});
}

#pragma GCC visibility pop
