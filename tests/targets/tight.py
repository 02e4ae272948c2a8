"""Usage: tight.py SPARE_MIB CASE. Runs a case with that much address space left under RLIMIT_AS."""
import mmap
import resource
import sys

from steps import step


class Kept:
    __slots__ = ["next"]


def chain(length):
    head = None
    for _ in range(length):
        link = Kept()
        link.next, head = head, link
    return head


def few():
    return chain(1000)


def many():
    """They take 48 of the 64 MiB, and a shadow of them would take 12 more."""
    return chain(1 << 20), bytes(8 << 20)


def then_a_large_one():
    return chain(1 << 19), bytes(36 << 20)


def then_a_mapping():
    """They take 96 of the 256 MiB, and a shadow of them would take 24 more."""
    return chain(1 << 21), mmap.mmap(-1, 142 << 20)


def absurd():
    kept = chain(1000)
    try:
        bytes(1 << 50)
    except MemoryError:
        return kept


with open("/proc/self/statm") as statm:
    limit = int(statm.read().split()[0]) * resource.getpagesize() + (int(sys.argv[1]) << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
step("ready")
kept = globals()[sys.argv[2]]()
step("done")
