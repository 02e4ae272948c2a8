#include "serve/captures.h"

#include "base/error.h"
#include "cli/resident.h"
#include "serve/metrics.h"
#include "serve/mix.h"
#include "sources/duty.h"

enum {
    SAMPLER,
    EXACT,
    DUTY,
    HEAP,
    FEED_COUNT,
};

static const char *const source_names[] = {"sampler", "exact", "duty", "heap"};

typedef struct {
    EsMix mix; /* of EXACT and DUTY */
    guint verb_count;
    EsCollector collector;
    EsOptions *options;
    EsTracer *tracer;
} Feed;

struct EsFeeds {
    const EsOptions *options;
    EsSession *session;
    EsDuty duty;
    Feed feeds[FEED_COUNT];
    EsHarvester handle;
    void *context;
    gboolean has_warned;
};

static void assign(EsFeeds *feeds, const char *verb, gboolean is_estimated)
{
    Feed *feed = &feeds->feeds[is_estimated && feeds->duty.on_ns ? DUTY : EXACT];
    feed->mix.verbs[feed->verb_count++] = verb;
}

EsFeeds *es_feeds_new(const EsOptions *options, EsHarvester handle, void *context, GError **error)
{
    g_autofree EsFeeds *feeds = g_new(EsFeeds, 1);
    *feeds = (EsFeeds){options, .handle = handle, .context = context};
    if (!es_duty_parse(options, &feeds->duty, error))
        return NULL;
    /* By default, only the probes that fire all the time are rationed. */
    gboolean all = es_options_given(options, "duty");
    assign(feeds, "opcodes", TRUE);
    if (!es_options_given(options, "heap"))
        assign(feeds, "allocs", TRUE);
    assign(feeds, "gc", all);
    assign(feeds, "gil", all);
    if (es_options_given(options, "function"))
        assign(feeds, "calls", all);
    return g_steal_pointer(&feeds);
}

void es_feeds_free(EsFeeds *feeds)
{
    for (Feed *feed = feeds->feeds; feed < feeds->feeds + FEED_COUNT; feed++) {
        if (feed->tracer) {
            es_recording_free(es_session_take(feeds->session, feed->tracer, TRUE));
            es_session_stop(feeds->session, feed->tracer);
        }
        g_clear_pointer(&feed->options, es_options_free);
    }
    g_free(feeds);
}

static void configure(const EsFeeds *feeds, Feed *feed, gboolean is_estimated)
{
    const char *words[6] = {NULL}, **word = words;
    if (is_estimated) {
        *word++ = "--duty";
        *word++ = es_options_text(feeds->options, "duty");
    }
    if (g_strv_contains(feed->mix.verbs, "allocs"))
        *word++ = "--stacks";
    es_mix_init(&feed->mix);
    feed->options = es_resident_options(&feed->mix.verb, feeds->options, words);
    feed->collector = is_estimated ? es_duty_collector(&feed->mix.collector) : feed->mix.collector;
}

gboolean es_feeds_start(EsFeeds *feeds, EsSession *session, GError **error)
{
    feeds->session = session;
    for (guint i = 0; i < FEED_COUNT; i++) {
        Feed *feed = &feeds->feeds[i];
        const char *name = "serve";
        if (i == SAMPLER || (i == HEAP && es_options_given(feeds->options, "heap"))) {
            const EsVerb *verb = i == HEAP ? &es_verb_allocs : &es_verb_profile;
            name = verb->name;
            feed->collector = *verb->collector;
            feed->options = es_resident_options(
                verb, feeds->options, (const char *[]){i == HEAP ? "--live" : NULL, NULL});
        } else if (feed->verb_count) {
            configure(feeds, feed, i == DUTY);
        } else {
            continue;
        }
        feed->tracer = es_session_start(session, name, &feed->collector, feed->options, error);
        if (!feed->tracer)
            return FALSE;
    }
    return TRUE;
}

void es_feeds_harvest(EsFeeds *feeds)
{
    for (guint i = 0; i < FEED_COUNT; i++) {
        const Feed *feed = &feeds->feeds[i];
        if (!feed->tracer)
            continue;
        g_autoptr(EsRecording) recording = es_session_take(feeds->session, feed->tracer, FALSE);
        if (feed->verb_count)
            es_mix_tidy(&feed->mix, recording);
        feeds->handle(&(EsHarvest){source_names[i], i == DUTY, recording}, feeds->context);
        if (!feeds->has_warned && es_tracer_refusal(feed->tracer)) {
            es_say_error("warning: ", es_tracer_refusal(feed->tracer));
            feeds->has_warned = TRUE;
        }
    }
}

void es_feeds_write_duty(const EsFeeds *feeds, GString *out)
{
    es_metrics_write_heading("duty_ratio", "gauge",
                             "The share of the time for which these probes are armed", out);
    for (guint i = EXACT; i <= DUTY; i++)
        for (const char *const *verb = feeds->feeds[i].mix.verbs; *verb; verb++)
            g_string_append_printf(
                out, "evalsnoop_duty_ratio{probes=\"%s\"} %g\n", *verb,
                i == DUTY ? (double)feeds->duty.on_ns / (double)feeds->duty.period_ns : 1);
    if (feeds->feeds[HEAP].tracer)
        g_string_append(out, "evalsnoop_duty_ratio{probes=\"allocs\"} 1\n");
}
