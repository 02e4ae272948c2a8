"""Known amounts of memory, from known lines."""
import gc
import sys

from steps import step

KEPT = []


class Session:
    def __init__(self):
        self.buffer = bytearray(2000)  # line: leak


class Renamed(Session):
    pass


def small(size=100):
    for _ in range(1_000_000):
        b"s" * size  # line: small


def medium(size=30_000):
    for _ in range(10_000):
        b"m" * size  # line: medium


def large(size=5_000_000):
    for _ in range(20):
        b"l" * size  # line: large


def volumes():
    small(), medium(), large()


def leak():
    old = [Session() for _ in range(5000)]
    step("ready")
    del old
    for number in range(30000):
        session = Session()
        tuple(iter(range(number % 40)))  # is resized as it grows
        if number % 3 == 0:
            KEPT.append(session)
    del session
    KEPT[0].__class__ = Renamed
    medium()
    step("done")


def arithmetic(a=1.5, big=10**6, text="text"):
    """Temporaries that specialised code frees by its shortcuts, and strings that grow in place."""
    step("ready")
    for number in range(big, big + 20000):
        grown = text + text
        grown += text
        total = (number + big) * (big - number) + sum([a * a + a, a - a], 0.0) + (a * a < a)
        if number % 20 == 0:
            KEPT.extend([total, number * big * big, grown])
    step("done")


class Row(tuple):
    pass


def collecting():
    """A collection that makes requests of its own runs in the middle of most allocations."""
    gc.callbacks.append(lambda *_: bytes(100))
    gc.set_threshold(1, 1000000)
    KEPT.extend(Row((1, 2, 3, 4, 5)) for _ in range(int(sys.argv[2])))


def threads(size=600_000):
    """With no GIL, any thread's collection frees the types of the others while they run."""
    import threading

    def work(first):
        for number in range(first, first + 50):
            kind = type(f"Made{number}", (), {})
            for _ in range(100 + number):
                kind()
            del kind
            gc.collect()
            b"p" * size  # line: parallel

    for thread in range(4):
        threading.Thread(target=work, args=[50 * thread]).start()


def arrays():
    import numpy
    KEPT.append(numpy.ones(5_000_000))  # line: array
    numpy.ones(7_000_000)


def buffers():
    """ctypes lets go of the GIL for each call."""
    import ctypes
    from outsider_import import import_outsider
    outsider = ctypes.CDLL(import_outsider())
    declare, withdraw = outsider.declare, outsider.withdraw
    declare(0, 0), withdraw(0)
    step("ready")
    for number in range(1, 11):
        declare(number, 1_000_000)  # line: buffer
    for number in range(1, 7):
        withdraw(number)
    step("done")


globals()[sys.argv[1]]()
