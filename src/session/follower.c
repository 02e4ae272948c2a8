#include "session/follower.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"
#include "session/bpf.h"
#include "session/hints.h"
#include "session/mmap_watch.h"
#include "session/services.h"
#include "target/process/cgroup.h"
#include "target/process/clock.h"
#include "target/process/proc.h"
#include "target/process/program.h"
#include "target/process/service.h"

#include "follow.skel.h"

/* A shell's small commands often end before they can be looked at. They use less than this, and
 * CPython needs more just to start. */
#define SMALL_PROGRAM_NS (5 * ES_MILLISECOND)

struct EsFollower {
    struct follow_bpf *bpf;
    struct es_scope *scope;
    EsRing *events;
    EsMmapWatch *mmaps;
    GHookList cpu_hooks;
    guint cpu_starts; /* the BPF program's count when the perf events were last opened */
    guint renewal;    /* the idle callback that will open them again */
    GHashTable *processes;
    const EsFollowerHandlers *handlers;
    void *context;
    gboolean hides_arguments;
    EsService chosen; /* of es_follower_add_service(); else it has no name */
    guint root;       /* of es_follower_add_tree(), until it ends */
    int root_status;  /* -1 until then */
};

static void process_free(gpointer data)
{
    EsProcess *process = data;
    g_free(process->command);
    es_service_clear(&process->service);
    g_free(process);
}

static int followed_map(const EsFollower *follower)
{
    return bpf_map__fd(follower->bpf->maps.followed);
}

static guint64 current_id(const EsFollower *follower, guint pid)
{
    guint64 id;
    return bpf_map_lookup_elem(followed_map(follower), &pid, &id) == 0 ? id : 0;
}

gboolean es_follower_is_current(const EsFollower *follower, const EsProcess *process)
{
    return current_id(follower, process->pid) == process->id;
}

guint64 es_follower_next_id(const EsFollower *follower)
{
    return ES_PROCESS_ID(__atomic_load_n(&follower->scope->next_serial, __ATOMIC_SEQ_CST), 0);
}

/* At an exec, BPF gives the new program its id before it removes the PID from `execing`, so the
 * order of these tests matters. */
gboolean es_follower_is_settled(const EsFollower *follower, const EsProcess *process)
{
    guint8 unused;
    return bpf_map_lookup_elem(bpf_map__fd(follower->bpf->maps.execing), &process->pid, &unused) !=
               0 &&
           es_follower_is_current(follower, process);
}

gboolean es_process_went_unexamined(const EsProcess *process)
{
    return !process->interpreter.image && !process->is_examined &&
           process->ended_cpu_ns > process->began_cpu_ns + SMALL_PROGRAM_NS;
}

/* An agent that was seen undecided is all but proof, since it would have waited to be heard. */
gboolean es_process_ran_no_bytecode(const EsProcess *process)
{
    guint64 limit_ns = es_provider_is_undecided(&process->interpreter.provider)
                           ? 2 * SMALL_PROGRAM_NS
                           : SMALL_PROGRAM_NS / 2;
    return process->origin == ES_ORIGIN_EXEC && process->ending == ES_ENDING_OTHER &&
           process->ended_cpu_ns < process->began_cpu_ns + limit_ns;
}

void es_process_note_injection(const EsProcess *process)
{
    ((EsProcess *)process)->is_injected = TRUE;
}

void es_process_want(const EsProcess *process)
{
    ((EsProcess *)process)->is_wanted = TRUE;
}

void es_process_note_gil(const EsProcess *process, gboolean is_on)
{
    ((EsProcess *)process)->lacks_gil = !is_on;
}

void es_process_identify(const EsProcess *process, const EsImage *image)
{
    const EsImage *known = process->interpreter.image;
    ((EsProcess *)process)->interpreter = es_interpreter_with(known ? known : image, image);
    if (!process->service.name)
        ((EsProcess *)process)->service = es_service_named(ES_UNKNOWN_SERVICE);
}

