"""Threads, tasks and greenlets that stand still, for `dump`.

Each scene writes expected.json, with what the interpreter itself says of them, and then says
"ready". Usage: awaiting.py SCENE [ARGUMENT]
"""
import asyncio
import contextvars
import ctypes
import json
import os
import sys
import threading
import time
import traceback
import types

request_id = contextvars.ContextVar("request_id")
KEPT = []  # asyncio holds its tasks only weakly
WAITS = []  # [waiter, awaited], by name


def place(frame):
    code = frame.f_code
    return [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]


def stack_of(frame):
    return [place(each) for each, _ in traceback.walk_stack(frame)][::-1]


def chain_of(awaitable):
    """Only the collector can see through the wrappers of an async generator."""
    import gc
    if type(awaitable).__name__ in ("async_generator_asend", "coroutine_wrapper"):
        return chain_of(gc.get_referents(awaitable)[0])
    for frame, further in ("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), (
            "ag_frame", "ag_await"):
        if hasattr(awaitable, frame):
            return [place(getattr(awaitable, frame))] + chain_of(getattr(awaitable, further))
    return []


def describe_tasks(loops):
    found = {}
    for loop, tid in loops:
        for task in asyncio.all_tasks(loop) | {t for t in KEPT if t.get_loop() is loop}:
            chain = chain_of(task.get_coro())
            assert chain[0] == place(task.get_stack()[-1])
            found[task.get_name()] = {"tid": tid, "frames": chain}
    return found


def finish(**expected):
    with open("expected.json", "w") as file:
        json.dump(expected, file)
    print("ready", flush=True)
    sys.stdin.readline()
    os._exit(0)


def until_asleep(*threads):
    """Twice, since a thread that waits for the GIL sleeps too, but is then woken."""
    for thread in threads * 2:
        while True:
            time.sleep(0.01)
            with open(f"/proc/self/task/{thread.native_id}/stat") as stat:
                if stat.read().rpartition(")")[2].split()[0] == "S":
                    break


def start(function, name, *arguments):
    thread = threading.Thread(target=function, name=name, args=arguments, daemon=True)
    thread.start()
    return thread


# Tasks

def spawn(name, coroutine, awaited=True, kind=asyncio.Task, **options):
    task = kind(coroutine, name=name, loop=asyncio.get_running_loop(), **options)
    KEPT.append(task)
    if awaited:
        WAITS.append([asyncio.current_task().get_name(), name])
    return task


async def forever(label=None):
    if label is not None:
        request_id.set(label)
    await asyncio.get_running_loop().create_future()


async def rows():
    yield 1
    await forever()


async def iterate():
    async for _ in rows():
        pass


class Awaitable:
    def __await__(self):
        return (yield from legacy())


@types.coroutine
def legacy():
    yield from Wrapped()


class Wrapped:
    def __iter__(self):
        return forever().__await__()


def numbers(future):
    future._asyncio_future_blocking = True
    yield future


@types.coroutine
def plain_yield():
    """The generator of the `for` is on the stack, and is not awaited."""
    for future in numbers(asyncio.get_running_loop().create_future()):
        yield future


async def through(make):
    await make()


async def group():
    async with asyncio.TaskGroup() as tasks:
        for name in "member-1", "member-2":
            tasks.create_task(forever(), name=name)
            WAITS.append(["group", name])


async def cleaning_up():
    try:
        await forever()
    finally:
        await asyncio.sleep(3600)


async def cycle(other):
    await asyncio.sleep(0)
    WAITS.append([asyncio.current_task().get_name(), other])
    await next(task for task in KEPT if task.get_name() == other)


async def everything():
    def top(name, coroutine, **options):
        return spawn(name, coroutine, awaited=False, **options)

    top("direct", through(lambda: spawn("callee", forever("r-1"))))
    top("gather", through(lambda: asyncio.gather(
        spawn("part-1", forever(-2 ** 100)), asyncio.gather(spawn("part-2", forever([]))))))
    top("wait", through(lambda: asyncio.wait([spawn("waited", forever("é" * 200))])))
    top("wait_for", through(lambda: asyncio.wait_for(spawn("timed", forever(0)), 3600)))
    top("shield", through(lambda: asyncio.shield(spawn("shielded", asyncio.sleep(3600)))))
    top("iterate", iterate())
    top("awaitable", through(Awaitable))
    top("plain", through(plain_yield))
    top("hen", cycle("egg"))
    top("egg", cycle("hen"))
    top("python", python_task(), kind=asyncio.tasks._PyTask)
    if sys.version_info >= (3, 11):
        top("group", group())
    if sys.version_info >= (3, 12):
        top("eager", forever("eager"), eager_start=True)
    cancelled = top("cancelled", cleaning_up())
    done = asyncio.ensure_future(asyncio.sleep(0))
    await done
    cancelled.cancel()
    for _ in range(10):
        await asyncio.sleep(0)
    return done


