"""Tasks and greenlets whose time divides in a known way, for `profile --tasks`.

Usage: shares.py SCENE [ARGUMENT]. A scene writes what it measured to expected.json.
"""
import asyncio
import collections
import gc
import json
import sys
import time

SECONDS = 3
SPENT = collections.Counter()


def report():
    with open("expected.json", "w") as file:
        json.dump({name: 100 * spent / sum(SPENT.values()) for name, spent in SPENT.items()}, file)


def block(seconds):
    time.sleep(seconds)


async def nap():
    await asyncio.sleep(0.12)


async def turn():
    await asyncio.sleep(0)


def scene_states(loop_kind=""):
    """One task awaits, runs, and is ready while a callback holds the loop, in turn."""
    async def worker():
        end = time.monotonic() + SECONDS
        while (start := time.monotonic()) < end:
            await nap()
            awoken = time.monotonic()
            block(0.06)
            unblocked = time.monotonic()
            asyncio.get_running_loop().call_soon(block, 0.02)
            await turn()
            SPENT.update(nap=awoken - start, block=unblocked - awoken,
                         turn=time.monotonic() - unblocked)

    loop = __import__(loop_kind or "asyncio").new_event_loop()
    loop.run_until_complete(worker())
    report()


def scene_crowd(count):
    """So many tasks that they must be sampled: 60%, 30% and 10% of three kinds, which alternate.
    One more runs all the time."""
    async def sixty(): await asyncio.Event().wait()  # noqa: E704
    async def thirty(): await asyncio.Event().wait()  # noqa: E704
    async def ten(): await asyncio.Event().wait()  # noqa: E704

    async def hog():
        kinds = [sixty] * 6 + [thirty] * 3 + [ten]
        tasks = [asyncio.ensure_future(kinds[i % 10]()) for i in range(int(count))]
        await turn()
        print("ready", flush=True)
        while tasks:
            pass

    asyncio.run(hog())


def scene_greenlet_crowd():
    """So many greenlets that they must be sampled, and one that runs all the time."""
    from greenlet import greenlet

    def hog():
        print("ready", flush=True)
        while crowd:
            pass

    crowd = [greenlet(lambda: greenlet.getcurrent().parent.switch()) for _ in range(5000)]
    for each in crowd:
        each.switch()
    greenlet(hog).switch()


def scene_greenlets():
    """Greenlets that come and go, among many other objects."""
    import gevent.event

    def timed(name, function, seconds):
        start = time.monotonic()
        function(seconds)
        SPENT[name] += time.monotonic() - start

    def long_nap(seconds): gevent.sleep(seconds)  # noqa: E704
    def short_nap(seconds): gevent.sleep(seconds)  # noqa: E704

    def held_up(seconds):
        happened = gevent.event.Event()
        gevent.spawn(lambda: (happened.set(), block(seconds)))
        happened.wait()

    def request():
        timed("long_nap", long_nap, 0.12)
        timed("block", block, 0.09)
        timed("held_up", held_up, 0.06)
        timed("short_nap", short_nap, 0.03)

    kept = [[] for _ in range(100_000)]
    gc.collect()
    gc.set_threshold(100, 2)
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.monotonic() + 2 * SECONDS  # a large heap leaves time for few ticks
    while time.monotonic() < end:
        running = gevent.spawn(request)
        kept += [[] for _ in range(300)]  # so that the collector ages the greenlet
        running.join()
    report()


if __name__ == "__main__":
    globals()[f"scene_{sys.argv[1]}"](*sys.argv[2:])
