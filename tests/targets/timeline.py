"""Programs for `trace`. Usage: timeline.py SCENARIO [profile | settrace]

With an oracle named, it prints what CPython's own hook sees in the functions called t_*, as JSON:
for each thread, a list of [event, name] or [event, line].
"""
import asyncio
import collections
import difflib
import json
import os
import sys
import threading
import time

from family import fork
from steps import say, step, wait

NAME = "co_qualname" if sys.version_info >= (3, 11) else "co_name"


def t_leaf(number):
    return number + 1


def t_recurse(depth):
    return t_leaf(0) if depth == 0 else t_recurse(depth - 1) + t_leaf(depth)


def t_fail():
    raise KeyError("planted")


def t_pass_on():
    t_fail()


def t_catch():
    try:
        t_pass_on()
    except KeyError:
        return t_leaf(1)


def t_numbers(count):
    for number in range(count):
        try:
            yield t_leaf(number)
        except ValueError:
            yield -1


def t_delegate():
    yield from t_numbers(2)


def t_generators():
    first, second = t_numbers(3), t_numbers(3)
    next(first), next(second), next(first)
    second.throw(ValueError())
    second.close()
    first.close()
    for _ in t_delegate():
        pass


async def t_task(rounds):
    for number in range(rounds):
        await asyncio.sleep(0)
        t_leaf(number)


async def t_gather():
    await asyncio.gather(t_task(2), t_task(3), t_task(1))


def t_builtins():
    total = 0
    for number in sorted([3, 1, 2], key=t_leaf):
        total += len(str(number))
    try:
        divmod(1, 0)
    except ZeroDivisionError:
        total.bit_length()


def t_worker(barrier):
    for _ in range(3):
        barrier.wait()
        t_recurse(2)


def plain():
    t_recurse(3)
    t_catch()
    t_builtins()


def mixed():
    plain()
    t_generators()
    asyncio.run(t_gather())
    barrier = threading.Barrier(3)
    threads = [threading.Thread(target=t_worker, args=[barrier], name=f"worker-{n}")
               for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    list(difflib.ndiff(["one\n", "two\n", "three\n"], ["ore\n", "tree\n", "emu\n"]))


def t_sleep(seconds):
    began = time.monotonic_ns()
    time.sleep(seconds)
    return time.monotonic_ns() - began


async def t_nap():
    await asyncio.sleep(0.25)


def slow():
    for number in range(1000):
        t_leaf(number)
    say(t_sleep(0.25))
    asyncio.run(t_nap())


def t_burn():
    ballast = b"x" * 50_000_000
    began = os.times().user
    while os.times().user - began < 0.1:
        sum(range(10000))
    return ballast


def usage():
    t_sleep(0.1)
    began = time.process_time()
    t_burn()
    say(round(1e6 * (time.process_time() - began)))


def forks():
    t_leaf(0)
    child = os.fork()
    t_recurse(1 if child else 2)
    if child:
        os.waitpid(child, 0)
        say(os.getpid(), child)


def t_round():
    for _ in t_numbers(2):
        t_recurse(2)


def t_flood():
    count = step("ready")
    while count.isdigit():
        for _ in range(int(count)):
            t_round()
        count = step("done")


def flood():
    t_flood()


def suspended(count):
    generators = [t_numbers(1) for _ in range(count)]
    for generator in generators:
        next(generator)
    return generators


def crowd():
    held = suspended(300)  # noqa: F841 (keeps the calls open)
    os._exit(0)


def stragglers():
    """Two children block with events unsent and many calls open, and wake when told."""
    def straggle():
        held = suspended(2000)  # noqa: F841 (keeps the calls open)
        say("blocked")
        os.read(gate, 1)
        say("awake")

    gate, opener = os.pipe()
    step("ready")
    fork(straggle), fork(straggle)
    wait()
    os.write(opener, b"xx")
    wait()


def awkward():
    name = 't_"\\\n\x1b[31m\u009b\u202e\U0001f40d'
    code = t_leaf.__code__.replace(**{NAME: name}, co_filename="\x1b]0;\x07\udcff.py")
    thread = threading.Thread(target=type(t_leaf)(code, {"__name__": name}), args=[1], name=name)
    thread.start()
    thread.join()


def run_with_oracle(scenario, oracle):
    seen = collections.defaultdict(list)

    def hook(frame, event, argument):
        code = frame.f_code
        if not code.co_name.startswith("t_") and code.co_filename != difflib.__file__:
            return None
        what = getattr(code, NAME)
        if event.startswith("c_"):
            what = argument.__name__
        elif event == "line":
            what = frame.f_lineno
        elif event == "exception":
            if argument[0] is StopIteration:  # made up for the hook, when an await ends
                return hook
            what = f"{argument[0].__name__} {frame.f_lineno}"
        seen[threading.current_thread().name].append([event, what])
        return hook

    for module in threading, sys:
        (module.setprofile if oracle == "profile" else module.settrace)(hook)
    scenario()
    json.dump(seen, sys.stdout)


if len(sys.argv) > 2:
    run_with_oracle(globals()[sys.argv[1]], sys.argv[2])
else:
    globals()[sys.argv[1]]()
