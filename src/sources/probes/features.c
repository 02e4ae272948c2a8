#include "sources/probes/features.h"

#include <string.h>

#include "agent/files.h"
#include "base/error.h"
#include "target/pypy/layout.h"

#define BUILD_HINT                                                                              \
    "run the program on a probed interpreter: `evalsnoop-build`, which comes with the Debian "  \
    "package and with an install from source, builds one. `evalsnoop profile` samples a stock " \
    "one as it is"
#define VERSION_HINT "use a release of CPython 3.9 to 3.15, or free-threaded 3.14; or " BUILD_HINT
#define OTHER_BUILD_HINT \
    "use another build of CPython, such as Debian's or conda-forge's; or " BUILD_HINT

static const struct {
    const char *cause, *hint;
} refusals[] = {
    [EVALSNOOP_VERDICT_UNKNOWN_VERSION] = {"it does not know this version", VERSION_HINT},
    [EVALSNOOP_VERDICT_NO_TABLE] =
        {"it finds no dispatch table, as in a build without computed gotos or with tail calls",
         OTHER_BUILD_HINT},
    [EVALSNOOP_VERDICT_NO_REGISTER] = {"the address of the next instruction cannot be found",
                                       OTHER_BUILD_HINT},
    [EVALSNOOP_VERDICT_WRONG_LAYOUT] =
        {"its frames or code objects are not laid out as in that version", OTHER_BUILD_HINT},
    [EVALSNOOP_VERDICT_MISCOUNT] = {"it did not count a known piece of code exactly",
                                    OTHER_BUILD_HINT},
    [EVALSNOOP_VERDICT_NO_GIL] = {"it cannot see the GIL being taken and dropped",
                                  OTHER_BUILD_HINT},
    [EVALSNOOP_VERDICT_READ_ONLY] = {"the system does not let it change the dispatch table",
                                     "let the process call mprotect(), which seccomp or a security "
                                     "module may forbid; or " BUILD_HINT},
    [EVALSNOOP_VERDICT_JIT] =
        {"the JIT is on, and compiled code bypasses the dispatch table",
         "start the program with PYTHON_JIT=0; `evalsnoop profile` samples it as it is"},
    [EVALSNOOP_VERDICT_EVALUATOR] =
        {"other code, such as a debugger, has replaced the function that evaluates frames",
         "run the program without that code; or " BUILD_HINT},
    [EVALSNOOP_VERDICT_ALLOCATOR] = {"other code has removed its hook from the allocator",
                                     "restart the program, and do not stop tracemalloc or another "
                                     "allocator hook while it is traced"},
};

gboolean es_verdict_check(const EsImage *interpreter, guint32 verdict, GError **error)
{
    if (verdict <= EVALSNOOP_VERDICT_SPARE)
        return TRUE;
    gboolean is_known = verdict < G_N_ELEMENTS(refusals) && refusals[verdict].cause;
    return es_fail(error, is_known ? refusals[verdict].hint : BUILD_HINT,
                   "the agent cannot count exactly in %s (%s): %s", interpreter->path,
                   interpreter->runtime,
                   is_known ? refusals[verdict].cause : "it gives a reason that is unknown here");
}

/* The verbs and options that use these features. */
static char *uses_of(guint64 features)
{
    static const struct {
        guint64 feature;
        const char *words;
    } uses[] = {
        {EVALSNOOP_FEATURE_OPCODES, "opcodes"},
        {EVALSNOOP_FEATURE_SITES, "opcodes --sites, --lines or -f"},
        {EVALSNOOP_FEATURE_ALLOCS, "allocs"},
        {EVALSNOOP_FEATURE_ALLOC_STACKS, "allocs --stacks"},
        {EVALSNOOP_FEATURE_LIVE, "allocs --live"},
        {EVALSNOOP_FEATURE_PEAK, "allocs --peak"},
        {EVALSNOOP_FEATURE_CALLS, "calls"},
        {EVALSNOOP_FEATURE_SLOWEST, "calls --slowest"},
        {EVALSNOOP_FEATURE_TRACE, "trace"},
        {EVALSNOOP_FEATURE_TRACE_LINES, "trace --event lines"},
        {EVALSNOOP_FEATURE_TRACE_EXCEPTIONS, "trace --event exceptions"},
        {EVALSNOOP_FEATURE_TRACE_C_CALLS, "trace --event c-calls"},
        {EVALSNOOP_FEATURE_TRACE_USAGE, "trace with cpu-mem-usage"},
        {EVALSNOOP_FEATURE_LABELS, "--label"},
        {EVALSNOOP_FEATURE_LINES, "lines"},
        {EVALSNOOP_FEATURE_GC, "gc"},
        {EVALSNOOP_FEATURE_GIL, "gil"},
        {EVALSNOOP_FEATURE_UNDER, "-f with allocs, gc or gil"},
        {EVALSNOOP_FEATURE_PROFILE, "profile"},
    };
    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(uses); i++)
        if (features & uses[i].feature)
            g_string_append_printf(list, "%s`%s`", list->len ? ", " : "", uses[i].words);
    return g_string_free(list->len ? list : g_string_append(list, "nothing"), FALSE);
}

static gboolean check_stock(const EsInterpreter *interpreter, guint64 features, GError **error)
{
    const EsImage *image = interpreter->image;
    const EsProvider *agent = &interpreter->provider;
    if (features & ~es_agent_features_in(image)) {
        g_autofree char *lacked = uses_of(features & ~es_agent_features_in(image));
        return es_fail(error, "run the program on a build that has the GIL",
                       "%s is a free-threaded %s, where the agent cannot count exactly for %s",
                       image->path, image->runtime, lacked);
    }
    if (agent->verdict != EVALSNOOP_VERDICT_NONE)
        return es_verdict_check(image, agent->verdict, error);
    g_autoptr(GError) misfit = NULL;
    if (!es_agent_suits(image, &misfit))
        return es_fail(error, VERSION_HINT, "the agent cannot enter this stock %s: %.*s",
                       image->runtime, (int)strcspn(misfit->message, "\n"), misfit->message);
    es_set_error(error, ES_ERROR_FAILED, NULL, "%s is a stock %s, %s", image->path, image->runtime,
                 agent->image ? "in which the agent has not started" : "without the agent");
    if (error && *error)
        (*error)->domain = ES_LACKS_AGENT;
    return FALSE;
}

gboolean es_features_check(const EsInterpreter *interpreter, guint64 features, GError **error)
{
    const EsImage *image = interpreter->image, *provider = interpreter->provider.image;
    if (!es_check_not_pypy(image, "be counted", error) ||
        (es_interpreter_is_stock(interpreter) && !check_stock(interpreter, features, error)))
        return FALSE;
    if (provider->probes.abi != EVALSNOOP_ABI)
        return es_fail(error,
                       provider->is_agent
                           ? "use the evalsnoop that it came from, or restart the process with "
                             "this one's agent"
                           : "use the evalsnoop that built it, or rebuild it with this one",
                       "%s (%s) has probe ABI %u, and this evalsnoop knows ABI %d", provider->path,
                       image->runtime, provider->probes.abi, EVALSNOOP_ABI);
    guint64 offered = provider->probes.features;
    if (!(features & ~offered))
        return TRUE;
    g_autofree char *lacked = uses_of(features & ~offered);
    g_autofree char *uses =
        uses_of(offered | (image->cpython_runtime ? EVALSNOOP_FEATURE_PROFILE : 0));
    g_autofree char *hint = g_strconcat("it offers ", uses, NULL);
    return es_fail(error, hint, "%s (%s) has no probes for %s", image->path, image->runtime,
                   lacked);
}
