"""Keeps 1 MiB and drops 4 MiB, again and again up to a limit, until its input ends."""
import threading
import time

from steps import step

kept = []


def keep():
    kept.append(bytearray(1 << 20))


def drop():
    bytearray(4 << 20)


def loop():
    while True:
        keep()
        drop()
        del kept[:-50]
        time.sleep(0.02)


threading.Thread(target=loop, daemon=True).start()
step("ready")
