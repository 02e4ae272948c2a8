/* Running out of memory. GLib then aborts the program; this makes it end with a message instead. */
#pragma once

/* Call this before anything allocates. */
void es_handle_out_of_memory(void);

/* Names a half-written file to remove if memory runs out. Pass NULL once it is complete. */
void es_unlink_if_out_of_memory(const char *path);
