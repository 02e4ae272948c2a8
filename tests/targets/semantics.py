"""Awkward programs, one for each argument. Those that time themselves print what they measured."""
import gc
import json
import sys
import time

import work


def address_reuse():
    for number in range(1, 101):
        space = {}
        exec(f"def made{number}(): pass\nclass Made{number}: pass", space)
        for _ in range(number):
            space[f"made{number}"]()
            space[f"Made{number}"]()
        space.clear()
        gc.collect()


NAMES = ["plain", "café", "日本語", "snake🐍", "x" * 299 + "a", "x" * 299 + "b"]
FILES = ["semi;colon", "\"quo'tes\"", "</script>", "new\nline", "\x1b[2Jclear", "byte\udcff"]


def call_as(name, file):
    def function():
        pass
    function.__code__ = function.__code__.replace(co_qualname=name, co_filename=file)
    function()


def names():
    folder = "".join(sys.argv[2:])
    for name in NAMES:
        call_as(name, "names")
        type(name, (), {"__module__": "names"})()
    for file in FILES:
        call_as("in_odd_file", folder + file)


def endless_names():
    for last in "ab":
        call_as("y" * 5000 + last, "names")


def leaf():
    pass


def descend(depth):
    return descend(depth - 1) if depth > 1 else leaf()


def recursion():
    sys.setrecursionlimit(30000)
    for depth in (100, 2000, 20000):
        descend(depth)
    sys.setrecursionlimit(500)
    try:
        descend(1000)
    except RecursionError:
        work.rounds(5)


def hoard(depth):
    return hoard(depth - 1) if depth > 1 else len(bytes(100_000_000))


def deep_allocations():
    sys.setrecursionlimit(30000)
    for depth in (100, 2000, 20000):
        hoard(depth)


def nested(depth, latencies):
    began = time.monotonic_ns()
    time.sleep(0.01)
    if depth > 1:
        nested(depth - 1, latencies)
    latencies.append(time.monotonic_ns() - began)


def sleeps():
    latencies = []
    nested(5, latencies)
    print(json.dumps(latencies))


def pause(seconds):
    began = time.monotonic_ns()
    time.sleep(seconds)
    return time.monotonic_ns() - began


def spread():
    print(json.dumps(sorted(pause(0.001 + number * 0.00005) for number in range(200))))


def inner():
    raise KeyError


def middle():
    inner()


def outer():
    middle()


def bare():
    yield 1
    yield 2


def guarded():
    try:
        yield 1
    except KeyError:
        yield 2
    finally:
        leaf()


def delegating():
    yield from guarded()


def never_started():
    yield


def exits():
    for _ in range(10):
        try:
            outer()
        except KeyError:
            pass
        list(bare())
        for make in (bare, guarded, delegating):
            closed, dropped, thrown = make(), make(), make()
            next(closed), next(dropped), next(thrown)
            closed.close()
            del dropped
            try:
                thrown.throw(KeyError)
                thrown.throw(ValueError)
            except (KeyError, ValueError):
                pass
        never_started().close()
        try:
            never_started().throw(KeyError)
        except KeyError:
            pass


async def nap(seconds):
    import asyncio
    began = time.monotonic_ns()
    await asyncio.sleep(seconds)
    return time.monotonic_ns() - began


def tasks():
    import asyncio

    async def both():
        return await asyncio.gather(nap(0.05), nap(0.1))
    print(json.dumps(asyncio.run(both())))


def greenlets():
    from greenlet import greenlet

    def quick():
        second.switch()

    def slow():
        first.switch()
        time.sleep(0.01)

    def alternate(function, other):
        for _ in range(20):
            function()
        other().switch()

    first = greenlet(lambda: alternate(quick, lambda: second))
    second = greenlet(lambda: alternate(slow, lambda: first))
    first.switch()


def subinterpreters():
    """Each has a GIL of its own, where CPython offers that."""
    import threading
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters

    def run():
        interpreter = interpreters.create()
        failure = interpreters.run_string(
            interpreter, f"import sys; sys.path[:] = {sys.path}; import work; work.rounds(300000)")
        assert failure is None, failure
        interpreters.destroy(interpreter)

    for _ in range(2):
        threads = [threading.Thread(target=run) for _ in range(2)]
        for thread in threads:
            thread.start()
        work.rounds(300000)
        for thread in threads:
            thread.join()


def own_settrace():
    seen = []

    def tracer(frame, event, argument):
        if frame.f_code is work.unit.__code__:
            seen.append(event)
            return tracer
    sys.settrace(tracer)
    work.rounds(1000)
    sys.settrace(None)
    assert seen == (["call"] + ["line"] * 4 + ["return"]) * 1000


def exits_under_settrace():
    def tracer(frame, event, argument):
        return tracer
    sys.settrace(tracer)
    exits()
    sys.settrace(None)


def refuse(frame, event, argument):
    if frame.f_code.co_name in ("leaf", "bare") and event == sys.argv[2]:
        raise KeyError
    return refuse


def failing_settrace():
    for action in [leaf, lambda: next(bare())] * 10:
        sys.settrace(refuse)
        try:
            action()
        except KeyError:
            work.rounds(1)


def stopping():
    try:
        yield
    except KeyError:
        return


def going_on():
    yield from stopping()
    leaf()
    yield


def thrown_through():
    for _ in range(10):
        generator = going_on()
        next(generator)
        generator.throw(KeyError)
        next(generator, None)


def own_monitoring():
    seen = []
    events = sys.monitoring.events
    sys.monitoring.use_tool_id(3, "target")
    for event in (events.PY_START, events.PY_RETURN, events.INSTRUCTION):
        sys.monitoring.register_callback(3, event, lambda code, *_, e=event: seen.append((code, e)))
    work.rounds(500)
    sys.monitoring.set_events(3, events.PY_START | events.PY_RETURN | events.INSTRUCTION)
    work.rounds(500)
    sys.monitoring.set_events(3, 0)
    assert seen.count((work.unit.__code__, events.PY_RETURN)) == 500


def own_cprofile():
    import cProfile
    with cProfile.Profile() as profile:
        work.rounds(1000)
    assert [e.callcount for e in profile.getstats() if e.code is work.unit.__code__] == [1000]


def own_tracemalloc():
    import tracemalloc
    tracemalloc.start()
    work.rounds(1000)
    kept = bytearray(1 << 20)
    assert tracemalloc.get_traced_memory()[0] >= len(kept)
    tracemalloc.stop()


def starved_handler():
    """A `with` this far into a function must allocate an int before its handler can run."""
    import _testcapi
    import threading
    space = {}
    exec("def starved(lock, starve, error):\n" + "    lock = lock\n" * 300
         + "    with lock:\n        starve(0, 3)\n        raise error\n", space)
    for _ in range(10):
        try:
            space["starved"](threading.Lock(), _testcapi.set_nomemory, ValueError())
        except (MemoryError, ValueError):
            _testcapi.remove_mem_hooks()


def many_functions():
    for number in range(3000):
        call_as(f"function{number}", "many")


globals()[sys.argv[1]]()
