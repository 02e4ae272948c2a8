"""What Alloy and Pyroscope make of profiles, from the text that `go tool pprof -raw` gives.

stores.py delta EARLIER LATER   the MiB that Alloy says each function allocated in between
stores.py series PROFILE        the labels that Pyroscope makes series of
stores.py addresses PROFILE...  fails unless each frame has one address, and no other frame has it
"""
import re
import sys
from collections import Counter
from pathlib import Path


def read(path):
    """Gives the samples, as (values by type, locations from the leaf, labels)."""
    samples, locations = Path(path).read_text().split("Samples:\n")[1].split("Locations\n")
    places = {number: (int(address, 16), frame) for number, address, frame
              in re.findall(r"^ *(\d+): (0x\w+) M=1 (.*)$", locations, re.M)}
    types = re.findall(r"(\w+)/\w+", samples.splitlines()[0])
    return [(dict(zip(types, map(int, values.split()))), [places[n] for n in stack.split()],
             tuple(re.findall(r"\w+:\[.*?]", labels)))
            for values, stack, labels
            in re.findall(r"^([ \d]+): ([ \d]+)\n((?: +\w+:\[.*\n)*)", samples, re.M)]


def delta(earlier, later):
    """Alloy knows a sample by its addresses and labels. It adds up those that are alike, subtracts
    the previous scrape, and gives the rest to the first of them."""
    sums, leaves = Counter(), {}
    for sign, path in (1, later), (-1, earlier):
        for values, stack, labels in read(path):
            assert len(values) <= 4, "Alloy has room for four values"
            key = tuple(address for address, _ in stack), labels
            sums[key] += sign * values["alloc_space"]
            leaves.setdefault(key, stack[0][1].split()[0])
    assert min(sums.values()) >= 0, "Pyroscope drops a sample that is negative"
    by_function = Counter()
    for key, size in sums.items():
        by_function[leaves[key]] += size
    print(*sorted(f"{name}={size >> 20}" for name, size in by_function.items() if size >= 8 << 20))


def series(path):
    assert read(path)
    print(*sorted({label for _, _, labels in read(path) for label in labels}))


def addresses(*paths):
    places = {place for path in paths for _, stack, _ in read(path) for place in stack}
    assert len(places) == len(dict(places)) == len({frame for _, frame in places}) > 1, places


{"delta": delta, "series": series, "addresses": addresses}[sys.argv[1]](*sys.argv[2:])
