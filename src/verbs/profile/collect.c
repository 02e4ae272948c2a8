#include "sources/snapshot/task_sampler.h"
#include "verbs/profile/profile.h"

static const EsSampling *sampling_of(const EsConfig *config)
{
    return &((const EsProfileConfig *)config)->sampling;
}

static gboolean is_selected(const EsStack *stack, EsTexts globs)
{
    for (guint i = 0; i < stack->depth; i++)
        if (es_frame_is_selected(stack->frames[i], globs))
            return TRUE;
    return !globs;
}

static gboolean take(const EsSampledStack *sampled, void *context)
{
    EsSubscription *sub = context;
    if (!is_selected(sampled->stack, sub->config->functions))
        return FALSE;
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = sub->config->per_process ? sampled->process : 0,
        [ES_PROFILE_THREAD].text = sampled->thread,
        [ES_PROFILE_TID].number = sampled->tid,
        [ES_PROFILE_OPCODE].text = sampled->opcode,
        [ES_PROFILE_FRAMES].stack = sampled->stack,
        [ES_PROFILE_SAMPLES].number = sampled->samples,
        [ES_PROFILE_CPU].number = sampled->cpu_ns,
        [ES_PROFILE_WAITS].number = sampled->waits,
        [ES_PROFILE_OFF_CPU].number = sampled->off_cpu_ns,
    };
    es_table_add(es_recording_table(sub->part->recording, &es_samples_schema), row);
    return TRUE;
}

const EsNeed es_profile_needs[] = {
    {&es_sampler_source, &(const EsSamplerConsumer){sampling_of, take}},
    ES_SHADOW_NEED,
    {NULL},
};

const EsNeed es_task_profile_needs[] = {
    {&es_task_sampler_source, &(const EsSamplerConsumer){sampling_of, take}},
    {NULL},
};
