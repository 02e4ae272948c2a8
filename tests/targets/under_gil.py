"""Threads that wait for the GIL, and hold it, inside and outside the functions named chosen_*."""
import ctypes
import os
import sys
import threading

from steps import step

HOLDING = ctypes.PyDLL(None)  # whose calls keep the GIL


def chosen_call(action, *arguments):
    action(*arguments)


def plain_call(action, *arguments):
    action(*arguments)


def start(name, call):
    """Starts a thread that needs the GIL once a byte is written to the descriptor it returns."""
    reader, writer = os.pipe()
    thread = threading.Thread(target=call, args=(os.read, reader, 1), name=name, daemon=True)
    thread.start()
    while not open(f"/proc/self/task/{thread.native_id}/syscall").read().startswith("0 "):
        pass
    return thread, writer


def hold(sleepers, microseconds):
    for _, writer in sleepers:
        HOLDING.write(writer, b"x", 1)
    HOLDING.usleep(microseconds)


def hold_and_join(sleepers, microseconds):
    hold(sleepers, microseconds)
    for thread, _ in sleepers:
        thread.join()


def turns():
    first, second = ([start("in", chosen_call), start("out", plain_call)] for _ in range(2))
    step("ready")
    chosen_call(hold_and_join, first, 200_000)
    plain_call(hold_and_join, second, 200_000)
    step("done")


def stuck():
    sleepers = [start("in", chosen_call), start("out", plain_call)]
    call = globals()[step("ready")]
    call(hold, sleepers, 600_000_000)


sys.setswitchinterval(1000)  # so that no hold ends before the program says
globals()[sys.argv[1]]()
