"""Makes garbage each time it is told to, and says what gc.get_stats() counted meanwhile."""
import gc
import os
import sys
import threading

from steps import say, step, wait


def litter(cycles):
    for _ in range(cycles):
        cycle = []
        cycle.append(cycle)


def sweep_large_heap():
    heap = [[number] for number in range(300000)]
    gc.collect()
    return heap


def work():
    gc.enable()
    threads = [threading.Thread(target=litter, args=[50000]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    gc.collect(1)
    gc.disable()
    sweep_large_heap()


def counted_work():
    before = gc.get_stats()
    work()
    return str([[new[key] - old[key] for key in ("collections", "collected")]
                for old, new in zip(before, gc.get_stats())]).replace(" ", "")


gc.disable()
if "launched" in sys.argv:
    work()
    say(str([[row["collections"], row["collected"]] for row in gc.get_stats()]).replace(" ", ""))
    os._exit(0)
step("ready")
if "fork" in sys.argv and os.fork():
    os.wait()
    os._exit(0)
say("done", counted_work())
wait()
