"""Python and machine code in one stack. Usage: mixed.py KIND"""
import atexit
import ctypes
import mmap
import os
import signal
import sys
import time

from spin import spin
from steps import step


def repeat(work, seconds=0.2):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        work()


def sandwich():
    library = ctypes.CDLL("./sandwich.so")

    def py_leaf():
        library.c_leaf(ctypes.c_long(1000000))

    def py_inner():
        repeat(py_leaf)
        return 0

    def py_outer():
        library.c_outer(ctypes.CFUNCTYPE(ctypes.c_long)(py_inner))

    py_outer()


def arrays():
    import numpy
    matrix = numpy.ones((200, 200))
    repeat(lambda: matrix @ matrix, 0.4)


# Each sets up a frame pointer, pushes copies of its return address, as stale ones can lie about,
# counts down from 1 << 20, and returns.
COUNTDOWN = {
    "x86_64": "55 4889e5" + "ff7508" * 4 + "b900001000 ffc9 75fc c9 c3",
    "aarch64": "fd7bbfa9 fd030091 fe7bbea9 0002a0d2 000400f1 e1ffff54 bf030091 fd7bc1a8 c0035fd6",
}


def generated():
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC)
    size = memory.write(bytes.fromhex(COUNTDOWN[os.uname().machine]))
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    ctypes.CDLL("libgcc_s.so.1")["__clear_cache"](*map(ctypes.c_void_p, (address, address + size)))
    path = f"/tmp/perf-{os.getpid()}.map"
    with open(path, "wb") as names:
        names.write(os.urandom(50000) + b"x" * 100000 + b"\nffffffffffffffff ffffffffff far\n")
        names.write(b"%x 20 older name\n%x 20 jitted loop\n12 34 unfinis" % (address, address))
    repeat(ctypes.CFUNCTYPE(None)(address))
    atexit.register(os.unlink, path)


def handler():
    """ctypes lets Python code run inside a real signal handler."""
    libc = ctypes.CDLL(None)
    callback = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: spin(0.2))
    libc.signal(signal.SIGUSR1, callback)
    libc["raise"](signal.SIGUSR1)


def through_c(depth=1):
    return sorted([depth - 1], key=through_c) if depth else spin(0.2)


def towering():
    through_c(150)


def zeros():
    with open("/dev/zero", "rb", buffering=0) as file:
        repeat(lambda: file.read(1 << 20))


step("ready")
globals()[sys.argv[1]]()
step("done")
