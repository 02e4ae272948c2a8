"""Processes and threads, one case for each argument. All work is work.rounds()."""
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

import work
from steps import say, step, wait

ROUNDS = f"import sys; sys.path.insert(0, {os.path.dirname(__file__)!r}); import work; work.rounds"


def fork(action):
    pid = os.fork()
    if not pid:
        action()
        os._exit(0)
    return pid


def forks():
    gate, opener = os.pipe()
    before = fork(lambda: (os.read(gate, 1), work.rounds(1000)))
    step("ready")
    work.rounds(500)  # the next child inherits these counts unsent, and must drop them
    after = fork(lambda: work.rounds(2000))
    os.write(opener, b"x")
    os.waitpid(before, 0), os.waitpid(after, 0)
    step("done", before, after)


def pool(method):
    step("ready")
    context = multiprocessing.get_context(method)
    workers = [context.Process(target=work.rounds, args=(n,)) for n in (1000, 2000, 3000)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    say("done", *(worker.pid for worker in workers))


def threads():
    go = threading.Event()

    def early():
        go.wait()
        work.rounds(50000)

    def conductor():
        step("ready")
        late = [threading.Thread(target=work.rounds, args=(50000,)) for _ in range(3)]
        go.set()
        for thread in late:
            thread.start()
        for thread in before + late:
            thread.join()
        say("done")

    before = [threading.Thread(target=early) for _ in range(3)]
    for thread in [*before, threading.Thread(target=conductor)]:
        thread.start()
    signal.pause()


def execs(other):
    work.rounds(100)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$0" -c "$1"', other, f"{ROUNDS}(200)"])


def failed_exec():
    work.rounds(100)
    try:
        os.execv("/no/such/program", ["missing"])
    except OSError:
        work.rounds(200)


def subprocesses():
    step("ready")
    subprocess.run(["/bin/true"], check=True)
    subprocess.run(["/bin/true"], preexec_fn=lambda: work.rounds(10), check=True)
    subprocess.run([sys.executable, "-c", f"{ROUNDS}(200)"], env={}, check=True)
    work.rounds(3000)


def orphan():
    gate, opener = os.pipe()
    fork(lambda: (os.close(opener), os.read(gate, 1), work.rounds(700)))


def ends(how):
    work.rounds(1234)
    if how == "os_exit":
        os._exit(3)
    raise KeyboardInterrupt if how == "interrupt" else RuntimeError


def short_threads():
    for _ in range(10000):
        thread = threading.Thread(target=work.rounds, args=(3,))
        thread.start()
        thread.join()


def short_processes():
    for _ in range(1000):
        os.waitpid(fork(lambda: work.rounds(3)), 0)


def churn():
    """Workers that work, block and end at odd moments, to race with the loader's reads."""
    def worker(seed):
        dice = random.Random(seed)
        for _ in range(10):
            work.rounds(1000)
            time.sleep(dice.random() ** 4 / 20)

    for seed in range(0, 60, 4):
        for pid in [fork(lambda: worker(seed + number)) for number in range(4)]:
            os.waitpid(pid, 0)


def reused_pid():
    """Needs a PID namespace of its own, in which to choose PIDs."""
    assert os.getppid() == 1
    for count in (10, 20):
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write("499")
        os.waitpid(fork(lambda: work.rounds(count)), 0)


def with_child():
    """Parent and child each do the rounds that they are told."""
    orders, to_child = os.pipe()
    from_child, replies = os.pipe()

    def obey():
        os.close(to_child)
        while count := os.read(orders, 32):
            work.rounds(int(count))
            os.write(replies, b"x")

    step("ready")
    say("forked", fork(obey))
    while count := wait():
        os.write(to_child, count.encode())
        work.rounds(int(count))
        os.read(from_child, 1)
        say("done")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
