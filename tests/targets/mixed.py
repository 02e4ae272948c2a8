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


def generated():
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC)
    # push rbp; mov rbp, rsp; then four times its return address, as stale ones can lie about;
    # mov ecx, 1 << 20; dec ecx; jnz back; leave; ret
    memory.write(bytes.fromhex("55 4889e5" + "ff7508" * 4 + "b900001000 ffc9 75fc c9 c3"))
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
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
