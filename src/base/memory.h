/* Running out of memory. GLib then aborts the program; this makes it end with a message instead. */
#pragma once

/* Call first. */
void es_memory_watch(void);

/* A half-written file to remove if memory runs out, or NULL once there is none. */
void es_memory_note_draft(const char *path);
