"""Threads and processes to sample. Usage: crowd.py KIND [ARGUMENT...]"""
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time

from spin import spin
from steps import say, step, wait


def early():
    spin(0.15)


def late():
    spin(0.15)


def late_anew():
    """Calls late() from a file with a new name, so that no sampler has seen its stacks."""
    exec(compile("late()", f"round{time.monotonic_ns()}.py", "exec"))


def start(name, target):
    thread = threading.Thread(name=name, target=target)
    thread.start()
    return thread


def threads():
    """The threads stay until the end, so that their names can be read however late."""
    go, leave, done = threading.Event(), threading.Event(), threading.Semaphore(0)
    first = start("made before the attach", lambda: (go.wait(), early(), done.release(),
                                                     leave.wait()))
    vars(first)  # gives it a real __dict__, in which the sampler must find its name
    step("ready")
    go.set()
    done.acquire()
    second = start("später", lambda: (late(), done.release(), leave.wait()))
    done.acquire()
    step("done", first.native_id, second.native_id)
    leave.set()


def fork(work):
    pid = os.fork()
    if not pid:
        work()
        os._exit(0)
    return pid


def forks():
    gate, opener = os.pipe()
    first = fork(lambda: (os.read(gate, 1), early()))
    step("ready")
    os.write(opener, b"x")
    second = fork(late)
    os.wait(), os.wait()
    say("done", first, second)


def methods():
    pids = []
    for method in ("fork", "spawn", "forkserver"):
        worker = multiprocessing.get_context(method).Process(target=late)
        worker.start()
        worker.join()
        pids.append(worker.pid)
    say(",".join(map(str, pids)))


def replace(other, script=__file__):
    early()
    os.execv("/bin/sh", ["sh", "-c", 'exec "$0" "$1" late', other, script])


def brief():
    spin(0.0001)


def short_threads():
    for _ in range(10000):
        start(None, brief).join()
    late()


def named_after_itself():
    scope = {"spin": spin}
    exec(f"def in_{os.getpid()}(): spin(0.002)\nin_{os.getpid()}()", scope)


def short_processes():
    for _ in range(1000):
        os.waitpid(fork(named_after_itself), 0)


def same_pid(*command):
    """Run this in a PID namespace of its own, where 500 is free. A command is told the work."""
    pid = ctypes.c_int(500)
    fields = (0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(pid), 1)
    arguments = (ctypes.c_uint64 * 10)(*fields)
    for work in (early, late):
        if ctypes.PyDLL(None).syscall(435, arguments, ctypes.sizeof(arguments)) == 0:  # clone3
            os.execv(command[0], [*command, work.__name__]) if command else work()
            os._exit(0)
        os.waitpid(500, 0)


def paced():
    """Works once for each word that it is told."""
    word = step("ready", os.getpid())
    while word:
        globals()[word]()
        word = step("done")


def napping():
    time.sleep(0.3)


def waits():
    begun = time.monotonic()
    napping()
    nap = time.monotonic() - begun
    for _ in range(100):
        time.sleep(0.001)
    late()
    say(1000 * nap, 1000 * (time.monotonic() - begun))


def many_naps():
    """Each of the 22,500 naps has a stack of its own."""
    exec("def naps():\n" + " time.sleep(0.0001)\n" * 150 + "naps()\n" * 150, {"time": time})


def stuck(lock):
    lock.acquire()


def deadlock():
    lock = threading.Lock()
    lock.acquire()
    start("stuck for good", lambda: stuck(lock))
    say("ready")
    wait()


def application(environ, start_response):
    late()
    start_response("200 OK", [])
    return [str(os.getpid()).encode()]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
