#include "top/model.h"

#include <string.h>

#include "export/output.h"
#include "verbs/profile/profile.h"

void es_top_set_mode(EsTop *top, EsTopMode mode)
{
    g_clear_pointer(&top->function, es_function_view_free);
    top->mode = mode;
}

void es_top_close(EsTop *top)
{
    es_top_set_mode(top, ES_TOP_LIST);
    g_clear_pointer(&top->feed, es_feed_free);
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
    top->is_paused = FALSE;
    top->cursor = 0;
    top->lines = g_ptr_array_new();
    top->shown = g_ptr_array_new();
    top->feed = es_feed_new(top->session, tab->verb, top->tuning, top->focus, tab->per_process,
                            &top->failure);
}

const EsRecording *es_top_total(const EsTop *top)
{
    return top->feed ? top->feed->total : NULL;
}

void es_top_update(EsTop *top, gboolean last)
{
    if (!top->feed || !top->feed->capture)
        return;
    if (top->function && top->function->sampler)
        es_recording_free(es_feed_take(top->function->sampler, last));
    g_autoptr(EsRecording) latest = es_feed_take(top->feed, last);
    g_ptr_array_unref(top->lines);
    top->lines = es_tab_lines(top->tab, top->feed->total, latest);
    es_top_arrange(top);
}

static void change_focus(EsTop *top, EsFocus focus, const EsTab *tab)
{
    if (top->has_ended) {
        top->message = g_strdup(ES_TOP_ENDED_MESSAGE);
        return;
    }
    top->focus = focus;
    es_top_open(top, tab);
}

/* Counting calls tells nothing of lines, so the function is sampled for as long as it is shown. */
static void show_function(EsTop *top, const EsFrame *function)
{
    top->function = es_function_view_new(function);
    if (top->tab->verb != &es_profile_verb && !top->has_ended)
        top->function->sampler =
            es_feed_new(top->session, &es_profile_verb, top->tuning, top->focus, FALSE, NULL);
}

void es_top_enter(EsTop *top)
{
    const EsLine *line = es_top_line(top);
    if (top->mode != ES_TOP_LIST) {
        es_top_set_mode(top, ES_TOP_LIST);
    } else if (line && line->focus.service) {
        change_focus(top, line->focus, &es_tabs[0]);
    } else if (line && (line->function || line->histogram)) {
        es_top_move(top, 0);
        top->mode = ES_TOP_DETAILS;
        if (line->function)
            show_function(top, line->function);
    } else {
        top->message = g_strdup("This row has nothing more to show.");
    }
}

void es_top_leave(EsTop *top)
{
    if (top->mode != ES_TOP_LIST)
        es_top_set_mode(top, ES_TOP_LIST);
    else if (top->filter->len)
        g_string_truncate(top->filter, 0);
    else if (top->focus.service)
        change_focus(top, (EsFocus){0}, &es_tabs[es_tab_count - 1]);
}

/* Ties go by the other figures, so that an idle target's lines stay in a useful order. */
static int compare_figures(const EsLine *x, const EsLine *y, const EsTop *top)
{
    for (guint i = 0; i < ES_MAX_FIGURES; i++) {
        guint figure = (top->sort + i) % ES_MAX_FIGURES;
        if (x->values[figure] != y->values[figure])
            return x->values[figure] > y->values[figure] ? -1 : 1;
    }
    return strcmp(x->label, y->label);
}

/* Processes stay under their service. */
static int compare_lines(gconstpointer a, gconstpointer b, gpointer top)
{
    const EsLine *x = *(const EsLine *const *)a, *y = *(const EsLine *const *)b;
    const EsLine *x_head = x->group ? x->group : x, *y_head = y->group ? y->group : y;
    if (x_head != y_head)
        return compare_figures(x_head, y_head, top);
    return x->group && y->group ? compare_figures(x, y, top) : !y->group - !x->group;
}

static gboolean matches(const EsTop *top, const EsLine *line)
{
    return line && strcasestr(line->label, top->filter->str);
}

/* Two functions can have the same label, in files of the same name. */
static gboolean is_chosen(const EsTop *top, const EsLine *line)
{
    return line->function == top->chosen_function && strcmp(line->label, top->chosen) == 0;
}

void es_top_arrange(EsTop *top)
{
    g_ptr_array_set_size(top->shown, 0);
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL); /* as the heads of others */
    for (guint i = top->lines->len; i--;) {
        const EsLine *line = top->lines->pdata[i];
        if (!matches(top, line) && !matches(top, line->group) &&
            !g_hash_table_contains(needed, line))
            continue;
        g_ptr_array_add(top->shown, (gpointer)line);
        g_hash_table_add(needed, (gpointer)line->group);
    }
    g_ptr_array_sort_with_data(top->shown, compare_lines, top);
    top->cursor = 0;
    for (guint i = 0; top->chosen && i < top->shown->len; i++)
        if (is_chosen(top, top->shown->pdata[i]))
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
    top->chosen_function = es_top_line(top)->function;
}

void es_top_save(EsTop *top)
{
    if (!es_top_total(top)) {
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
    if (output && es_output_write(output, top->feed->total, &error))
        top->message = g_strconcat("Saved ", path, NULL);
    else
        top->message = g_strndup(error->message, strcspn(error->message, "\n"));
}
