/* Turns the raw events of one process into events that pair up and nest, whatever is missing. */
#pragma once

#include "export/streams/event.h"
#include "sources/probes/event_order.h"

/* What the pairings of all processes share. The caller fills in all but the last three fields. */
typedef struct {
    void *context;
    EsSubject *(*subject)(void *context, guint64 id, gboolean is_python);
    void (*name_thread)(void *context, guint64 id, EsThread *thread); /* sets its tid and name */
    void (*emit)(void *context, guint64 process, const EsEvent *event);

    guint64 clock_offset; /* from a raw event's time to Unix time */
    gboolean only_slow;   /* the raw events are only the RETURNs of slow calls */
    guint max_open;

    guint open;        /* calls, in all processes; at most `max_open` */
    guint64 last_call; /* the id that was given last */
    guint64 given_up;  /* calls that were closed to make room */
} EsPairingHost;

typedef struct EsPairing EsPairing;

EsPairing *es_pairing_new(EsPairingHost *host, guint64 process);
void es_pairing_free(EsPairing *pairing);

void es_pairing_take(EsPairing *pairing, const EsRawEvents *events);

/* Closes all calls that are open: at the last event, or at `time` if that is later. */
void es_pairing_close(EsPairing *pairing, guint64 time);
