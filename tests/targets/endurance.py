"""The target of the soak: threads, forks and execs that never stop, and check their own results.

Any failure ends the process. It does work.rounds() when told a number. When told "pulse" it waits
until every activity has made progress, and names the children that stay. From "rest" until "resume"
no activity runs, and malloc() has given back what is free.
"""
import ctypes
import gc
import os
import random
import subprocess
import sys
import threading
import time
import traceback
import warnings

import work
from activities import control_flow, everything, memory, new_code, short_fork, short_thread
from family import fork
from steps import step


def program(n):
    command = [sys.executable, "-S", "-c", f"print(sum(range({n})))"]
    assert int(subprocess.check_output(command)) == n * (n - 1) // 2


def stay(parent):
    while os.getppid() == parent:
        everything(20)
        time.sleep(0.02)


def replace_resident(n):
    """Children that were forked at some odd moment of an attach, and live on through others."""
    with residents_lock:
        parent = os.getpid()
        residents.append(fork(lambda: stay(parent)))
        if len(residents) > 2:
            oldest = residents.pop(0)
            os.kill(oldest, 9)
            assert os.waitpid(oldest, 0)[1] == 9


def repeat(activity, pause):
    dice = random.Random(f"{sys.argv[1]} {activity.__name__}")
    while True:
        with turns[activity]:
            activity(dice.randrange(2, 100))
        progress[activity].set()
        time.sleep(dice.random() * pause)


def die(kind, error, where):
    traceback.print_exception(kind, error, where)
    os._exit(1)


warnings.simplefilter("ignore", DeprecationWarning)  # forking with threads is the point
sys.excepthook = die
threading.excepthook = lambda failure: die(*failure[:3])
malloc_trim = ctypes.CDLL(None).malloc_trim
residents, residents_lock = [], threading.Lock()
PAUSES = {control_flow: 0.004, memory: 0.004, new_code: 0.01, short_thread: 0.02, short_fork: 0.1,
          program: 0.6, replace_resident: 1}
progress = {activity: threading.Event() for activity in PAUSES}
turns = {activity: threading.Lock() for activity in PAUSES}
for arguments in PAUSES.items():
    threading.Thread(target=repeat, args=arguments, daemon=True).start()

order = step("ready")
while order:
    if order == "pulse":
        for event in progress.values():
            event.clear()
        for event in progress.values():
            event.wait()
        with residents_lock:
            order = step("done", *residents)
    elif order == "rest":
        for turn in turns.values():
            turn.acquire()
        gc.collect()
        malloc_trim(0)
        order = step("done")
    elif order == "resume":
        for turn in turns.values():
            turn.release()
        order = step("done")
    else:
        work.rounds(int(order))
        order = step("done")
os._exit(0)
