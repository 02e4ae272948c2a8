"""Threads that wait for the GIL in several ways. It does each job that it is told."""
import json
import os
import sys
import threading
import time

from steps import step

try:
    import ctypes
    HOLDING = ctypes.PyDLL(None)  # its calls keep the GIL
    RELEASING = ctypes.CDLL(None)
except ImportError:  # the build on musl has none
    pass


def together(**jobs):
    threads = [threading.Thread(target=job, name=name) for name, job in jobs.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return threads


def planted(times=5):
    """The victim sleeps 2 ms at a time, and each nap of the hog makes one of those sleeps long."""
    delays, finished, without_cpu = [], [], []
    asleep = threading.Semaphore(0)

    def victim():
        while not finished:
            began = time.monotonic_ns()
            RELEASING.usleep(2000)
            late = time.monotonic_ns() - began - 2_000_000
            if late > 30_000_000:
                delays.append(late)
                asleep.release()
        with open("/proc/thread-self/schedstat") as counts:
            without_cpu.append(int(counts.read().split()[1]))

    def hog():
        time.sleep(0.02)
        for _ in range(times):
            HOLDING.usleep(60_000)
            asleep.acquire()
            time.sleep(0.005)
        finished.append(True)

    threads = together(victim=victim, hog=hog)
    return json.dumps({"victim": threads[0].native_id, "hog": threads[1].native_id,
                       "waits": len(delays), "ns": sum(delays), "delay": without_cpu[0]},
                      separators=",:")


def spin():
    until = time.monotonic() + 0.4
    while time.monotonic() < until:
        sum(range(100))


def write():
    with open(os.devnull, "wb", buffering=0) as sink:
        for _ in range(20_000):
            sink.write(b"x")
            sum(range(100))


def spinners():
    together(**{f"spinner {number}": spin for number in range(3)})


def writers():
    together(**{f"writer {number}": write for number in range(6)})


def other_locks():
    """Sleeps in futex calls, with and without a timeout, while no other thread runs."""
    lock = threading.Lock()
    lock.acquire()
    for _ in range(20):
        lock.acquire(timeout=0.002)


def jammed():
    """Keeps the GIL until it is told to go on, while a thread waits with no timeout to speak of."""
    sys.setswitchinterval(1000)
    reader, writer = os.pipe()
    threading.Thread(target=os.read, args=[reader, 1], name="victim").start()
    HOLDING.write(writer, b".", 1)
    HOLDING.write(1, b"stuck\n", 6)
    HOLDING.read(0, ctypes.create_string_buffer(16), 16)


def forked():
    if not os.fork():
        print("child", os.getpid(), planted(2), flush=True)
        os._exit(0)
    os.wait()


def subinterpreter():
    """Two threads share a GIL of their own, while the main interpreter is idle."""
    import _interpreters
    failure = _interpreters.run_string(_interpreters.create(), """if True:
        import threading, time
        def spin():
            until = time.monotonic() + 0.3
            while time.monotonic() < until:
                pass
        other = threading.Thread(target=spin)
        other.start()
        spin()
        other.join()""")
    assert not failure, failure


def turn_on():
    """Imports an extension that does not say that it can do without the GIL."""
    import warnings
    warnings.simplefilter("ignore")
    sys.path.insert(0, os.getcwd())
    import needs_gil  # noqa: F401
    assert sys._is_gil_enabled()


if sys.argv[1:]:
    print(globals()[sys.argv[1]]())
else:
    word = step("ready")
    while word:
        word = step("done", globals()[word]())
