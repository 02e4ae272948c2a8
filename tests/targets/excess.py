"""Ordinary Python that gives the loader far more than it should keep. Usage: excess.py KIND"""
import itertools
import os
import sys

from spin import spin
from steps import step


def descend(depth):
    if not depth:
        return spin(0.3)
    return descend(depth - 1) if depth % 2 else descend(depth - 1)


def line_tables():
    """Each frame needs a search through 16 MB."""
    descend.__code__ = descend.__code__.replace(co_linetable=bytes(16 << 20))
    descend(900)


def names():
    """Types with long names, each used once."""
    for number in itertools.count():
        type(f"{number:x>1900}", (), {})()
        spin(0.0005)


def sources():
    """Code that claims to come from files that must not be opened."""
    os.mkfifo("fifo.py")
    os.symlink("/dev/zero", "device.py")
    os.symlink("/proc/self/status", "kernel.py")
    with open("sparse.py", "w") as sparse:
        sparse.truncate(1 << 36)
    with open("real.py", "w") as real:
        real.write("pass\n")
    for name in "fifo.py", "device.py", "kernel.py", "sparse.py", "real.py":
        exec(compile("pass", os.path.abspath(name), "exec"))


step("ready")
globals()[sys.argv[1]]()
step("done")
