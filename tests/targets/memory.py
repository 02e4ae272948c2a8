"""Known amounts of memory, from known lines."""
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


def arrays():
    import numpy
    KEPT.append(numpy.ones(5_000_000))  # line: array
    numpy.ones(7_000_000)


globals()[sys.argv[1]]()
