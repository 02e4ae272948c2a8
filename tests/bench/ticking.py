"""Pauses the timers of a running `evalsnoop profile`.

They tick on every CPU, so they would slow a twin process as much as the target. To attach anew for
each step would take far too long. So the benchmark borrows them, and gives them a very long period.
"""
import contextlib
import ctypes
import errno
import fcntl
import os
import struct
from pathlib import Path

PIDFD_GETFD = 438
PERF_EVENT_IOC_PERIOD = 0x40082404
NEVER_NS = 1000 * 10**9


def borrow(pid, number):
    process = os.pidfd_open(pid)
    copy = ctypes.CDLL(None, use_errno=True).syscall(PIDFD_GETFD, process, number, 0)
    os.close(process)
    if copy < 0:
        raise OSError(ctypes.get_errno(), "pidfd_getfd")
    return copy


def set_period(event, nanoseconds):
    """Returns whether it has one. The loader's other events only tell it of CPUs that come."""
    try:
        fcntl.ioctl(event, PERF_EVENT_IOC_PERIOD, struct.pack("Q", nanoseconds))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return False
    return True


@contextlib.contextmanager
def switch_of(pid, rate):
    """Gives a function that takes whether the timers of that loader are to tick."""
    events = [borrow(pid, int(link.name)) for link in Path(f"/proc/{pid}/fd").iterdir()
              if os.path.realpath(link).endswith("[perf_event]")]

    def switch(is_on):
        timers = sum(set_period(event, 10**9 // rate if is_on else NEVER_NS) for event in events)
        assert timers, "the loader has no timers"

    try:
        yield switch
    finally:
        for event in events:
            os.close(event)
