"""What `allocs -f` costs. Its pattern matches the outermost frame, so each walk is a whole one."""
import os

from harness import EVALSNOOP, HERE, interleaved, interpreter, main, print_ratios
from workloads import WORKLOADS

PYTHON = interpreter(os.environ.get("ON", "stock-3.14-plain"))
UNDER = ["-f", "traced.py:<module>"]


def command(name, options, depth):
    return [EVALSNOOP, "allocs", *options, "-o", os.devnull, "--",
            PYTHON, str(HERE / "traced.py"), "buried", name, str(depth)]


def allocations():
    times = {name: interleaved({
        "plain": [PYTHON, str(HERE / "traced.py"), "buried", name, "0"],
        "allocs": command(name, [], 0),
        "-f": command(name, UNDER, 0),
        "-f, 50 frames deeper": command(name, UNDER, 50),
    }) for name in WORKLOADS}
    print_ratios("Time over untraced", times, {})


if __name__ == "__main__":
    main(allocations)
