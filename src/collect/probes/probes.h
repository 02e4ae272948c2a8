/* The collector behind every verb that needs probes. A verb says which features it wants, and how
 * a tally becomes rows; this does the rest. */
#pragma once

#include "bpf/batches.h"
#include "collect/collector.h"
#include "collect/probes/names.h"
#include "collect/probes/targets.h"

typedef struct EsProbes EsProbes;

/* The callbacks are optional. */
typedef struct EsProbeVerb {
    guint64 features;
    guint rows_per_entry; /* how many times --max-entries its tables may hold, if not once */

    /* Adds what the options ask for to the request: more features, and parameters. */
    void (*configure)(const EsOptions *options, struct evalsnoop_slot *request);
    /* Those of the features that an interpreter may lack and still be traced. */
    guint64 (*optional)(const EsOptions *options);

    /* For verbs that remember something between calls. */
    void *(*new_state)(const EsOptions *options, GError **error);
    GDestroyNotify free_state;
    /* A verb that lends this one some of its callbacks, and gets a state of its own for them. */
    const struct EsProbeVerb *guest;

    void (*added)(EsProbes *probes, const EsProcess *process);
    void (*fold)(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally);
    /* After the tallies of a collection, and before tracing ends: looks into a busy process. */
    EsInspector inspect;
    void (*take_events)(EsProbes *probes, const EsEvents *events);
    /* A process has ended, and all its events have been handed over. */
    void (*ended)(EsProbes *probes, guint64 process);
    /* At the end of each collection, which for a verb with events is ten times a second. */
    void (*collected)(EsProbes *probes, gboolean last);
} EsProbeVerb;

/* --max-entries */
extern const EsOption es_probe_options[];
/* --function */
extern const EsOption es_function_options[];

/* For a verb's callbacks. */
void *es_probes_state(const EsProbes *probes);
/* The same, for a verb that may be a guest. */
void *es_probes_state_of(const EsProbes *probes, const EsProbeVerb *verb);
EsRecording *es_probes_recording(const EsProbes *probes);
const EsName *es_probes_name(EsProbes *probes, guint64 id);

/* The same, or NULL if it is unknown. */
const EsName *es_probes_known_name(const EsProbes *probes, guint64 id);

EsNames *es_probes_names(const EsProbes *probes);
const EsFollower *es_probes_follower(const EsProbes *probes);
const EsStack *es_probes_stack(EsProbes *probes, guint64 id);
const EsOptions *es_probes_options(const EsProbes *probes);

/* For the sampler, which reads stacks itself and opens the probes only when it needs them. */
guint64 es_probes_token(const EsProbes *probes);
void es_probes_take_names(EsProbes *probes);
void es_probes_count_as_new(EsProbes *probes, const EsProcess *process);

/* The histogram of a tally of times, for g_array_unref(); NULL if it is empty. */
EsHistogram *es_tally_histogram(const struct es_tally_key *key, const struct es_tally *tally);

/* An event's time, in nanoseconds since the Unix epoch. */
guint64 es_probes_unix_time(const EsProbes *probes, guint64 time);

/* Whether events have found no room in the kernel's maps, in this interval or an earlier one. */
gboolean es_probes_have_overflowed(const EsProbes *probes);

/* How many entries a verb's state may have. */
guint es_probes_state_room(const EsProbes *probes);

/* Adds the row if there is room for it. If not, `events` are counted as lost. */
gboolean es_probes_add_row(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                           guint64 events);

/* The same, for a row that says more about events that another row counts. */
void es_probes_add_detail(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                          guint64 events);

gboolean es_probes_check(const EsTracer *tracer, const EsImage *image, GError **error);
gboolean es_probes_open(EsTracer *tracer, GError **error);
void es_probes_close(EsTracer *tracer);
void es_probes_expect(EsTracer *tracer, const EsImage *image);
gboolean es_probes_add(EsTracer *tracer, const EsProcess *process, GError **error);
gboolean es_probes_remove(EsTracer *tracer, const EsProcess *process);
void es_probes_collect(EsTracer *tracer, gboolean last);
gboolean es_probes_rest(const EsTracer *tracer);

#define ES_PROBE_COLLECTOR(verb)                                                                \
    {                                                                                           \
        .needs_probes = TRUE, .data = (verb), .check = es_probes_check, .open = es_probes_open, \
        .close = es_probes_close, .add = es_probes_add, .remove = es_probes_remove,             \
        .collect = es_probes_collect, .rests = es_probes_rest, .expect = es_probes_expect,      \
    }

extern const EsProbeVerb es_opcodes_verb, es_allocs_verb, es_calls_verb, es_lines_verb, es_gc_verb,
    es_gil_verb;
extern const EsCollector es_opcodes_collector, es_allocs_collector, es_calls_collector,
    es_lines_collector, es_gil_collector;
