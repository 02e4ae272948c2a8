/* The sampler always runs, so a CPU profile only listens to it for a while. A memory profile over
 * some seconds gets a capture of its own, since those seconds may fall between two of --duty's
 * windows.
 *
 * A store of profiles makes a series for each value of a sample's labels. Processes and threads
 * come and go without end, so the samples here have no labels. */
#include "serve/profiles.h"

#include <microhttpd.h>
#include <string.h>

#include "recording/merge.h"
#include "verbs/allocs/allocs.h"
#include "verbs/profile/profile.h"

enum {
    MAX_JOBS = 4, /* for each service, and for the host as a whole */
    CPU_SECONDS = 30,
    HEAP_SECONDS = 5,
    /* A CPU profile this long begins and ends with the sampler's own collections, once a second. */
    LONG_SECONDS = 10,
};

struct EsProfiles {
    const EsServeConfig *config;
    EsSession *session;
    EsCaptures *captures;
    EsServices *services;
    EsRecording *memory; /* the loss of allocations since the start */
    GPtrArray *jobs;
};

/* The processes that a profile is of. It stays valid when they have gone. */
typedef struct {
    EsServices *services;
    const char *service; /* interned; NULL for all */
    guint64 process;     /* an id; 0 for all */
} Selection;

/* A request that waits for its seconds to pass. */
typedef struct {
    EsProfiles *profiles;
    EsRequest *request;
    const char *weight;
    Selection selection;
    EsRecording *samples;
    EsCapture *capture; /* of a memory profile */
    gboolean is_short;
    guint timer;
} Job;

EsProfiles *es_profiles_new(const EsServeConfig *config, EsSession *session, EsCaptures *captures,
                            EsServices *services)
{
    EsProfiles *profiles = g_new(EsProfiles, 1);
    *profiles = (EsProfiles){
        config,           session, captures, services, es_recording_new(&es_allocs_verb.contents),
        g_ptr_array_new()};
    return profiles;
}

static Selection selection_of(const EsProfiles *profiles, const EsQuery *query)
{
    return (Selection){profiles->services, query->service ? query->service->name : NULL,
                       query->member ? query->member->id : 0};
}

static gboolean selects(const Selection *selection, guint64 id)
{
    if (selection->process)
        return id == selection->process;
    return !selection->service ||
           es_services_member(selection->services, id)->service->name == selection->service;
}

/* The command of a recording's first process becomes the profile's comment. */
static EsRecording *new_profile(const EsVerb *verb, const EsQuery *query,
                                const EsServices *services)
{
    EsRecording *profile = es_recording_new(&verb->contents);
    g_autoptr(GPtrArray) chosen = es_query_services(query, services);
    const EsMember *member = query->member;
    for (guint i = 0; i < chosen->len && !member; i++) {
        const GPtrArray *running = ((const EsServed *)chosen->pdata[i])->running;
        member = running->len ? running->pdata[0] : NULL;
    }
    if (member)
        es_recording_add_process(profile, member->id, member->process->command, "");
    return profile;
}

/* Of a row's keys, only its stack is kept. */
static void add_to_job(const Job *job, const EsRecording *part, const EsSchema *schema)
{
    es_recording_add_header(job->samples, part, 0);
    guint stack = es_column_of_kind(schema, ES_COLUMN_STACK);
    g_autoptr(EsTable) selected = es_table_new(schema);
    const GPtrArray *rows = es_table_rows(es_recording_table(part, schema));
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        if (!selects(&job->selection, row[ES_PROCESS_COLUMN].number))
            continue;
        EsCell kept[ES_MAX_COLUMNS] = {{0}};
        for (guint i = 0; schema->columns[i].name; i++) {
            if (i == stack || schema->columns[i].kind >= ES_COLUMN_SUM)
                kept[i] = row[i];
            else if (schema->columns[i].kind == ES_COLUMN_TEXT)
                kept[i].text = es_intern("");
        }
        es_table_add(selected, kept);
    }
    es_recording_add_rows(job->samples, selected, 1, job->profiles->config->tuning.max_entries);
}

static void clear_held(const EsServices *services)
{
    g_autoptr(GPtrArray) all = es_services_list(services);
    for (guint i = 0; i < all->len; i++) {
        EsServed *served = all->pdata[i];
        es_allocations_clear_held(&served->allocations);
        for (guint m = 0; m < served->running->len; m++)
            es_allocations_clear_held(&((EsMember *)served->running->pdata[m])->allocations);
    }
}

/* The processes of a service share as many stacks again as the service has. */
static void add_allocations(EsProfiles *profiles, const EsRecording *part)
{
    guint max_rows = profiles->config->tuning.max_entries;
    es_recording_add_header(profiles->memory, part, 0);
    clear_held(profiles->services);
    const GPtrArray *rows = es_table_rows(es_recording_table(part, &es_sites_schema));
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        EsMember *member = es_services_member(profiles->services, row[ES_PROCESS_COLUMN].number);
        EsServed *served = member->service;
        es_allocations_add_made(&served->allocations, row, max_rows);
        if (!member->process)
            continue;
        es_allocations_add_made(&member->allocations, row, MAX(max_rows / served->running->len, 1));
        es_allocations_add_held(&served->allocations, row);
        es_allocations_add_held(&member->allocations, row);
    }
}

