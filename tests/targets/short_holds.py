"""Threads that let go of the GIL every few microseconds. heavy() holds it three times as long.

Each thread alternates between the two, so that both meet the same contention on any machine.
"""
import os
import threading

from steps import step

NOWHERE = os.open(os.devnull, os.O_WRONLY)


def light():
    sum(range(1500))
    os.write(NOWHERE, b"x")


def heavy():
    sum(range(4500))
    os.write(NOWHERE, b"x")


def alternate():
    for _ in range(10000):
        light()
        heavy()


threads = [threading.Thread(target=alternate) for _ in range(4)]
step("ready")
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
step("done")
