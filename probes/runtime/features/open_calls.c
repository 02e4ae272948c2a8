#include "open_calls.h"

#include "../core/adapter.h"
#include "../core/names.h"

struct call *evalsnoop_running_call(struct share *share, const void *frame)
{
    const void *code = evalsnoop_adapter->code_of(frame);
    struct known *function = !code || evalsnoop_ignores(code) ? NULL : know(share, code, true);
    if (!function || !function->selected)
        return NULL;
    struct call *call = (struct call *)table_find(&share->calls, frame);
    if (!call && (call = open_call(share, frame, function, true)))
        begin_slice(share, call, NULL, NULL);
    return call;
}

bool evalsnoop_adopt_frame(const void *frame)
{
    bool is_selected = false;
    FOR_EACH_TIMING (share)
        is_selected |= evalsnoop_running_call(share, frame) != NULL;
    return is_selected;
}

void evalsnoop_lose_event(void)
{
    FOR_EACH_TIMING (share)
        count_no_memory(share);
}
