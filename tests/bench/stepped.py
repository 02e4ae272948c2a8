"""Runs every workload once for each line of input. os.getppid() marks them off for callgrind."""
import os
import signal
import sys

from workloads import WORKLOADS

# Under Valgrind, an attached probe raises this instead of reaching the kernel.
signal.signal(signal.SIGTRAP, lambda *_: None)

works = [make() for make in WORKLOADS.values()]
print("ready", flush=True)
for _ in sys.stdin:
    for work in works:
        os.getppid()
        work()
    os.getppid()
    print("done", flush=True)