/* `likely_offset_ns` is used as the offset of its clock if the process has gone already. */
static void set_interpreter(EsFollower *follower, EsProcess *process, EsInterpreter interpreter,
                            gint64 likely_offset_ns)
{
    process->interpreter = interpreter;
    process->clock_offset_ns = es_clock_offset_ns(process->pid, likely_offset_ns);
    follower->handlers->found(process, follower->context);
}

void es_follower_review(EsFollower *follower, const EsProcess *process)
{
    EsProvider known = process->interpreter.provider;
    if (known.verdict != EVALSNOOP_VERDICT_NONE)
        return;
    g_autoptr(GArray) mappings = es_proc_mappings(process->pid, NULL);
    if (!mappings || !mappings->len)
        return;
    EsProvider found = es_provider_find_agent(process->pid, mappings);
    if (!es_follower_is_settled(follower, process))
        return;
    ((EsProcess *)process)->interpreter.provider = found;
    if (found.image != known.image || found.verdict != known.verdict)
        follower->handlers->changed(process, follower->context);
}

static int memberships_map(const EsFollower *follower)
{
    return bpf_map__fd(follower->bpf->maps.memberships);
}

enum es_membership es_follower_membership(const EsFollower *follower, guint64 id)
{
    guint32 membership = follower->chosen.name ? ES_UNDECIDED : ES_MEMBER;
    if (follower->chosen.name)
        bpf_map_lookup_elem(memberships_map(follower), &id, &membership);
    return membership;
}

/* Returns whether a process of this service is a member. */
static gboolean decide(const EsFollower *follower, EsProcess *process, const EsService *service)
{
    es_service_set(&process->service, service);
    if (!follower->chosen.name)
        return TRUE;
    process->membership = service->name == follower->chosen.name ? ES_MEMBER : ES_STRANGER;
    bpf_map_update_elem(memberships_map(follower), &process->id, &(guint32){process->membership},
                        BPF_ANY);
    return process->membership == ES_MEMBER;
}

static gboolean inspect(EsFollower *follower, EsProcess *process, GError **error)
{
    if (process->membership == ES_STRANGER)
        return TRUE;
    if (process->interpreter.image) {
        es_follower_review(follower, process);
        return TRUE;
    }
    EsInterpreter interpreter;
    gboolean is_readable = es_interpreter_find(process->pid, &interpreter, error);
    process->is_examined = process->is_examined || es_follower_is_current(follower, process);
    /* What we may not look into must not be left waiting for a decision. */
    if (!is_readable && es_proc_check_pid(process->pid, NULL))
        decide(follower, process, &(EsService){0});
    if (!is_readable)
        return es_add_hint(error, ES_FIND_PID_HINT);
    if (!interpreter.image)
        return TRUE;
    g_auto(EsService) service = es_service_of(process->pid);
    /* What was read may already be of a later program, which has events of its own. */
    if (es_follower_is_settled(follower, process) && decide(follower, process, &service))
        set_interpreter(follower, process, interpreter, es_own_clock_offset_ns());
    return TRUE;
}

static gboolean begin(EsFollower *follower, guint64 id, EsOrigin origin, guint64 parent_id,
                      GError **error)
{
    if (g_hash_table_contains(follower->processes, &id))
        return TRUE;
    const EsProcess *parent = g_hash_table_lookup(follower->processes, &parent_id);
    EsProcess *process = g_new(EsProcess, 1);
    *process = (EsProcess){.id = id, .pid = es_pid_of(id), .origin = origin};
    process->command = parent                      ? g_strdup(parent->command)
                       : follower->hides_arguments ? es_program_of(process->pid)
                                                   : es_proc_command(process->pid);
    process->membership = follower->chosen.name ? ES_UNDECIDED : ES_MEMBER;
    process->is_examined = parent && parent->is_examined;
    g_hash_table_insert(follower->processes, &process->id, process);
    if (!parent || !parent->service.name)
        return inspect(follower, process, error);
    if (!decide(follower, process, &parent->service))
        return TRUE;
    set_interpreter(follower, process, parent->interpreter, parent->clock_offset_ns);
    es_follower_review(follower, process); /* the parent's agent may not have been seen yet */
    return TRUE;
}

