"""The target of the soak: threads, forks and execs that never stop, and check their own results.

Any failure ends the process. It does work.rounds() when told a number. When told "pulse" it waits
until every activity has made progress, and names the children that stay.
"""
import gc
import os
import random
import subprocess
import sys
import threading
import time
import traceback
import warnings
import weakref

import work
from family import fork
from steps import step


class Node:
    def __init__(self, value, link):
        self.value, self.link = value, link


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def squares(n):
    try:
        for number in range(n):
            yield number * number
    except KeyError:
        yield -1


def fail_below(depth):
    if not depth:
        raise ValueError(depth)
    fail_below(depth - 1)


async def halves(n):
    return n if n < 2 else await halves(n // 2) + await halves(n - n // 2)


def control_flow(n):
    assert fibonacci(n % 12) == round(((1 + 5 ** 0.5) / 2) ** (n % 12) / 5 ** 0.5)
    assert sum(squares(n)) == (n - 1) * n * (2 * n - 1) // 6
    interrupted = squares(n)
    assert next(interrupted) == 0 and interrupted.throw(KeyError) == -1
    try:
        fail_below(n)
    except ValueError as error:
        assert len(list(traceback.walk_tb(error.__traceback__))) == n + 2
    try:
        halves(n).send(None)
    except StopIteration as stop:
        assert stop.value == n


def memory(n):
    head = None
    for number in range(n):
        head = Node((float(number), [number], bytes([number]) * (number * 50)), head)
    last = weakref.ref(head)
    for number in reversed(range(n)):
        assert head.value == (number, [number], bytes([number]) * (number * 50))
        head = head.link
    assert last() is None
    cycle = Node(n, None)
    cycle.link = cycle
    gc.collect(n % 2)


def new_code(n):
    scope = {}
    exec(f"class Made{n}:\n def get(self): return {n}\nresult = Made{n}().get()", scope)
    assert scope["result"] == n


def everything(n):
    control_flow(n), memory(n), new_code(n)


def short_thread(n):
    thread = threading.Thread(target=everything, args=[n])
    thread.start()
    thread.join()


def short_fork(n):
    assert os.waitpid(fork(lambda: everything(n)), 0)[1] == 0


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
        activity(dice.randrange(2, 100))
        progress[activity].set()
        time.sleep(dice.random() * pause)


def die(kind, error, where):
    traceback.print_exception(kind, error, where)
    os._exit(1)


warnings.simplefilter("ignore", DeprecationWarning)  # forking with threads is the point
sys.excepthook = die
threading.excepthook = lambda failure: die(*failure[:3])
residents, residents_lock = [], threading.Lock()
PAUSES = {control_flow: 0.004, memory: 0.004, new_code: 0.01, short_thread: 0.02, short_fork: 0.1,
          program: 0.6, replace_resident: 1}
progress = {activity: threading.Event() for activity in PAUSES}
for arguments in PAUSES.items():
    threading.Thread(target=repeat, args=arguments, daemon=True).start()

order = step("ready")
while order:
    if order == "pulse":
        for event in progress.values():
            event.clear()
        for event in progress.values():
            event.wait()
        gc.collect()
        with residents_lock:
            order = step("done", *residents)
    else:
        work.rounds(int(order))
        order = step("done")
os._exit(0)
