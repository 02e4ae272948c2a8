/* Each program counts its own loss. es_bpf_take_losses() moves it into a recording. */
#pragma once

#include "bpf/kernel.h"
#include "losses.h"

__u64 losses[ES_LOSS_COUNT];

static __always_inline void lose(EsLoss reason, __u64 count)
{
    __sync_fetch_and_add(&losses[reason], count);
}
