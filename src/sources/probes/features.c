/* Whether an interpreter has the probes that a verb needs, and what to tell the user if not. */
#include "base/error.h"
#include "sources/probes/probes.h"

/* The verbs and options that use these features. */
static char *uses_of(guint64 features)
{
    static const struct {
        guint64 feature;
        const char *words;
    } uses[] = {
        {EVALSNOOP_FEATURE_OPCODES, "opcodes"},
        {EVALSNOOP_FEATURE_ALLOCS, "allocs"},
        {EVALSNOOP_FEATURE_ALLOC_STACKS, "allocs --stacks"},
        {EVALSNOOP_FEATURE_LIVE, "allocs --live"},
        {EVALSNOOP_FEATURE_CALLS, "calls"},
        {EVALSNOOP_FEATURE_TRACE, "trace"},
        {EVALSNOOP_FEATURE_TRACE_LINES, "trace --event lines"},
        {EVALSNOOP_FEATURE_TRACE_EXCEPTIONS, "trace --event exceptions"},
        {EVALSNOOP_FEATURE_TRACE_C_CALLS, "trace --event c-calls"},
        {EVALSNOOP_FEATURE_TRACE_USAGE, "trace with cpu-mem-usage"},
        {EVALSNOOP_FEATURE_LINES, "lines"},
        {EVALSNOOP_FEATURE_GC, "gc"},
        {EVALSNOOP_FEATURE_GIL, "gil"},
        {EVALSNOOP_FEATURE_PROFILE, "profile"},
    };
    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(uses); i++)
        if (features & uses[i].feature)
            g_string_append_printf(list, "%s`%s`", list->len ? ", " : "", uses[i].words);
    return g_string_free(list->len ? list : g_string_append(list, "nothing"), FALSE);
}

gboolean es_features_check(const EsInterpreter *interpreter, guint64 features, GError **error)
{
    const EsImage *image = interpreter->image, *provider = interpreter->provider.image;
    if (!provider)
        return es_fail(error,
                       "run the program on a probed interpreter: `make cpython-3.13`, "
                       "`make cpython-3.11` or the installed `evalsnoop-build` builds one. "
                       "`evalsnoop profile` samples a stock one as it is",
                       "%s is a stock %s, with no evalsnoop probes", image->path, image->runtime);
    if (provider->probes.abi != EVALSNOOP_ABI)
        return es_fail(error, "use the evalsnoop that built it, or rebuild it with this one",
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