async def python_task():
    request_id.set("in Python")
    WAITS.append(["python", "under python"])
    await spawn("under python", forever(), awaited=False, kind=asyncio.tasks._PyTask)


async def elsewhere():
    spawn("elsewhere", forever(), awaited=False)


def new_loop(name):
    if name == "uvloop":
        import uvloop
        return uvloop.new_event_loop()
    return asyncio.new_event_loop()


def deadlock(mine, theirs, both_hold):
    request_id.set(threading.current_thread().name.upper())
    with mine:
        both_hold.wait()
        theirs.acquire()


def scene_tasks(kind=""):
    loops = [new_loop(kind), new_loop(kind)]
    threads = [start(loop.run_forever, f"loop-{i}") for i, loop in enumerate(loops)]
    results = [asyncio.run_coroutine_threadsafe(make(), loop).result()
               for make, loop in zip((everything, elsewhere), loops)]
    a, b, barrier = threading.Lock(), threading.Lock(), threading.Barrier(2)
    threads += [start(deadlock, "left", a, b, barrier), start(deadlock, "right", b, a, barrier)]
    until_asleep(*threads)
    assert results[0].done()
    frames = sys._current_frames()
    finish(tasks=describe_tasks(zip(loops, (thread.native_id for thread in threads))),
           waits=sorted(WAITS),
           threads={each.name: {"tid": each.native_id, "frames": stack_of(frames[each.ident])}
                    for each in threads})


def scene_blocked(kind=""):
    """A task blocks its loop, with the GIL, while others could go on."""
    def block():
        time.sleep(0.05)
        wanting.release()
        libc = ctypes.PyDLL(None)  # it keeps the GIL
        libc.write(1, b"ready\n", 6)
        libc.pause()

    def want_gil():
        wanting.acquire()
        while True:
            time.sleep(0.001)

    async def main():
        future = asyncio.get_running_loop().create_future()
        spawn("woken", through(lambda: future), awaited=False)
        spawn("overslept", asyncio.sleep(0.04), awaited=False)
        spawn("asleep", asyncio.sleep(3600), awaited=False)
        await asyncio.sleep(0)
        asyncio.current_task().set_name("blocker")
        spawn("new", forever(), awaited=False)
        future.set_result(None)
        block()

    wanting = threading.Semaphore(0)
    start(want_gil, "wanting")
    new_loop(kind).run_until_complete(main())


def scene_many(count):
    async def main():
        tasks = [asyncio.ensure_future(through(iterate)) for _ in range(int(count))]
        asyncio.get_running_loop().call_soon(lambda: print("ready", flush=True))
        await asyncio.gather(*tasks)

    asyncio.run(main())


def scene_names():
    """Text that a terminal or a browser would act on."""
    async def main():
        label = "</script>\n\x1b]0;x\x07\udcff"
        spawn("<img src=x onerror=alert(1)>\x1b[2J", forever(label), awaited=False)
        await asyncio.sleep(0)
        finish()

    asyncio.run(main())


def scene_alternating():
    """Calls that take less time than one read does. Only a1;a2;a3 and b1;b2;b3 are real."""
    def a1(): a2()  # noqa: E704
    def a2(): a3()  # noqa: E704
    def a3(): sum(range(20))  # noqa: E704
    def b1(): b2()  # noqa: E704
    def b2(): b3()  # noqa: E704
    def b3(): sum(range(20))  # noqa: E704

    print("ready", flush=True)
    while True:
        a1()
        b1()


def scene_hectic():
    """Tasks that begin, step and end as fast as they can. Only a1;a2;a3 and b1;b2;b3 are real."""
    async def a1(): await a2()  # noqa: E704
    async def a2(): await a3()  # noqa: E704
    async def a3(): await asyncio.sleep(0)  # noqa: E704
    async def b1(): await b2()  # noqa: E704
    async def b2(): await b3()  # noqa: E704
    async def b3(): await asyncio.sleep(0)  # noqa: E704

    async def alternate():
        while True:
            await a1()
            await b1()

    async def main():
        spawn("steady", forever(), awaited=False)
        spawn("alternate", alternate(), awaited=False)
        print("ready", flush=True)
        while True:
            await asyncio.gather(a1(), b1())

    asyncio.run(main())


