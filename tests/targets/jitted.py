"""Scenes for PyPy, whose JIT compiles their loops. Usage: jitted.py SCENE [ARGUMENT...]"""
import gc
import json
import os
import random
import sys
import threading
import time

import pypyjit
from steps import say


def scramble(x):
    x = (x * 31 + 7) % 1000003
    x = (x * 37 + 11) % 999983
    return (x * 41 + 13) % 999979


def step(x):
    return scramble(x) + 1


def loop(count):
    x = 1
    for _ in range(count):
        x = step(x)
    return x


def spin(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        loop(20000)


def seventy():
    return loop(700000)


def thirty():
    return loop(300000)


def split(seconds):
    """Both callers run the same compiled loop, for 70 and 30 percent of its rounds."""
    until = time.thread_time() + float(seconds)
    while time.thread_time() < until:
        seventy()
        thirty()


def short_seventy():
    return loop(700)


def short_thirty():
    return loop(300)


def hot_split(seconds):
    """The same, but the callers are so hot that they are compiled too."""
    until = time.thread_time() + float(seconds)
    while time.thread_time() < until:
        for _ in range(100):
            short_seventy()
            short_thirty()


def under_vmprof(seconds):
    import _vmprof

    with open("own.vmprof", "w+b") as file:
        _vmprof.enable(file.fileno(), 0.001, 0, 0, 0, 0)
        split(seconds)
        _vmprof.disable()


def descend(depth):
    return descend(depth - 1) + 1 if depth else loop(3000)


def recursion(seconds):
    until = time.thread_time() + float(seconds)
    while time.thread_time() < until:
        descend(30)


def branches(seconds):
    """Functions call each other by the bits of a number, so the JIT compiles many bridges. Writes
    each pair of a caller and a callee that there can be."""
    choose, source, calls = random.Random(1), "", [["branches", "drive"]]
    layers = [[f"{letter}{i}" for i in range(3)] for letter in "abc"]
    for callers, callees in zip([["drive"]] + layers, layers + [[]]):
        for name in callers:
            source += f"def {name}(x):\n"
            indent = " " * (8 if name == "drive" else 4)
            source += "    for _ in range(5000):\n" if name == "drive" else ""
            for callee in choose.sample(callees, 2) if callees else ["", ""]:
                source += f"{indent}x = (x * {choose.randrange(31, 999)} + 7) % 1000003\n"
                source += f"{indent}if x & {1 << choose.randrange(8)}: x = {callee}(x + 1)\n"
                calls.append([name, callee])
            source += "    return x\n"
    with open("expected.json", "w") as file:
        json.dump(calls, file)
    scope = {}
    exec(source, scope)
    until, x = time.thread_time() + float(seconds), 1
    while time.thread_time() < until:
        x = scope["drive"](x + 1)


def in_thread():
    spin(0.15)


def in_child():
    spin(0.15)


def family():
    """The child runs code that its parent has compiled, and then code of its own."""
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    if os.fork() == 0:
        in_child()
        make("only_in_child")(10**7)
        os._exit(0)
    os.wait()
    make("only_in_parent")(10**7)


def make(name, body="for _ in range(x): x = x * 31 % 1000003"):
    scope = {}
    exec(compile(f"def {name}(x):\n    {body}\n    return x", f"<{name}>", "exec"), scope)
    return scope.pop(name)


def run_made(number):
    make(f"made_{number}")(2000000)


def churn():
    """Code is made, compiled and freed, and so is its machine code."""
    for number in range(30):
        run_made(number)
        pypyjit.releaseall()
        gc.collect()


def crowd():
    """Code from both ends of a large registry runs just before the process ends."""
    scope = {}
    exec("".join(f"def f{i}(): pass\n" for i in range(10000)), scope)
    oldest = make("oldest")
    exec("".join(f"def g{i}(): pass\n" for i in range(10000)), scope)
    oldest(3000000)
    make("newest_é函数")(3000000)
    os._exit(0)


def call_current(count):
    x = 1
    for _ in range(count):
        x = current(x)  # noqa: F821


def first_half():
    call_current(15000000)


def second_half():
    call_current(15000000)


def invalidation():
    """The loop inlines one function, and is thrown away when another takes its place."""
    body = "x = (x * 31 + 7) % 1000003; x = (x * 37 + 11) % 999983"
    globals()["current"] = make("former", body)
    first_half()
    globals()["current"] = make("latter", body)
    second_half()


def sleeper(asleep):
    asleep.release()
    time.sleep(1000)


def nap(rounds_left):
    os.read(0, 1 // (rounds_left + 1))


def blocked():
    """One thread sleeps in the interpreter. The other blocks in a call that is inlined."""
    asleep = threading.Semaphore(0)
    threading.Thread(target=sleeper, args=[asleep], daemon=True).start()
    asleep.acquire()
    say("ready")
    for rounds_left in range(20000, -1, -1):
        nap(rounds_left)


def busy():
    loop(100000)
    say("ready")
    loop(10**15)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def restless():
    """The depth of the stack changes every few nanoseconds."""
    fib(27)
    say("ready")
    fib(100)


def hop(other):
    while True:
        loop(200000)
        other.switch()


def greenlets(seconds):
    import greenlet

    other, until = greenlet.greenlet(hop), time.thread_time() + float(seconds)
    while time.thread_time() < until:
        other.switch(greenlet.getcurrent())
        thirty()


def compiled():
    """Prints what the JIT has compiled, for a fixed amount of work."""
    traces = []
    pypyjit.set_compile_hook(lambda trace: traces.append(
        [trace.type, trace.greenkey and trace.greenkey[0].co_name, len(trace.operations)]))
    for _ in range(3000):
        short_seventy()
        descend(10)
    pypyjit.set_compile_hook(None)
    print(json.dumps(traces))


globals()[sys.argv[1]](*sys.argv[2:])
