"""Programs whose memory rises and falls, for `allocs --peak`. The first argument names one."""
import os
import sys
import time

MB = 1000 * 1000
SIGKILL = 9


def early():
    return bytes(50 * MB)


def kept():
    return bytes(10 * MB)


def spike(size=60 * MB):
    return b"x" * size


def late():
    return bytes(30 * MB)


def crumbs():
    return [bytes(1000) for _ in range(60_000)]


def grown():
    data = bytearray()
    for _ in range(400):
        data += b"x" * 100_000
    return data


def passing():
    """The most is held for a moment, by kept() and spike()."""
    early()
    keep = kept()
    spike()
    return keep, late()


def killed():
    passing()
    os.kill(os.getpid(), SIGKILL)


def killed_at_the_top():
    early()
    held = kept(), spike()
    os.kill(os.getpid(), SIGKILL)
    return held


def endless():
    """For a cgroup with a limit. Zeroed memory that is never written takes none of that."""
    late()
    held = [kept()]
    for _ in range(200):
        held.append(spike(MB))


def pieces():
    """Small blocks and a reallocated one. Prints what they come to."""
    early()
    small, large = crumbs(), grown()
    print(sum(map(sys.getsizeof, small)) + sys.getsizeof(small), sys.getsizeof(large))


def family():
    """A parent, its fork, and the program that the fork becomes."""
    keep = kept()
    if not os.fork():
        late()
        os.execv(sys.executable, [sys.executable, __file__, "spike"])
    os.wait()
    return keep


def attached():
    old = spike(200 * MB)
    del old
    old = early()
    print("ready", flush=True)
    input()
    del old
    before = time.time_ns()
    keep = passing()
    print("done", before, time.time_ns(), flush=True)
    input()
    return keep


def interpreters():
    """The peak is of what two interpreters, each with its own GIL, hold together."""
    import _interpreters
    other = _interpreters.create()
    _interpreters.exec(other, "bytes(50_000_000)")
    keep = late()
    _interpreters.exec(other, "bytes(40_000_000)")
    del keep
    early()
    _interpreters.destroy(other)


def table(rows):
    return {f"key {row}": [row, str(row), row / 3] for row in range(rows)}


def matrix(numpy):
    return numpy.ones((2000, 2500))


def product(left):
    return left * left + 1


def analysis():
    """A mixture, to compare with another profiler."""
    import numpy  # not within a leading stack, since that profiler has loaded part of what it needs
    early()
    rows, left = table(200_000), matrix(numpy)
    held = crumbs(), grown()
    product(left)
    del held
    return rows, late()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
