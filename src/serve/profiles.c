/* The sampler always runs, so a CPU profile only listens to it for a while. A memory profile over
 * some seconds gets a collector of its own, since those seconds may fall between two of --duty's
 * windows. */
#include "serve/profiles.h"

#include <microhttpd.h>
#include <string.h>

#include "cli/resident.h"
#include "recording/merge.h"
#include "serve/render.h"
#include "serve/sites.h"

enum {
    MAX_CAPTURES = 4,
    MAX_SECONDS = 300,
    CPU_SECONDS = 30,
    HEAP_SECONDS = 5,
};

struct EsProfiles {
    const EsOptions *options;
    EsSession *session;
    EsFeeds *feeds;
    guint max_rows;
    EsRecording *memory; /* allocations since the start */
    EsTable *alive;      /* what is left of them */
    GPtrArray *captures;
};

typedef struct {
    EsProfiles *profiles;
    EsRequest *request;
    const char *weight;
    guint timer;
    EsRecording *samples; /* of a CPU profile */
    EsOptions *options;   /* of a memory profile, with its tracer */
    EsTracer *tracer;
} Capture;

EsProfiles *es_profiles_new(const EsOptions *options, EsSession *session, EsFeeds *feeds)
{
    EsProfiles *profiles = g_new(EsProfiles, 1);
    *profiles = (EsProfiles){options,
                             session,
                             feeds,
                             es_options_number(options, "max-entries"),
                             es_recording_new("allocs"),
                             es_table_new(&es_sites_schema),
                             g_ptr_array_new()};
    return profiles;
}

void es_profiles_add(EsProfiles *profiles, const EsHarvest *harvest)
{
    const EsRecording *recording = harvest->recording;
    const EsTable *sites = es_recording_table(recording, &es_sites_schema);
    if (sites) {
        g_autoptr(EsTable) allocated = es_sites_allocated(sites, &es_sites_schema);
        es_recording_add_header(profiles->memory, recording, 1);
        es_recording_add_rows(profiles->memory, allocated, 1, profiles->max_rows);
        es_table_free(profiles->alive);
        profiles->alive = es_sites_alive(sites);
    }
    for (guint i = 0; i < profiles->captures->len; i++) {
        const Capture *capture = profiles->captures->pdata[i];
        if (capture->samples && es_recording_table(recording, &es_stacks_schema))
            es_recording_merge(capture->samples, recording, profiles->max_rows);
    }
}

static void finish(Capture *capture)
{
    EsProfiles *profiles = capture->profiles;
    if (capture->tracer) {
        capture->samples = es_session_take(profiles->session, capture->tracer, TRUE);
        es_session_stop(profiles->session, capture->tracer);
        es_options_free(capture->options);
    } else {
        es_feeds_harvest(profiles->feeds);
    }
    es_answer_pprof(capture->request, capture->samples, capture->weight);
    g_ptr_array_remove(profiles->captures, capture);
    g_source_remove(capture->timer);
    es_recording_free(capture->samples);
    g_free(capture);
}

static gboolean on_timer(gpointer capture)
{
    finish(capture);
    return G_SOURCE_REMOVE;
}

void es_profiles_free(EsProfiles *profiles)
{
    while (profiles->captures->len)
        finish(profiles->captures->pdata[0]);
    g_ptr_array_unref(profiles->captures);
    es_recording_free(profiles->memory);
    es_table_free(profiles->alive);
    g_free(profiles);
}

/* One at a time: each takes one of a process's four slots, and slows it down. */
static gboolean start_tracer(EsProfiles *profiles, Capture *capture, gboolean live)
{
    for (guint i = 0; i < profiles->captures->len; i++) {
        if (((const Capture *)profiles->captures->pdata[i])->tracer) {
            es_request_refuse(capture->request, MHD_HTTP_TOO_MANY_REQUESTS,
                              "another memory profile is being taken; try again when it is done");
            return FALSE;
        }
    }
    g_autoptr(GError) error = NULL;
    capture->options =
        es_resident_options(&es_verb_allocs, profiles->options,
                            (const char *[]){"--stacks", live ? "--live" : NULL, NULL});
    capture->tracer = es_session_start(profiles->session, "allocs", es_verb_allocs.collector,
                                       capture->options, &error);
    if (capture->tracer)
        return TRUE;
    es_options_free(capture->options);
    es_request_refuse(capture->request, MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
    return FALSE;
}

static void capture_for(EsProfiles *profiles, EsRequest *request, const char *name,
                        const char *weight, guint seconds)
{
    if (profiles->captures->len >= MAX_CAPTURES) {
        es_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "four profiles are being taken already; try again when one is done");
        return;
    }
    Capture capture = {profiles, request, weight};
    if (strcmp(name, "profile") == 0) {
        es_feeds_harvest(profiles->feeds); /* what came before is not for this one */
        capture.samples = es_recording_new("profile");
    } else if (!start_tracer(profiles, &capture, strcmp(name, "heap") == 0)) {
        return;
    }
    Capture *kept = g_memdup2(&capture, sizeof capture);
    kept->timer = g_timeout_add(seconds * 1000, on_timer, kept);
    g_ptr_array_add(profiles->captures, kept);
}

static void answer_totals(EsProfiles *profiles, EsRequest *request, const char *weight)
{
    es_feeds_harvest(profiles->feeds);
    g_autoptr(EsRecording) totals = es_recording_new_like(profiles->memory);
    es_recording_merge(totals, profiles->memory, G_MAXUINT);
    es_recording_add_rows(totals, profiles->alive, 1, G_MAXUINT);
    es_answer_pprof(request, totals, weight);
}

void es_profiles_answer(EsProfiles *profiles, EsRequest *request, const char *name)
{
    const struct {
        const char *name, *weight;
        guint seconds; /* by default; 0 for the running totals */
    } kinds[] = {
        {"profile", "cpu_ns", CPU_SECONDS},
        {"allocs", "bytes", 0},
        {"heap", "live_bytes", es_options_given(profiles->options, "heap") ? 0 : HEAP_SECONDS},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(name, kinds[i].name) != 0)
            continue;
        const char *asked = es_request_argument(request, "seconds");
        guint64 seconds = kinds[i].seconds;
        if (asked && !g_ascii_string_to_unsigned(asked, 10, 1, MAX_SECONDS, &seconds, NULL)) {
            es_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                              "seconds must be a whole number from 1 to 300");
        } else if (seconds) {
            capture_for(profiles, request, name, kinds[i].weight, seconds);
        } else {
            answer_totals(profiles, request, kinds[i].weight);
        }
        return;
    }
    es_request_refuse(request, MHD_HTTP_NOT_FOUND, "the profiles are: profile, allocs, heap");
}
