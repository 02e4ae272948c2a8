/* Each program counts what it loses, by reason. The loader moves the counts into the recording. */
#pragma once

#include "bpf/kernel.h"
#include "losses.h"

__u64 losses[ES_LOSS_COUNT];

static __always_inline void lose(EsLoss reason, __u64 count)
{
    __sync_fetch_and_add(&losses[reason], count);
}
