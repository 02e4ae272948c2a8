"""The target of bench_profile.py: a loop 30 frames deep. Usage: sampled.py IDLE_THREADS

For each line that it reads, it works for that many seconds and prints its slow-down: the time that
passed over the time that it had the CPU. It finds the gaps by reading the clock without pause,
which, unlike timing a fixed amount of work, holds when the speed of a shared machine wanders.
"""
import statistics
import sys
import threading
import time

DEPTH = 30
GAP = 1e-6  # a turn of the loop takes a tenth of this
LAP = 0.02  # the median of the laps ignores those in which a neighbour ran


def lap():
    clock, lost = time.perf_counter, 0
    began = before = clock()
    while before < began + LAP:
        now = clock()
        if now - before > GAP:
            lost += now - before
        before = now
    return (before - began) / (before - began - lost)


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        until, laps = time.monotonic() + float(line), []
        while time.monotonic() < until:
            laps.append(lap())
        print(statistics.median(laps), flush=True)


def nest(innermost):
    """Distinct functions, since recursion is cheaper to sample."""
    for level in range(DEPTH - 3):
        scope = {"inner": innermost}
        exec(compile(f"def level_{level}(): inner()", f"level_{level}.py", "exec"), scope)
        innermost = scope[f"level_{level}"]
    return innermost


for _ in range(int(sys.argv[1])):
    threading.Thread(target=nest(threading.Event().wait), daemon=True).start()
nest(serve)()
