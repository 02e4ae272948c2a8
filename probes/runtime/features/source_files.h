/* Telling which version of a source file some code was compiled from. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* Notes the time, before any code is loaded. */
void evalsnoop_files_start(void);

/* For a provider that has come after some code was loaded, at most this long ago. */
void evalsnoop_files_backdate(uint64_t ns, bool may_have_changed_folder);

/* The code is about to run for the first time. If it is a module, which has thus just been read,
 * this notes the version of its file and returns true. */
bool evalsnoop_note_module(struct evalsnoop_lane *lane, const void *code);

/* Composes, in lane->name, the path of the code's file and the version that the code came from. */
void evalsnoop_name_file(struct evalsnoop_lane *lane, const void *code);
void evalsnoop_files_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
