#include "sources/sampler/shadows.h"

#include "base/error.h"
#include "recording/merge.h"
#include "session/launch.h"
#include "sources/probes/probes.h"

struct EsShadows {
    EsTracer *outer;
    EsTracer inner; /* open while it has a recording, which holds only loss */
};

static const EsProbeVerb verb = {.features = EVALSNOOP_FEATURE_PROFILE};
static const EsCollector collector = ES_PROBE_COLLECTOR(&verb);

gboolean es_shadows_serve(const EsImage *image)
{
    return image->control && !image->cpython_runtime;
}

gboolean es_shadows_check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    if (!es_image_check_probes(image, verb.features, error))
        return FALSE;
    return !es_options_given(tracer->options, "native") ||
           es_fail(error, "leave --native out; `perf record -g` shows its C frames alone",
                   "%s (%s) does not say where its frames lie among those of C", image->path,
                   image->runtime);
}

static void close_probes(EsShadows *shadows)
{
    if (shadows->inner.recording)
        es_probes_close(&shadows->inner);
    g_clear_pointer(&shadows->inner.recording, es_recording_free);
}

static gboolean open_probes(EsShadows *shadows, GError **error)
{
    shadows->inner.recording = es_recording_new_like(shadows->outer->recording);
    if (es_probes_open(&shadows->inner, error))
        return TRUE;
    close_probes(shadows);
    return FALSE;
}

/* A launched interpreter waits for its tracer only so long, and loading takes time. */
static gboolean is_expected(const EsTracer *tracer)
{
    g_autoptr(GList) present = g_hash_table_get_values(es_follower_processes(tracer->follower));
    for (const GList *at = present; at; at = at->next) {
        const EsImage *image = ((const EsProcess *)at->data)->interpreter.image;
        if (image && es_shadows_serve(image))
            return TRUE;
    }
    const EsImage *image = es_command_image(es_options_command(tracer->options));
    return image && es_shadows_serve(image);
}

EsShadows *es_shadows_new(EsTracer *tracer)
{
    EsShadows *shadows = g_new(EsShadows, 1);
    *shadows = (EsShadows){tracer, {&collector, tracer->options, tracer->follower}};
    if (is_expected(tracer))
        open_probes(shadows, NULL); /* a failure comes again, for the process that it concerns */
    return shadows;
}

void es_shadows_free(EsShadows *shadows)
{
    close_probes(shadows);
    g_free(shadows);
}

guint64 es_shadows_prepare(EsShadows *shadows, const EsProcess *process, GError **error)
{
    if (!shadows->inner.recording) {
        if (!open_probes(shadows, error))
            return 0;
        es_probes_count_as_new(shadows->inner.state, process);
    }
    return es_probes_token(shadows->inner.state);
}

gboolean es_shadows_add(EsShadows *shadows, const EsProcess *process, GError **error)
{
    return es_probes_add(&shadows->inner, process, error);
}

void es_shadows_remove(EsShadows *shadows, const EsProcess *process)
{
    if (shadows->inner.recording)
        es_probes_remove(&shadows->inner, process);
}

void es_shadows_collect(EsShadows *shadows, gboolean last)
{
    if (!shadows->inner.recording)
        return;
    es_probes_collect(&shadows->inner, last);
    g_autoptr(EsRecording) part = shadows->inner.recording;
    shadows->inner.recording = es_recording_new_like(part);
    es_recording_add_loss(shadows->outer->recording, part);
}

/* A name is sent before anything that refers to it can be sampled, but by another ring. */
static const EsName *find_name(EsShadows *shadows, guint64 id)
{
    EsProbes *probes = shadows->inner.state;
    if (id && !es_probes_known_name(probes, id))
        es_probes_take_names(probes);
    return id ? es_probes_known_name(probes, id) : NULL;
}

const EsFrame *es_shadows_frame(EsShadows *shadows, const struct es_walked_frame *walked,
                                guint64 *flaws)
{
    const char *none = g_intern_static_string("");
    const EsName *name = find_name(shadows, walked->code);
    *flaws |= (guint64)!name << ES_LOSS_UNNAMED;
    return es_frame_intern_if_room(&(EsFrame){
        .name = name ? name->name : g_intern_static_string("<unknown function>"),
        .file = name ? name->file : none,
        .image = none,
        .line = name ? (guint32)walked->position : 0,
        .first_line = name ? name->line : 0,
        .kind = ES_FRAME_PYTHON,
    });
}

const char *es_shadows_name(EsShadows *shadows, guint64 id)
{
    const EsName *name = find_name(shadows, id);
    return name ? name->name : g_intern_static_string("");
}
