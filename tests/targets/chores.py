"""Small jobs with known results, for a slow machine. It does the one that it is told."""
import gc
import os
import select
import sys
import threading
import time

import work
from steps import step, wait

KEPT = []


class Leaked:
    pass


def rounds():
    work.rounds(1000)


def leak():
    for number in range(300):
        KEPT.append(Leaked())
        if number % 3:
            KEPT.pop()
    KEPT.append(bytes(3_000_000))


def collect():
    for _ in range(7):
        for _ in range(11):
            cycle = []
            cycle.append(cycle)
        del cycle
        gc.collect(1)


def burn(action=lambda: sum(range(10000))):
    """Not by the clock alone: that runs on while a busy host holds the guest still."""
    until, turns = time.thread_time() + 0.4, 0
    while (turns := turns + 1) < 200 or time.thread_time() < until:
        action()


def zeros():
    with open("/dev/zero", "rb", buffering=0) as file:
        burn(lambda: file.read(1 << 20))


def nap():
    time.sleep(0.3)


def poll():
    """Runs Python code, as an injection needs, until the next line."""
    while not select.select([0], [], [], 0.01)[0]:
        pass
    wait()


def contend():
    hog = threading.Thread(target=burn, name="hog")
    hog.start()
    while hog.is_alive():
        time.sleep(0.001)


def stuck(lock):
    lock.acquire()


def block():
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=stuck, args=[lock], name="blocked for good", daemon=True).start()


def fork():
    if not os.fork():
        rounds()
        os._exit(0)
    os.wait()
    rounds()


def killed():
    """Four children end at once, each with counts that it has not sent."""
    reader, writer = os.pipe()
    children = []
    for _ in range(4):
        children.append(os.fork())
        if not children[-1]:
            rounds()
            os.write(writer, b".")
            time.sleep(3600)
        os.read(reader, 1)
    for child in children:
        os.kill(child, 9)
    for child in children:
        os.wait()


gc.collect()
gc.disable()
word = sys.argv[1] if sys.argv[1:] else step("ready")
while word:
    globals()[word]()
    word = step("done")
