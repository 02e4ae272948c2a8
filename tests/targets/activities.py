"""Pieces of work that check their own results, and between them reach most hooks of the probes."""
import gc
import os
import threading
import traceback
import weakref

from family import fork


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
