/* The inside of a capture. It is for capture.c, which decides which parts take which process, and
 * for capture_results.c, which gathers what they have found. */
#pragma once

#include "session/source.h"

typedef struct {
    EsPart base; /* first, so that the two convert */
    GPtrArray *subscriptions;
    GHashTable *traced; /* the EsProcesses that it traces now */
    guint traced_ever;
    guint refused;     /* processes, since the latest report */
    GError *refusal;   /* the first ever */
    GError *verdict;   /* why it cannot trace the process that is being looked at, or NULL */
    gboolean sits_out; /* it dealt with that process when it was first offered */
} Part;

/* A process in which some parts lack the agent. */
typedef struct {
    guint parts;         /* a bit for each */
    gboolean is_refused; /* they have stopped waiting, and have counted it as untraced */
    gboolean is_lost;    /* the capture as a whole has counted it so */
} Lack;

struct EsCapture {
    GPtrArray *plans;
    Part *parts; /* one for each plan */
    GPtrArray *sources;
    EsRecording *whole;
    EsRecording *losses; /* that bear on every part */
    GError *refusal;
    const EsScope *scope;
    GHashTable *lacks; /* EsProcess -> Lack */
    guint64 since_ns;
    gboolean has_finished;
};

#define FOR_EACH_PART(part, capture) \
    for (Part *part = (capture)->parts; part < (capture)->parts + (capture)->plans->len; part++)

static inline guint bit_of(const struct EsCapture *capture, const Part *part)
{
    return 1U << (part - capture->parts);
}

/* Adds a process that the part traces to the list in its recording. */
void es_capture_list_process(const Part *part, const EsProcess *process, EsRecording *recording);
