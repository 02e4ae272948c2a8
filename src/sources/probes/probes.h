/* The source that reads our own probes. It takes one slot in each process, with all the features
 * that its subscribers ask for, and hands every tally and event to each of them.
 *
 * A process sums its events into records and flushes those to a BPF program, which adds them up by
 * key into tallies (maps.h). A collection empties the BPF maps, reads what each process has not
 * flushed yet (armed.h), sums the two (pending.h), and lets the subscribers fold the result into
 * rows. Names (names.h) and the single events of `trace` (event_order.h) are not summed: BPF
 * forwards them through a ring buffer.
 *
 * Loading the BPF program takes time. So if all subscribers have only a rare need, it is put off
 * until an interpreter appears to which one applies. */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"
#include "sources/probes/features.h"
#include "sources/probes/names.h"

extern const EsSourceType es_probes_source;

/* What a verb gives the source. The callbacks are optional. */
typedef struct {
    guint64 features;
    /* Adds what the configuration asks for to the request: more features, and parameters. */
    void (*configure)(const EsConfig *config, struct evalsnoop_slot *request);
    /* Those of the features that an interpreter may lack and still be traced. */
    guint64 (*optional)(const EsConfig *config);
    /* For verbs that remember something between calls: the subscription's `state`. */
    void *(*new_state)(EsSubscription *sub);
    GDestroyNotify free_state;

    void (*added)(EsSubscription *sub, const EsProcess *process);
    /* Turns a tally into rows. It is also given those of other verbs, which it must ignore. */
    void (*fold)(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally);
    /* After the tallies of a collection, and before tracing ends: looks into a busy process. */
    void (*inspect)(EsSubscription *sub, const EsProcess *process, const EsControl *control,
                    const struct evalsnoop_slot *slot);
    void (*take_events)(EsSubscription *sub, const EsRawEvents *events);
    /* A process has ended, and all its events have been handed over. */
    void (*ended)(EsSubscription *sub, guint64 process);
    /* At the end of each collection, which is ten times a second if anyone takes events. */
    void (*collected)(EsSubscription *sub, gboolean last);
} EsProbeConsumer;

/* A `configure` for the verbs whose -f means "under these functions". */
void es_probes_count_under(const EsConfig *config, struct evalsnoop_slot *request);

/* The names that the interpreters have sent. The next two are es_names_find() and
 * es_names_stack() on those. */
EsNames *es_probes_names(const EsSource *probes);
const EsName *es_probes_name(const EsSubscription *sub, guint64 id);
const EsStack *es_probes_stack(const EsSubscription *sub, guint64 id);

/* The histogram of a tally of times, for g_array_unref(); NULL if it is empty. */
EsHistogram *es_tally_histogram(const struct es_tally_key *key, const struct es_tally *tally);

/* The Unix time, in nanoseconds, at which the clock of events was 0. */
guint64 es_probes_epoch(const EsSource *probes);

/* Whether events have found no room in the BPF maps, in this interval or an earlier one. */
gboolean es_probes_have_overflowed(const EsSource *probes);

/* How many entries a consumer's state may have. */
guint es_probes_state_room(const EsSubscription *sub);

/* For the sampler: the token that marks this source's slot and shadow stacks. */
guint64 es_probes_token(const EsSource *probes);

/* For the sampler too, whose records can overtake the names that they refer to. NULL if there is
 * no such name, even now. */
const EsName *es_probes_await_name(const EsSource *probes, guint64 id);
