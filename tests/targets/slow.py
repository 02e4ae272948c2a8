"""Scenes for `calls --slowest`, the longest stretch, and the tasks of `trace`.

Each prints, as JSON, what it has measured of itself.
"""
import asyncio
import contextvars
import gc
import json
import os
import sys
import threading
import time

from steps import say, step, wait

request_id = contextvars.ContextVar("request_id")
now = time.perf_counter_ns
facts = {}


def block(seconds):
    began = now()
    time.sleep(seconds)
    return now() - began


async def handle(name, seconds):
    token = request_id.set(name)
    fact = facts[name] = {"start": time.time_ns(), "tid": threading.get_native_id()}
    began = now()
    await asyncio.sleep(0.01)  # the short await
    fact["short"] = now() - began
    fact["blocked"] = block(0.005)
    before = now()
    for _ in range(3):
        await asyncio.sleep(seconds / 3)  # the long await
    fact["long"] = now() - before
    request_id.reset(token)
    fact["total"] = now() - began


def scene_awaits():
    async def serve(loop):
        for i in (2, 0, 3, 1):
            await handle(f"r-{loop}-{i}", 0.03 * i)

    threads = [threading.Thread(target=asyncio.run, args=[serve(i)]) for i in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def scene_delays():
    import ctypes
    holding = ctypes.PyDLL(None)  # its functions keep the GIL
    go, done = os.pipe(), os.pipe()
    heap = [[] for _ in range(500_000)]

    def hold():
        os.read(go[0], 1)
        holding.write(done[1], b"x", 1)
        holding.usleep(300_000)

    def delayed():
        began = now()
        os.write(go[1], b"x")
        os.read(done[0], 1)
        facts["gil"] = now() - began
        began = now()
        gc.collect()
        facts["gc"] = now() - began
        facts["blocked"] = block(0.05)

    async def bystander():
        await asyncio.sleep(0)

    sys.setswitchinterval(60)
    threading.Thread(target=hold).start()
    suspended = bystander()
    suspended.send(None)
    delayed()
    suspended.close()
    del heap


def scene_labels():
    def given():
        pass

    def sets(value):
        token = request_id.set(value)
        request_id.reset(token)

    def runs_another():
        contextvars.copy_context().run(request_id.set, "another's")

    def unlabelled():
        pass

    class Sly(str):
        def __str__(self):
            os.abort()
        __repr__ = __str__

    unlabelled()
    for i in range(100):
        contextvars.ContextVar(f"other {i}").set(i)
    request_id.set("outer")
    given()
    runs_another()
    for value in ["é" * 200, -2**100, 0, True, [], Sly("sly"), "</script>\x1b[2J"]:
        sets(value)


async def job(name, seconds=0):
    request_id.set(name)
    await asyncio.sleep(seconds)
    leaf()


def leaf():
    pass


async def rows():
    for i in range(2):
        await asyncio.sleep(0.001)
        yield i


async def given_up():
    await asyncio.Event().wait()  # for ever


async def in_tasks(prefix):
    def start(name, coroutine):
        return asyncio.create_task(coroutine, name=prefix + name)

    asyncio.current_task().set_name(prefix + "main")
    await asyncio.gather(*(start(name, job(prefix + name)) for name in "ab"))
    request_id.set(prefix + "cancelled")
    try:
        await asyncio.wait_for(start("cancelled", given_up()), 0.02)
    except asyncio.TimeoutError:
        pass
    request_id.set(prefix + "main")
    async for _ in rows():
        pass
    await asyncio.tasks._PyTask(job(prefix + "python"), name=prefix + "python")
    if sys.version_info >= (3, 11):
        async with asyncio.TaskGroup() as group:
            group.create_task(job(prefix + "grouped"), name=prefix + "grouped")
    if sys.version_info >= (3, 12):
        await asyncio.Task(job(prefix + "eager"), name=prefix + "eager", eager_start=True,
                           loop=asyncio.get_running_loop())


def scene_tasks():
    other = threading.Thread(target=asyncio.run, args=[in_tasks("2")])
    other.start()
    asyncio.run(in_tasks("1"))
    other.join()
    leaf()


def scene_stretches():
    async def never_suspended():
        facts["never_suspended"] = block(0.06)

    async def never_ends():
        block(0.02)
        await asyncio.sleep(0)
        facts["never_ends"] = block(0.12)
        await asyncio.Event().wait()

    async def patient():
        await asyncio.sleep(0.3)

    async def main():
        tasks = [asyncio.create_task(each()) for each in (never_suspended, never_ends, patient)]
        await tasks[2]
        print(json.dumps(facts), flush=True)
        os._exit(0)

    asyncio.run(main())


def scene_greenlets():
    import greenlet
    main = greenlet.getcurrent()

    def inner():
        main.switch()  # the inner switch

    def outer(name):
        request_id.set(name)
        inner()  # the outer switch

    class Named(greenlet.greenlet):
        def run(self):
            outer(self.name)

    plain, named = greenlet.greenlet(outer), Named()
    named.name = "named"
    plain.switch("plain")
    named.switch()
    began = now()
    gc.collect()
    block(0.05)
    facts["away"] = now() - began
    plain.switch()
    named.switch()


def pause(name, seconds):
    request_id.set(name)
    time.sleep(seconds)


def scene_told():
    word = step("ready")
    while word:
        pause(word, int(word) / 1000)
        say("done")
        word = wait()


def scene_forks():
    for ms in (100, 200):
        if not os.fork():
            pause(str(os.getpid()), ms / 1000)
            pause("quick", 0)
            os.kill(os.getpid(), 9)
        os.wait()


globals()["scene_" + sys.argv[1]]()
print(json.dumps(facts))
