"""Work inside and outside the functions named chosen_*, in every way that a stack can change."""
import gc
import sys

from steps import say, step

IS_CPYTHON = sys.implementation.name == "cpython"
KEPT = []
COUNTS = [0, 0]


class Inside:
    pass


class Outside:
    pass


class Renamed:
    pass


def inside():
    """One object, one request of the size class 16384, and one collection."""
    KEPT.append((Inside(), bytes(10000)))
    Inside()
    COUNTS[0] += 1
    gc.collect()


def outside():
    KEPT.append((Outside(), bytes(20000)))
    COUNTS[1] += 1
    gc.collect()


def descend(depth, action):
    return descend(depth - 1, action) if depth else action()


def chosen_call(action, *arguments):
    action(*arguments)


def chosen_recursion(depth):
    if depth:
        chosen_recursion(depth - 1)
    inside()


def chosen_generator():
    try:
        while True:
            inside()
            yield
    finally:
        inside()


def shared_generator():
    while True:
        outside()
        yield
        inside()
        yield


class Pause:
    def __await__(self):
        yield

    __iter__ = __await__


async def awaited():
    try:
        await Pause()
        inside()
        await Pause()
    except KeyError:
        inside()
        await Pause()


async def chosen_coroutine():
    await awaited()


def fail():
    inside()
    raise KeyError


def suspensions():
    generator, coroutine, shared = chosen_generator(), chosen_coroutine(), shared_generator()
    for _ in range(2):
        next(generator)
        coroutine.send(None)
        next(shared)
        chosen_call(next, shared)
    if IS_CPYTHON:  # MicroPython throws straight into the innermost
        coroutine.throw(KeyError())
    outside()
    generator.close()
    try:
        chosen_call(descend, 3, fail)
    except KeyError:
        outside()


def reused_code():
    """Chosen code and other code take turns at the same addresses."""
    for number in range(6):
        name, action = [("chosen_made", inside), ("made", outside)][number % 2]
        space = {"action": action}
        exec("def %s(): action()\n%s()" % (name, name), space)
        space.clear()


def in_thread(action, *arguments):
    import _thread
    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(lambda: (action(*arguments), done.release()), ())
    done.acquire()


def greenlets():
    from greenlet import getcurrent, greenlet
    main = getcurrent()

    def take_turns(action):
        while True:
            action()
            main.switch()

    first, second = greenlet(chosen_call), greenlet(take_turns)
    first.switch(take_turns, inside)
    second.switch(outside)
    outside()
    first.switch()
    chosen_call(second.switch)
    KEPT.append((first, second))


def chosen_early():
    step("ready")
    inside()


def everything():
    chosen_early()
    outside()
    chosen_recursion(3)
    suspensions()
    reused_code()
    chosen_call(in_thread, outside)
    in_thread(chosen_call, inside)
    chosen_call(descend, 1500 if IS_CPYTHON else 40, inside)
    descend(40, outside)
    if IS_CPYTHON:  # a change of class moves no object into the count, or out of it
        KEPT[0][0].__class__ = Renamed
        chosen_call(setattr, KEPT[1][0], "__class__", Renamed)


def switching():
    import greenlet  # noqa: F401
    chosen_early()
    greenlets()


gc.disable()
if IS_CPYTHON:
    sys.setrecursionlimit(2000)
globals()[sys.argv[1]]()
say("done", *COUNTS)
step("idle")