static void end(EsFollower *follower, guint64 id)
{
    gpointer process;
    if (!g_hash_table_steal_extended(follower->processes, &id, NULL, &process))
        return;
    follower->handlers->ended(process, follower->context);
    if (follower->chosen.name)
        bpf_map_delete_elem(memberships_map(follower), &id);
    process_free(process);
}

static void check_cpus(EsFollower *follower);

static int on_event(void *context, void *data, size_t size)
{
    EsFollower *follower = context;
    const struct es_process_event *event = data;
    check_cpus(follower);
    EsProcess *process = g_hash_table_lookup(follower->processes, &event->old_id);
    if (process) {
        process->ended_cpu_ns = event->cpu_ns;
        process->ending = event->was_probed ? ES_ENDING_PROBED : ES_ENDING_OTHER;
    }
    if (event->old_id && !event->id && es_pid_of(event->old_id) == follower->root) {
        follower->root_status = es_shell_status((int)event->exit_code);
        follower->root = 0;
    }
    end(follower, event->old_id);
    EsOrigin origin = event->parent_id ? ES_ORIGIN_FORK
                      : event->old_id  ? ES_ORIGIN_EXEC
                                       : ES_ORIGIN_FOUND;
    if (event->id)
        begin(follower, event->id, origin, event->parent_id, NULL);
    if ((process = g_hash_table_lookup(follower->processes, &event->id)))
        process->began_cpu_ns = event->cpu_ns;
    return 0;
}

static void on_mmap(guint pid, void *context)
{
    EsFollower *follower = context;
    es_ring_drain(follower->events);
    if (pid) {
        guint64 id = current_id(follower, pid);
        EsProcess *process = g_hash_table_lookup(follower->processes, &id);
        if (process)
            inspect(follower, process, NULL);
        return;
    }
    g_autoptr(GList) all = g_hash_table_get_values(follower->processes);
    for (GList *at = all; at; at = at->next)
        inspect(follower, at->data, NULL);
}

/* A CPU that was offline has no perf events, even if it had some before. */
static gboolean renew_perf_events(gpointer context)
{
    EsFollower *follower = context;
    follower->renewal = 0;
    guint starts = __atomic_load_n(&follower->bpf->bss->cpu_starts, __ATOMIC_SEQ_CST);
    g_hook_list_invoke(&follower->cpu_hooks, FALSE);
    /* This fails while another CPU is coming or going. The next update then tries again. */
    EsMmapWatch *mmaps = es_mmap_watch_new(on_mmap, follower, NULL);
    if (mmaps) {
        es_mmap_watch_free(follower->mmaps);
        follower->mmaps = mmaps;
        follower->cpu_starts = starts;
    }
    on_mmap(0, follower);
    return G_SOURCE_REMOVE;
}

/* The work is left to the main loop, because the watch that it replaces may be our caller. */
static void check_cpus(EsFollower *follower)
{
    if (!follower->renewal &&
        follower->cpu_starts != __atomic_load_n(&follower->bpf->bss->cpu_starts, __ATOMIC_SEQ_CST))
        follower->renewal = g_idle_add_full(G_PRIORITY_HIGH, renew_perf_events, follower, NULL);
}

GHookList *es_follower_cpu_hooks(EsFollower *follower)
{
    return &follower->cpu_hooks;
}

/* After events were dropped, this brings our table into line with the BPF map, which is right. */
static void catch_up(EsFollower *follower)
{
    g_autoptr(GList) all = g_hash_table_get_values(follower->processes);
    for (GList *at = all; at; at = at->next)
        if (!es_follower_is_current(follower, at->data))
            end(follower, ((EsProcess *)at->data)->id);
    guint pid;
    for (guint *after = NULL; bpf_map_get_next_key(followed_map(follower), after, &pid) == 0;
         after = &pid) {
        guint64 id = current_id(follower, pid);
        if (id)
            begin(follower, id, ES_ORIGIN_EXEC, 0, NULL);
    }
}

