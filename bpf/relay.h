/* Shared by the loader and the program that sees signals sent to it or to its command. */
#pragma once

#include <linux/types.h>

struct es_signal_event {
    __u64 time_ns;
    __u64 value; /* what sigqueue() sent with it */
    /* How often the sender has slept, which tells the signals of one system call from those of the
     * next. */
    __u64 sender_sleeps;
    __u32 sender; /* its thread, or 0 for the terminal */
    __s32 number;
    __u32 has_value;
    __u32 is_for_command; /* it was sent to the command, and not to the loader */
};
