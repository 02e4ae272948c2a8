/* Turns the rows of any table into paths, for the formats that draw or export stacks. A path is a
 * list of frames from a root to a leaf, as a flame graph draws it.
 *
 * If a row has a stack, that is its path, and its texts are added as leaves: the type that was
 * allocated, for example. Its thread and opcode are added only on request. A row with no stack is a
 * path of one frame, named by its keys. */
#pragma once

#include "export/view.h"
#include "recording/weight.h"

/* Of the tables that fit --table and --weight, the first that holds stacks, or else the first. */
const EsTable *es_path_table(const EsRecording *recording, const EsView *view);

typedef struct EsPaths EsPaths;

EsPaths *es_paths_new(const EsSchema *schema, EsPathDetail details);
void es_paths_free(EsPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsPaths, es_paths_free)

/* The row's path, which is never empty. It is valid until the next call. */
const EsStack *es_path_of(EsPaths *paths, const EsCell *row);

/* The name and id of the row's thread, interned; "" if it has none. */
const char *es_path_thread(const EsPaths *paths, const EsCell *row);

/* A row for each distinct path, with two figures. In a comparison they are its weights in the two
 * recordings, which make a differential flame graph. */
extern const EsSchema es_paths_schema;
enum {
    ES_PATH_FRAMES = 1,
    ES_PATH_BEFORE,
    ES_PATH_AFTER,
};

/* The paths of one table in that schema: ES_PATH_AFTER holds the weight, and ES_PATH_BEFORE the
 * count of the samples behind it. Rows that have neither are left out. */
EsTable *es_paths_weighed(const EsTable *table, EsPathDetail details, EsWeight weight);

/* "name (file:line)", or as much of it as is known, made printable. */
char *es_frame_text(const EsFrame *frame);
