/* Finding the other code in a frame's file, so that lines which never run can be reported. */
#pragma once

#pragma GCC visibility push(hidden)

void neighbours_map(const void *frame);

#pragma GCC visibility pop
