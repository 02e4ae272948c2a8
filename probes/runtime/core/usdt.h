/* Sending messages to tracers, and telling whether a tracer is still attached. */
#pragma once

#include "lane.h"

#pragma GCC visibility push(hidden)

#define EVALSNOOP_SEMAPHORE(provider, probe) \
    __attribute__((section(".probes"), used, \
                   visibility("hidden"))) volatile unsigned short provider##_##probe##_semaphore

/* A function that holds probes is never copied, so that each has one site. */
#ifdef __clang__
#define EVALSNOOP_PROBE_SITE __attribute__((noinline))
#else
#define EVALSNOOP_PROBE_SITE __attribute__((noipa))
#endif

void evalsnoop_send(const struct evalsnoop_message *message);
void evalsnoop_publish_leases(void);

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
