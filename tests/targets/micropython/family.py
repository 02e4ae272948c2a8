"""MicroPython's threads, which run with no GIL. One case for each argument."""
import _thread
import gc
import sys
import time

import work
from steps import say, step


def start(function, *arguments):
    """Returns a lock that is released when the function has returned."""
    def run():
        function(*arguments)
        running.release()

    running = _thread.allocate_lock()
    running.acquire()
    _thread.start_new_thread(run, ())
    return running


def join(*threads):
    for running in threads:
        running.acquire()


def threads():
    gate = _thread.allocate_lock()
    gate.acquire()

    def early():
        with gate:
            pass
        work.rounds(50000)

    def conductor():
        step("ready")
        gate.release()
        join(*before + [start(work.rounds, 50000) for _ in range(3)])
        say("done")

    before = [start(early) for _ in range(3)]
    start(conductor)
    time.sleep(1000)


def ends(how):
    work.rounds(1234)
    if how == "os_exit":
        sys.exit(3)  # the nearest that it has
    raise KeyboardInterrupt if how == "interrupt" else RuntimeError


def short_threads():
    for _ in range(10000):
        join(start(work.rounds, 3))


def spinners():
    """Threads that never block or call while a tracer comes and goes."""
    def spin(seat):
        while True:
            while not orders[seat]:
                pass
            work.rounds(orders[seat])
            orders[seat] = 0

    orders = [0, 0]
    start(spin, 0), start(spin, 1)
    word = "ready"
    while True:
        orders[0] = orders[1] = int(step(word) or sys.exit())
        while any(orders):
            time.sleep_ms(1)
        word = "done"


def unjoined():
    """The process ends under a thread that has done its work and runs on."""
    def busy():
        work.rounds(1234)
        worked.append(True)
        while True:
            pass

    worked = []
    start(busy)
    while not worked:
        time.sleep_ms(1)


def freed_elsewhere(idle):
    """One thread makes and frees code and types, and another uses them."""
    def use():
        for number in range(1, 101):
            while len(made) < 2:
                if idle == "sleeping":
                    time.sleep_ms(1)
            for _ in range(number):
                made[0](), made[1]()
            made.clear()

    made = []
    user = start(use)
    for number in range(1, 101):
        space = {}
        exec(f"def made{number}(): pass\nclass Made{number}: pass", space)
        made.extend((space[f"made{number}"], space[f"Made{number}"]))
        while made:
            time.sleep_ms(1)
        space.clear()
        gc.collect()
    join(user)


def passed():
    yield
    yield


def shared_generators():
    generators = [passed() for _ in range(100)]
    for generator in generators:
        next(generator)
    join(start(lambda: [list(generator) for generator in generators]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
