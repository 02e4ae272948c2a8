"""A call into C that holds the GIL until it is told to go on, while another thread waits."""
import ctypes
import sys
import threading

from steps import step

HOLDING = ctypes.PyDLL(None)  # its calls keep the GIL


def culprit(begun):
    begun.set()
    while not waiting.is_set():
        pass
    word = ctypes.create_string_buffer(16)
    HOLDING.write(1, b"stuck\n", 6)
    HOLDING.read(0, word, len(word))


def victim(stop):
    waiting.set()
    while not stop.is_set():
        pass


def behind_c():
    begun, stop = threading.Event(), threading.Event()
    threads = [threading.Thread(target=culprit, args=(begun,), name="culprit"),
               threading.Thread(target=victim, args=(stop,), name="victim")]
    step("ready")
    threads[0].start()
    begun.wait()
    threads[1].start()
    threads[0].join()
    stop.set()
    threads[1].join()
    step("done")


def looped():
    for _ in range(1234):
        pass
    HOLDING.write(1, b"stuck\n", 6)
    HOLDING.read(0, ctypes.create_string_buffer(16), 16)


def in_c():
    step("ready")
    looped()


waiting = threading.Event()
globals()[sys.argv[1]]()
