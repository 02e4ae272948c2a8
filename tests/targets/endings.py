"""Programs that end without a chance to send what they hold. The first argument names one."""
import ctypes
import mmap
import multiprocessing
import os
import signal
import sys
import threading

import work
from steps import say


def by_signal(name):
    work.rounds(1234)
    if name != "SIGKILL":
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    os.kill(os.getpid(), getattr(signal, name))


def c_exit():
    end = ctypes.CDLL(None)._exit
    work.rounds(1234)
    end(0)


def c_exec():
    execl = ctypes.CDLL(None).execl
    work.rounds(1234)
    execl(b"/bin/true", b"true", None)


def among_threads():
    never = threading.Event()
    for _ in range(8):
        threading.Thread(target=never.wait).start()
    last = threading.Thread(target=by_signal, args=["SIGKILL"])
    last.start()
    last.join()


def pools():
    for _ in range(12):
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(work.unit, range(10000))


def at_random():
    """Kills children at moments of all kinds, flushes included, and says how far each got."""
    progress = memoryview(mmap.mmap(-1, 8)).cast("Q")
    for number in range(24):
        progress[0] = 0
        child = os.fork()
        while not child:
            work.unit(0)
            progress[0] += 1
            os.getppid() if progress[0] % 2 else os.stat("/")  # the latter lets go of the GIL
        # Every 250 ms it is due for a flush. Being stopped makes it due at once.
        while progress[0] < 100:
            pass
        if number % 2:
            os.kill(child, signal.SIGSTOP)
            signal.sigtimedwait([], 0.26)
            os.kill(child, signal.SIGCONT)
        signal.sigtimedwait([], number * 20e-6)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        say(f'{{"pid": {child}, "rounds": {progress[0]}}}')


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
