#include "serve/gauges.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static void write_interpreters(const EsServed *served, GString *out)
{
    guint counts[2] = {0};
    for (guint i = 0; i < served->running->len; i++) {
        const EsMember *member = served->running->pdata[i];
        counts[es_provider_counts(&member->process->interpreter.provider) != 0]++;
    }
    for (guint is_probed = 0; is_probed < 2; is_probed++)
        g_string_append_printf(out, "evalsnoop_interpreters{probed=\"%s\",%s} %u\n",
                               is_probed ? "true" : "false", es_metrics_label(served->metrics),
                               counts[is_probed]);
}

/* Pods are named only here, and only while they run, so no counter depends on them. */
static void write_containers(const EsServed *served, GString *out)
{
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < served->running->len; i++) {
        const EsService *place = &((const EsMember *)served->running->pdata[i])->process->service;
        const char *pairs[][2] = {
            {"namespace", place->namespace}, {"pod", place->pod}, {"container", place->container}};
        g_autoptr(GString) labels = g_string_new(NULL);
        for (gsize p = 0; p < G_N_ELEMENTS(pairs); p++)
            if (*pairs[p][1])
                es_labels_add(labels, pairs[p][0], pairs[p][1]);
        if (labels->len && g_hash_table_size(written) < ES_MAX_CONTAINER_SERIES &&
            g_hash_table_add(written, g_strdup(labels->str)))
            g_string_append_printf(out, "evalsnoop_container_info{%s,%s} 1\n", labels->str,
                                   es_metrics_label(served->metrics));
    }
}

void es_gauges_write_services(const GPtrArray *services, GString *out)
{
    es_metrics_write_heading("interpreters", "gauge", "Interpreters that are followed now", out);
    for (guint i = 0; i < services->len; i++)
        write_interpreters(services->pdata[i], out);
    es_metrics_write_heading("container_info", "gauge", "The containers that a service runs in now",
                             out);
    for (guint i = 0; i < services->len; i++)
        write_containers(services->pdata[i], out);
}

void es_gauges_write_own(GString *out)
{
    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    es_metrics_write_heading("cpu_seconds_total", "counter", "CPU time of evalsnoop itself", out);
    g_string_append_printf(out, "evalsnoop_cpu_seconds_total{" ES_HOST_LABEL "} %ld.%09ld\n",
                           cpu.tv_sec, cpu.tv_nsec);

    g_autofree char *pages = NULL; /* the total size, and then the resident size */
    if (g_file_get_contents("/proc/self/statm", &pages, NULL, NULL)) {
        es_metrics_write_heading("resident_bytes", "gauge", "Memory of evalsnoop itself", out);
        g_string_append_printf(
            out, "evalsnoop_resident_bytes{" ES_HOST_LABEL "} %" G_GUINT64_FORMAT "\n",
            g_ascii_strtoull(pages + strcspn(pages, " "), NULL, 10) * getpagesize());
    }

    es_metrics_write_heading("name_bytes", "gauge", "Of that, the names and frames it keeps", out);
    g_string_append_printf(out, "evalsnoop_name_bytes{" ES_HOST_LABEL "} %zu\n", es_pool_bytes());

    es_metrics_write_heading("build_info", "gauge", "The release of evalsnoop", out);
    g_string_append(out, "evalsnoop_build_info{version=\"" ES_VERSION "\"," ES_HOST_LABEL "} 1\n");
}