def scene_greenlets():
    import greenlet

    def inner(label):
        request_id.set(label)
        # To ask for gr_frame afterwards would make greenlet rewrite the chain.
        greenlet.getcurrent().parent.switch(stack_of(sys._getframe()))

    def outer(label):
        list(map(inner, [label]))  # through C, so that part of the chain is on the C stack

    def begin(name):
        made = greenlet.greenlet(outer)
        made.name = name
        expected[name] = {"tid": threading.get_native_id(), "frames": made.switch(name.upper())}
        return made

    def in_thread():
        KEPT.append(begin("other"))
        begun.release()
        time.sleep(3600)

    expected, begun = {}, threading.Semaphore(0)
    KEPT.extend([begin("first"), begin("ended"), greenlet.greenlet(outer)])
    KEPT[1].switch()
    del expected["ended"]
    start(in_thread, "second")
    begun.acquire()
    import gc
    gc.freeze()
    KEPT.append(begin("young"))
    running = greenlet.greenlet(finish)
    running.name = "current"
    running.switch(greenlets=expected)


def scene_gevent(by):
    """A greenlet blocks its hub. The name of each other begins with the state that it is in. The
    blocker is the first of three to be woken `by` one "event", or each by its "socket"."""
    import gevent
    from gevent import event, lock, queue, socket

    def begin(name, function, *arguments):
        KEPT.append(gevent.spawn(function, *arguments))
        KEPT[-1].name = name
        return KEPT[-1]

    def contend(wait):
        """Whichever of these is resumed first blocks the hub."""
        wait()
        gevent.getcurrent().name = "running"
        for wake in wakes:
            wake()
        begin("ready: new", print)
        time.sleep(0.01)
        print("ready", flush=True)
        sys.stdin.read()

    def oversleep():
        starting.wait()
        gevent.sleep(0.005)

    def spin():
        while True:
            gevent.sleep(0)

    def read_together():
        starting.wait()
        for ours, theirs in pairs:
            theirs.send(b"x")

    starting, happened, result = event.Event(), event.Event(), event.AsyncResult()
    semaphore, channel, held = lock.Semaphore(0), queue.Channel(), lock.BoundedSemaphore()
    empty, full, meeting = queue.Queue(), queue.Queue(1), queue.Channel()
    pairs = [socket.socketpair() for _ in range(3)]
    full.put(0)
    held.acquire()
    for name, wait in dict(semaphore=semaphore.acquire, lock=held.acquire, getter=empty.get,
                           putter=lambda: full.put(1)).items():
        begin(f"ready: {name}", wait)
        begin(f"awaiting: second {name}", wait)
    for name, wait in dict(event=happened.wait, result=result.get, sleep_0=spin).items():
        begin(f"ready: {name}", wait)
    for name, wait in dict(event=event.Event().wait, channel=channel.get,
                           sleep=lambda: gevent.sleep(3600)).items():
        begin(f"awaiting: {name}", wait)
    doomed, unborn = begin("ready: killed", gevent.sleep, 3600), gevent.Greenlet(print)
    begin("ready: join", unborn.join)
    begin("ready: joinall", gevent.joinall, [unborn])
    begin("awaiting: join", doomed.join)
    quiet = socket.socketpair()
    begin("awaiting: socket", quiet[0].recv, 1)
    wakes = [happened.set, result.set, semaphore.release, held.release, full.get,
             lambda: empty.put(0), lambda: doomed.kill(block=False),
             lambda: unborn.throw(gevent.GreenletExit)]
    if by == "event":
        begin("ready: overslept", oversleep)
        begin("ready: channel's getter", meeting.get)
        begin("ready: channel's putter", lambda: (starting.wait(), meeting.put(0)))
    else:
        begin("ended", read_together)
    for ours, _ in pairs:
        begin(f"ready: {by}", contend, starting.wait if by == "event" else lambda s=ours: s.recv(1))
    gevent.sleep(0)
    starting.set()
    event.Event().wait()


if __name__ == "__main__":
    globals()[f"scene_{sys.argv[1]}"](*sys.argv[2:])
