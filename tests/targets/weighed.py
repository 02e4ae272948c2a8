"""Told a number, it does all the activities and so many rounds of work.py. Told "weigh", it says
how many bytes malloc() has handed out, and how many are mapped besides all that malloc() manages.
"""
import ctypes
import gc
import os
import re
import warnings

import activities
import work
from steps import step


class Mallinfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in (
        "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split())]


def weigh():
    gc.collect()
    with open("/proc/self/status") as file:
        status, malloc = file.read(), mallinfo()
    mapped = 1024 * int(re.search(r"VmData:\s*(\d+)", status)[1])
    return malloc.uordblks + malloc.hblkhd, mapped - malloc.arena - malloc.hblkhd


def work_once(rounds):
    for activity in activities.everything, activities.short_thread, activities.short_fork:
        activity(30)
    work.rounds(rounds)
    # The next thread gets this one's stack, if the kernel is done with it.
    while len(os.listdir("/proc/self/task")) > 1:
        os.sched_yield()
    return ()


warnings.simplefilter("ignore", DeprecationWarning)  # a thread may still be ending at the fork
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Mallinfo
order = step("ready")
while order:
    order = step("done", *(weigh() if order == "weigh" else work_once(int(order))))
