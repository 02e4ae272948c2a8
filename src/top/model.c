#include "top/model.h"

#include <string.h>

#include "export/output.h"
#include "recording/merge.h"

static void stop_capture(EsTop *top)
{
    if (top->capture)
        es_session_stop(top->session, g_steal_pointer(&top->capture));
}

void es_top_close(EsTop *top)
{
    if (top->capture) /* only a last take frees its slot in each process at once */
        es_recording_free(es_session_take(top->session, top->capture, TRUE));
    stop_capture(top);
    g_clear_pointer(&top->total, es_recording_free);
    g_clear_pointer(&top->shown, g_ptr_array_unref);
    g_clear_pointer(&top->lines, g_ptr_array_unref);
    g_clear_pointer(&top->chosen, g_free);
    g_clear_error(&top->failure);
}

void es_top_open(EsTop *top, const EsTab *tab)
{
    es_top_close(top);
    if (tab != top->tab) {
        top->sort = 0;
        g_string_truncate(top->filter, 0);
    }
    top->tab = tab;
    top->mode = ES_TOP_LIST;
    top->is_paused = FALSE;
    top->cursor = 0;
    top->lines = g_ptr_array_new();
    top->shown = g_ptr_array_new();
    EsPlan *plan = es_tuned_plan(tab->verb, top->tuning);
    plan->config->per_process = tab->per_process;
    top->capture = es_session_start_one(top->session, plan, &top->failure);
}

void es_top_update(EsTop *top, gboolean last)
{
    if (!top->capture)
        return;
    g_autoptr(EsRecording) whole = es_session_take(top->session, top->capture, last);
    const EsRecording *latest = whole->parts->pdata[0];
    if (last)
        stop_capture(top);
    if (!top->total)
        top->total = es_recording_new_like(latest);
    es_recording_merge(top->total, latest, top->tuning->max_entries * ES_DETAILS_PER_ENTRY);
    g_ptr_array_unref(top->lines);
    top->lines = es_tab_lines(top->tab, top->total, latest);
    es_top_arrange(top);
}

/* Ties go by the other figures, so that an idle target's lines stay in a useful order. */
static int compare_lines(gconstpointer a, gconstpointer b, gpointer context)
{
    const EsLine *x = *(const EsLine *const *)a, *y = *(const EsLine *const *)b;
    for (guint i = 0; i < ES_MAX_FIGURES; i++) {
        guint figure = (((const EsTop *)context)->sort + i) % ES_MAX_FIGURES;
        if (x->values[figure] != y->values[figure])
            return x->values[figure] > y->values[figure] ? -1 : 1;
    }
    return strcmp(x->label, y->label);
}

void es_top_arrange(EsTop *top)
{
    g_ptr_array_set_size(top->shown, 0);
    for (guint i = 0; i < top->lines->len; i++)
        if (strcasestr(((const EsLine *)top->lines->pdata[i])->label, top->filter->str))
            g_ptr_array_add(top->shown, top->lines->pdata[i]);
    g_ptr_array_sort_with_data(top->shown, compare_lines, top);
    top->cursor = 0;
    for (guint i = 0; top->chosen && i < top->shown->len; i++)
        if (strcmp(((const EsLine *)top->shown->pdata[i])->label, top->chosen) == 0)
            top->cursor = i;
}

const EsLine *es_top_line(const EsTop *top)
{
    return top->cursor < top->shown->len ? top->shown->pdata[top->cursor] : NULL;
}

void es_top_move(EsTop *top, int lines)
{
    if (!top->shown->len)
        return;
    top->cursor = CLAMP((gint64)top->cursor + lines, 0, (gint64)top->shown->len - 1);
    g_free(top->chosen);
    top->chosen = g_strdup(es_top_line(top)->label);
}

void es_top_save(EsTop *top)
{
    if (!top->total) {
        top->message = g_strdup("There is nothing to save yet.");
        return;
    }
    /* The name cannot be guessed, so nobody can plant a symbolic link under it beforehand. */
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *path =
        g_strdup_printf("%s-%s-%08x.json", top->tab->verb->contents.verb, time, g_random_int());

    g_autoptr(GError) error = NULL;
    g_autoptr(EsOutput) output = es_output_open(&(EsView){&es_json_format, path}, &error);
    if (output && es_output_write(output, top->total, &error))
        top->message = g_strconcat("Saved ", path, NULL);
    else
        top->message = g_strndup(error->message, strcspn(error->message, "\n"));
}
