/* The lines of /proc that hold text of a target's choosing: its name, and the paths that it maps.
 */
#include "fuzz.h"
#include "target/process/proc.h"

void make_seeds(void)
{
    ADD_SEED("7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 0 0 0 0 20 0 1 0 5315 5566464 229 0\n");
    ADD_SEED("55d0c000-55d0d000 r-xp 00002000 fe:01 1234      /a b\\012c (deleted)\n");
}

void fuzz(Input *input)
{
    g_autofree char *text = g_strndup(input->size ? (const char *)input->at : "", input->size);
    g_autofree char *line = g_strdup(text); /* no longer than it must be */
    EsProcStat stat;
    if (es_proc_stat_parse(line, &stat))
        es_proc_age_ns(&stat);
    EsMapping mapping;
    if (es_mapping_parse(line, &mapping)) {
        g_assert_true(g_strrstr(text, mapping.path) != NULL);
        g_free(mapping.path);
    }
}