guint64 es_follower_update(EsFollower *follower)
{
    guint64 dropped = __atomic_exchange_n(&follower->bpf->bss->losses[ES_LOSS_PROCESS_EVENTS], 0,
                                          __ATOMIC_SEQ_CST);
    follower->scope->heartbeat_ns = es_kernel_now_ns();
    es_ring_drain(follower->events);
    if (dropped)
        catch_up(follower);
    check_cpus(follower);
    return dropped;
}

static gboolean add_running(EsFollower *follower, guint pid, GError **error)
{
    guint64 serial = __atomic_fetch_add(&follower->scope->next_serial, 1, __ATOMIC_SEQ_CST);
    guint64 id = ES_PROCESS_ID(serial, pid);
    if (bpf_map_update_elem(followed_map(follower), &pid, &id, BPF_NOEXIST) != 0)
        return errno == EEXIST || es_bpf_fail(errno, "follow another process", error);
    /* If it ended just before that, no event will ever say so. */
    if (!es_check_pid(pid, error)) {
        bpf_map_delete_elem(followed_map(follower), &pid);
        return FALSE;
    }
    return begin(follower, id, ES_ORIGIN_FOUND, 0, error);
}

/* Once a process is in the map, BPF adds its new children. This adds those that it had before. */
static gboolean add_missing_children(EsFollower *follower)
{
    gboolean added = FALSE;
    g_autoptr(GArray) pids = es_proc_list();
    for (guint i = 0; i < pids->len; i++) {
        guint pid = g_array_index(pids, guint, i);
        EsProcStat stat;
        if (pid != (guint)getpid() && !current_id(follower, pid) && es_proc_stat(pid, &stat) &&
            !stat.ended && current_id(follower, stat.parent)) {
            add_running(follower, pid, NULL);
            added |= current_id(follower, pid) != 0;
        }
    }
    return added;
}

gboolean es_follower_add_tree(EsFollower *follower, guint pid, GError **error)
{
    follower->root = pid;
    if (!add_running(follower, pid, error))
        return FALSE;
    while (follower->scope->children && add_missing_children(follower))
        continue;
    es_ring_drain(follower->events);
    return TRUE;
}

/* BPF is adding new processes already, so one pass over those present misses none. */
static void add_present(EsFollower *follower, const GArray *pids)
{
    for (guint i = 0; i < pids->len; i++) {
        guint pid = g_array_index(pids, guint, i);
        EsProcStat stat;
        if (pid != follower->scope->tracer_pid && es_proc_stat(pid, &stat) && !stat.of_kernel)
            add_running(follower, pid, NULL);
    }
    es_ring_drain(follower->events);
}

void es_follower_add_all(EsFollower *follower)
{
    follower->scope->everything = TRUE;
    g_autoptr(GArray) pids = es_proc_list();
    add_present(follower, pids);
}

gboolean es_follower_add_service(EsFollower *follower, const char *name, GError **error)
{
    g_autoptr(GArray) present = es_service_pids(name, error);
    if (!present)
        return FALSE;
    follower->chosen = es_service_named(name);
    follower->scope->heartbeat_ns = es_kernel_now_ns();
    __atomic_store_n(&follower->scope->selects, TRUE, __ATOMIC_SEQ_CST);
    es_follower_add_all(follower);
    return TRUE;
}

/* Has the BPF program note the path of the cgroup in `folder`. */
static gboolean choose_cgroup(EsFollower *follower, const char *folder, GError **error)
{
    g_auto(EsFd) group = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    union bpf_iter_link_info which = {
        .cgroup = {.order = BPF_CGROUP_ITER_ANCESTORS_UP, .cgroup_fd = group}};
    g_auto(EsFd) link = group < 0 ? -1 : es_bpf_iterator(follower->bpf->progs.learn_cgroup, &which);
    g_auto(EsFd) run = link < 0 ? -1 : bpf_iter_create(link);
    if (run < 0 || read(run, &(char){0}, 1) < 0)
        return es_bpf_fail(errno, "look up the cgroup", error);
    if (follower->bpf->bss->cgroup_level > ES_MAX_CGROUP_LEVEL)
        return es_fail(error, "name one of the cgroups above it", "%s is more than %d cgroups deep",
                       folder, ES_MAX_CGROUP_LEVEL);
    follower->scope->cgroup = TRUE;
    return TRUE;
}