void es_profiles_add(EsProfiles *profiles, const EsRecording *part)
{
    if (part->contents == &es_allocs_verb.contents)
        add_allocations(profiles, part);
    for (guint i = 0; part->contents == &es_profile_verb.contents && i < profiles->jobs->len; i++)
        if (!((const Job *)profiles->jobs->pdata[i])->capture)
            add_to_job(profiles->jobs->pdata[i], part, &es_samples_schema);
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
        es_session_stop(profiles->session, job->capture);
        es_session_update(profiles->session);
        add_to_job(job, whole->parts->pdata[0], &es_sites_schema);
    } else {
        es_captures_harvest_verb(profiles->captures, &es_profile_verb, job->is_short);
    }
    answer(job->request, job->samples, job->weight);
    g_ptr_array_remove(profiles->jobs, job);
    g_source_remove(job->timer);
    es_text_release(job->selection.service);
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
    g_free(profiles);
}

static gboolean is_selected(const EsProcess *process, const void *selection)
{
    return selects(selection, process->id);
}

static gboolean start_memory_profile(EsProfiles *profiles, Job *job, gboolean live)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(g_free);
    EsPlan *plan = es_tuned_plan(&es_allocs_verb, &profiles->config->tuning);
    g_ptr_array_add(plans, plan);
    EsAllocsConfig *config = (EsAllocsConfig *)plan->config;
    plan->config->per_process = config->stacks = TRUE;
    config->live = live;
    job->capture =
        es_session_start_for(profiles->session, plans, is_selected, &job->selection, &error);
    if (!job->capture)
        es_request_refuse(job->request, MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
    return job->capture != NULL;
}

/* Why the job cannot start now, or NULL. Only one memory profile runs at a time, since each takes
 * one of the four slots of every process that starts meanwhile, and slows it down. */
static const char *obstacle(const EsProfiles *profiles, const Job *job, gboolean is_of_memory)
{
    guint alike = 0;
    for (guint i = 0; i < profiles->jobs->len; i++) {
        const Job *other = profiles->jobs->pdata[i];
        if (is_of_memory && other->capture)
            return "another memory profile is being taken; try again when it is done";
        alike += other->selection.service == job->selection.service;
    }
    return alike >= MAX_JOBS || profiles->jobs->len >= ES_MAX_WAITING_REQUESTS
               ? "too many profiles are being taken already; try again when one is done"
               : NULL;
}

static void start(Job job, const char *name, guint seconds, const EsQuery *query)
{
    EsProfiles *profiles = job.profiles;
    gboolean is_of_memory = strcmp(name, "profile") != 0;
    const char *why_not = obstacle(profiles, &job, is_of_memory);
    if (why_not) {
        es_request_refuse(job.request, MHD_HTTP_TOO_MANY_REQUESTS, why_not);
        return;
    }
    g_autoptr(EsRecording) samples =
        new_profile(is_of_memory ? &es_allocs_verb : &es_profile_verb, query, profiles->services);
    job.is_short = seconds < LONG_SECONDS;
    if (!is_of_memory) /* so that earlier samples stay out of it */
        es_captures_harvest_verb(profiles->captures, &es_profile_verb, job.is_short);
    else if (!start_memory_profile(profiles, &job, strcmp(name, "heap") == 0))
        return;
    job.samples = g_steal_pointer(&samples);
    es_text_hold(job.selection.service);
    Job *kept = g_memdup2(&job, sizeof job);
    kept->timer = g_timeout_add(seconds * 1000, on_timer, kept);
    g_ptr_array_add(profiles->jobs, kept);
}

static void read_totals(const Selection *selection, EsRecording *into)
{
    if (selection->process) {
        es_allocations_read(
            &es_services_member(selection->services, selection->process)->allocations, into);
        return;
    }
    g_autoptr(GPtrArray) all = es_services_list(selection->services);
    for (guint i = 0; i < all->len; i++) {
        const EsServed *served = all->pdata[i];
        if (!selection->service || served->name == selection->service)
            es_allocations_read(&served->allocations, into);
    }
    if (!selection->service)
        es_allocations_read(es_services_forgotten(selection->services), into);
}

/* Totals are dated now and have no duration, as Go's are. Pyroscope rejects a profile that is dated
 * an hour ago, and Alloy takes the time between two dates as the duration of their difference. */
static void answer_totals(EsProfiles *profiles, EsRequest *request, const char *weight,
                          const EsQuery *query)
{
    Selection selection = selection_of(profiles, query);
    g_autoptr(EsRecording) totals = new_profile(&es_allocs_verb, query, profiles->services);
    es_captures_harvest_verb(profiles->captures, &es_allocs_verb, TRUE);
    es_recording_add_header(totals, profiles->memory, 0);
    read_totals(&selection, totals);
    totals->start_unix_ns = (guint64)g_get_real_time() * 1000;
    totals->duration_ns = 0;
    answer(request, totals, weight);
}

void es_profiles_answer(EsProfiles *profiles, EsRequest *request, const char *name,
                        const EsQuery *query)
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
        guint seconds = query->seconds ? query->seconds : kinds[i].seconds;
        if (seconds)
            start((Job){profiles, request, kinds[i].weight, selection_of(profiles, query)}, name,
                  seconds, query);
        else
            answer_totals(profiles, request, kinds[i].weight, query);
        return;
    }
    es_request_refuse(request, MHD_HTTP_NOT_FOUND, "the profiles are: profile, allocs, heap");
}
