"""Threads that pass the GIL on every few microseconds. One kind holds it three times as long."""
import os
import threading

from steps import step

NOWHERE = os.open(os.devnull, os.O_WRONLY)


def light():
    for _ in range(20000):
        sum(range(1500))
        os.write(NOWHERE, b"x")


def heavy():
    for _ in range(20000):
        sum(range(4500))
        os.write(NOWHERE, b"x")


threads = [threading.Thread(target=kind, name=kind.__name__) for kind in (light, heavy) * 2]
step("ready")
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
step("done")
