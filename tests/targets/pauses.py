"""Garbage collections, and a fight for the GIL."""
import gc
import json
import sys
import threading
import time

from steps import step


def make_cycles(count):
    for _ in range(count):
        cycle = []
        cycle.append(cycle)


def full_collection():
    kept = [[] for _ in range(3_000_000)]
    gc.collect()
    del kept


def collections():
    gc.disable()
    step("ready")
    before = gc.get_stats()
    gc.enable()
    make_cycles(300_000)
    gc.collect(1)
    gc.disable()
    full_collection()
    step("done", json.dumps([{key: new[key] - old[key] for key in ("collections", "collected")}
                             for old, new in zip(before, gc.get_stats())], separators=",:"))


def hog():
    until = time.thread_time() + 1
    while time.thread_time() < until:
        sum(range(1_000_000))


def polite(stop):
    while not stop.wait(0.001):
        sum(range(100))


def contention():
    stop = threading.Event()
    waiter = threading.Thread(target=polite, args=(stop,), name="polite")
    waiter.start()
    step("ready")
    hogger = threading.Thread(target=hog, name="hog")
    hogger.start()
    hogger.join()
    stop.set()
    waiter.join()
    step("done", hogger.native_id, waiter.native_id)


globals()[sys.argv[1]]()
