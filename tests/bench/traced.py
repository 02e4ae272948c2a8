"""The targets of bench_trace.py, bench_under.py and bench_stock_gc.py."""
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from workloads import WORKLOADS, rarely_called, time_steps


def filter_calls():
    """What people write today to log the entries and exits of one function."""
    log, wanted = [], rarely_called.__code__

    def on_event(frame, event, argument):
        if frame.f_code is not wanted:
            return None
        frame.f_trace_lines = False
        log.append((event, time.perf_counter_ns()))
        return on_event

    sys.settrace(on_event)


def selected(name, peer=None):
    """A stepped workload with one selected call for each millisecond of work."""
    work = WORKLOADS[name]()
    began = time.process_time()
    work()
    calls = int((time.process_time() - began) * 1000)
    if peer:
        filter_calls()
    time_steps(lambda: ([rarely_called() for _ in range(calls)], work()))


def buried(name, depth):
    """A stepped workload, under so many more frames."""
    if int(depth):
        return buried(name, int(depth) - 1)
    time_steps(WORKLOADS[name]())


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
