"""The targets of bench_trace.py and bench_stock_gc.py."""
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from workloads import WORKLOADS


def empty_collections(depth=10, count=5000):
    """Prints the CPU seconds of a collection that has nothing to do, so many frames deep."""
    if depth > 2:
        return empty_collections(depth - 1)
    began = time.process_time()
    for _ in range(count):
        gc.collect(0)
    print(f"{(time.process_time() - began) / count:.9f}")


def threaded(name):
    """Prints the CPU seconds from one collection to the next, while four threads work."""
    def collections():
        return sum(generation["collections"] for generation in gc.get_stats())

    work = WORKLOADS[name]()
    began, before = time.process_time(), collections()
    with ThreadPoolExecutor(4) as pool:
        for done in [pool.submit(work) for _ in range(8)]:
            done.result()
    print(f"{(time.process_time() - began) / max(collections() - before, 1):.9f}")


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def flood(rate, seconds):
    """Sends `rate` events a second, in bursts of a millisecond or so, and prints the true rate."""
    burst = 2 * (2 * fib(15) - 1)  # the entries and exits of fib(14)
    print("ready", flush=True)
    sys.stdin.readline()
    began, sent = time.perf_counter(), 0
    while sent < int(rate) * int(seconds):
        fib(14)
        sent += burst
        time.sleep(max(0, began + sent / int(rate) - time.perf_counter()))
    print(sent / (time.perf_counter() - began), flush=True)
    sys.stdin.readline()


globals()[sys.argv[1]](*sys.argv[2:])
