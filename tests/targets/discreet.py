"""Has secrets among its arguments, and keeps a thread a little busy. With "retitle", it first
writes a title over its command line and its name, as setproctitle does."""
import _thread
import sys
import time

from steps import say


def retitle(title):
    with open("/proc/self/stat") as stat, open("/proc/self/mem", "r+b", 0) as memory:
        memory.seek(int(stat.read().rpartition(")")[2].split()[45]))
        memory.write(title + b"\0")
    with open("/proc/self/comm", "wb") as name:
        name.write(title)


def spin():
    while True:
        sum(range(200000))
        time.sleep(0.02)


if "retitle" in sys.argv:
    retitle(b"job SECRET".ljust(len(" ".join(sys.orig_argv[:-1]))))
# A thread that `threading` does not know goes by the name of the process.
_thread.start_new_thread(spin, ())
say("ready")
time.sleep(3600)