gboolean es_follower_add_cgroup(EsFollower *follower, const char *path, GError **error)
{
    g_autofree char *folder = es_cgroup_find(path, error);
    if (!folder || !choose_cgroup(follower, folder, error))
        return FALSE;
    g_autoptr(GArray) pids = es_cgroup_members(folder);
    add_present(follower, pids);
    return TRUE;
}

gboolean es_follower_share_maps(EsFollower *follower, struct bpf_object *object, GError **error)
{
    const struct bpf_map *shared[] = {follower->bpf->maps.followed, follower->bpf->maps.scope,
                                      follower->bpf->maps.memberships};
    int result = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(shared) && !result; i++)
        result = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, bpf_map__name(shared[i])),
                                   bpf_map__fd(shared[i]));
    return !result || es_bpf_fail(-result, "share a BPF map", error);
}

void es_follower_hide_arguments(EsFollower *follower)
{
    follower->hides_arguments = TRUE;
}

int es_follower_root_status(const EsFollower *follower)
{
    return follower->root_status;
}

gboolean es_follower_hides_arguments(const EsFollower *follower)
{
    return follower->hides_arguments;
}

GHashTable *es_follower_processes(const EsFollower *follower)
{
    return follower->processes;
}

GPtrArray *es_follower_interpreters(const EsFollower *follower)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GList) all = g_hash_table_get_values(follower->processes);
    for (const GList *at = all; at; at = at->next)
        if (((const EsProcess *)at->data)->interpreter.image)
            g_ptr_array_add(found, at->data);
    return found;
}

static gboolean start(EsFollower *follower, gboolean children, GError **error)
{
    follower->bpf = follow_bpf__open_and_load();
    if (!follower->bpf)
        return es_bpf_fail(errno, "load the BPF program that follows processes", error);
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return es_bpf_fail(errno, "identify this PID namespace", error);
    void *scope = mmap(NULL, sizeof *follower->scope, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(follower->bpf->maps.scope), 0);
    if (scope == MAP_FAILED)
        return es_bpf_fail(errno, "map a BPF array", error);
    follower->scope = scope;
    *follower->scope = (struct es_scope){
        /* Random, so that the ids of different recordings stay apart when they are merged. */
        .next_serial = g_random_int_range(1, 1 << 30),
        .pid_namespace = namespace.st_ino,
        .children = children,
        .tracer_pid = getpid(),
    };
    bpf_program__set_autoattach(follower->bpf->progs.learn_cgroup, false);
    if (follow_bpf__attach(follower->bpf) != 0)
        return es_bpf_fail(errno, "attach to the scheduler's tracepoints", error);
    follower->events = es_ring_new(follower->bpf->maps.events, on_event, follower, error);
    follower->mmaps = follower->events ? es_mmap_watch_new(on_mmap, follower, error) : NULL;
    return follower->mmaps != NULL;
}

EsFollower *es_follower_new(gboolean children, const EsFollowerHandlers *handlers, void *context,
                            GError **error)
{
    EsFollower *follower = g_new0(EsFollower, 1);
    follower->processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, process_free);
    g_hook_list_init(&follower->cpu_hooks, sizeof(GHook));
    follower->root_status = -1;
    follower->handlers = handlers;
    follower->context = context;
    if (!start(follower, children, error))
        g_clear_pointer(&follower, es_follower_free);
    return follower;
}

void es_follower_free(EsFollower *follower)
{
    g_clear_handle_id(&follower->renewal, g_source_remove);
    g_hook_list_clear(&follower->cpu_hooks);
    g_clear_pointer(&follower->mmaps, es_mmap_watch_free);
    g_clear_pointer(&follower->events, es_ring_free);
    if (follower->scope)
        munmap(follower->scope, sizeof *follower->scope);
    follow_bpf__destroy(follower->bpf);
    g_hash_table_unref(follower->processes);
    es_service_clear(&follower->chosen);
    g_free(follower);
}
