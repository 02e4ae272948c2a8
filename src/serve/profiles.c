/* The sampler always runs, so a CPU profile only listens to it for a while. A memory profile over
 * some seconds gets a capture of its own, since those seconds may fall between two of --duty's
 * windows. */
#include "serve/profiles.h"

#include <microhttpd.h>
#include <string.h>

#include "recording/merge.h"
#include "verbs/allocs/allocs.h"
#include "verbs/profile/profile.h"

enum {
    MAX_JOBS = 4,
    MAX_SECONDS = 300,
    CPU_SECONDS = 30,
    HEAP_SECONDS = 5,
};

struct EsProfiles {
    const EsServeConfig *config;
    EsSession *session;
    EsCaptures *captures;
    EsRecording *memory; /* allocations since the start */
    EsTable *alive;      /* what is left of them */
    GPtrArray *jobs;
};

/* A request that waits for its seconds to pass. */
typedef struct {
    EsProfiles *profiles;
    EsRequest *request;
    const char *weight;
    guint timer;
    EsRecording *samples; /* of a CPU profile */
    EsCapture *capture;   /* of a memory profile */
} Job;

EsProfiles *es_profiles_new(const EsServeConfig *config, EsSession *session, EsCaptures *captures)
{
    EsProfiles *profiles = g_new(EsProfiles, 1);
    *profiles = (EsProfiles){config,
                             session,
                             captures,
                             es_recording_new(&es_allocs_verb.contents),
                             es_table_new(&es_sites_schema),
                             g_ptr_array_new()};
    return profiles;
}

void es_profiles_add(EsProfiles *profiles, const EsRecording *whole)
{
    guint max_rows = profiles->config->tuning.max_entries;
    const EsRecording *allocs = es_recording_part(whole, &es_allocs_verb.contents);
    const EsRecording *profile = es_recording_part(whole, &es_profile_verb.contents);
    if (allocs) {
        const EsTable *sites = es_recording_table(allocs, &es_sites_schema);
        g_autoptr(EsTable) allocated = es_sites_only(sites, ES_SITE_BYTES, ES_SITE_COUNT);
        es_recording_add_header(profiles->memory, allocs, 1);
        es_recording_add_rows(profiles->memory, allocated, 1, max_rows);
        es_table_free(profiles->alive);
        profiles->alive = es_sites_only(sites, ES_SITE_LIVE_BYTES, ES_SITE_LIVE_COUNT);
    }
    for (guint i = 0; i < profiles->jobs->len; i++) {
        const Job *job = profiles->jobs->pdata[i];
        if (job->samples && profile)
            es_recording_merge(job->samples, profile, max_rows);
    }
}

static void answer(EsRequest *request, const EsRecording *recording, const char *weight)
{
    es_request_report(request, "application/octet-stream", recording,
                      &(EsView){&es_pprof_format, .table = "stacks", .weight = weight});
}

static void finish(Job *job)
{
    EsProfiles *profiles = job->profiles;
    if (job->capture) {
        g_autoptr(EsRecording) whole = es_session_take(profiles->session, job->capture, TRUE);
        job->samples = g_ptr_array_steal_index(whole->parts, 0);
        es_session_stop(profiles->session, job->capture);
    } else {
        es_captures_harvest(profiles->captures);
    }
    answer(job->request, job->samples, job->weight);
    g_ptr_array_remove(profiles->jobs, job);
    g_source_remove(job->timer);
    es_recording_free(job->samples);
    g_free(job);
}

static gboolean on_timer(gpointer job)
{
    finish(job);
    return G_SOURCE_REMOVE;
}

void es_profiles_free(EsProfiles *profiles)
{
    while (profiles->jobs->len)
        finish(profiles->jobs->pdata[0]);
    g_ptr_array_unref(profiles->jobs);
    es_recording_free(profiles->memory);
    es_table_free(profiles->alive);
    g_free(profiles);
}

/* Only one runs at a time, since each takes one of a process's four slots and slows it down. */
static gboolean start_memory_profile(EsProfiles *profiles, Job *job, gboolean live)
{
    for (guint i = 0; i < profiles->jobs->len; i++) {
        if (((const Job *)profiles->jobs->pdata[i])->capture) {
            es_request_refuse(job->request, MHD_HTTP_TOO_MANY_REQUESTS,
                              "another memory profile is being taken; try again when it is done");
            return FALSE;
        }
    }
    g_autoptr(GError) error = NULL;
    EsPlan *plan = es_tuned_plan(&es_allocs_verb, &profiles->config->tuning);
    ((EsAllocsConfig *)plan->config)->stacks = TRUE;
    ((EsAllocsConfig *)plan->config)->live = live;
    if ((job->capture = es_session_start_one(profiles->session, plan, &error)))
        return TRUE;
    es_request_refuse(job->request, MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
    return FALSE;
}

static void take_for(EsProfiles *profiles, EsRequest *request, const char *name, const char *weight,
                     guint seconds)
{
    if (profiles->jobs->len >= MAX_JOBS) {
        es_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "four profiles are being taken already; try again when one is done");
        return;
    }
    Job job = {profiles, request, weight};
    if (strcmp(name, "profile") == 0) {
        es_captures_harvest(profiles->captures); /* so that earlier samples stay out of it */
        job.samples = es_recording_new(&es_profile_verb.contents);
    } else if (!start_memory_profile(profiles, &job, strcmp(name, "heap") == 0)) {
        return;
    }
    Job *kept = g_memdup2(&job, sizeof job);
    kept->timer = g_timeout_add(seconds * 1000, on_timer, kept);
    g_ptr_array_add(profiles->jobs, kept);
}

static void answer_totals(EsProfiles *profiles, EsRequest *request, const char *weight)
{
    es_captures_harvest(profiles->captures);
    g_autoptr(EsRecording) totals = es_recording_new_like(profiles->memory);
    es_recording_merge(totals, profiles->memory, G_MAXUINT);
    es_recording_add_rows(totals, profiles->alive, 1, G_MAXUINT);
    answer(request, totals, weight);
}

void es_profiles_answer(EsProfiles *profiles, EsRequest *request, const char *name)
{
    const struct {
        const char *name, *weight;
        guint seconds; /* by default; 0 for the running totals */
    } kinds[] = {
        {"profile", "cpu_ns", CPU_SECONDS},
        {"allocs", "bytes", 0},
        {"heap", "live_bytes", profiles->config->heap ? 0 : HEAP_SECONDS},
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
            take_for(profiles, request, name, kinds[i].weight, seconds);
        } else {
            answer_totals(profiles, request, kinds[i].weight);
        }
        return;
    }
    es_request_refuse(request, MHD_HTTP_NOT_FOUND, "the profiles are: profile, allocs, heap");
}
