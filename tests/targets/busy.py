"""A steady load with something for each tab of `top`. It ends when its input does."""
import gc
import threading
import time

import work
from steps import step


def burn():
    total = 0
    for number in range(200000):
        total += number
    return total


def nap():
    time.sleep(0.005)


def loop():
    while True:
        burn()
        nap()
        work.rounds(100)
        gc.collect()


for name in "left", "right":
    threading.Thread(target=loop, name=name, daemon=True).start()
step("ready")
