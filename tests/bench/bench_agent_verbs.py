"""What lines, trace, allocs --stacks and --live, gc and gil cost through the agent, beside their
peers; and what a second busy thread adds with no GIL. docs/overhead.md has the method."""
import os

from harness import (BUILD, EVALSNOOP, HERE, PAIRS, interleaved, interpreter, main, output_of,
                     print_ratios, print_table, verdict)
from workloads import WORKLOADS

VERSION = os.environ.get("STOCK", "3.14")
PLAIN = interpreter(f"stock-{VERSION}-plain")
SCRIPT = str(HERE / "workloads.py")
BARS = {"lines": 1.35, "allocs --stacks": 1.18, "allocs --live": 1.30, "trace -f": 1.10}
MODES = os.environ.get("MODES", ",".join(BARS)).split(",")
PEERS = {} if os.environ.get("PEERS") == "no" else {
    "coverage.py": "coverage", "VizTracer": "viztracer", "memray": "memray"}


def traced(mode, command):
    words = mode.replace("-f", "-f rarely_called").split()
    return [EVALSNOOP, *words, "-o", os.devnull, "--", *command]


def with_peers():
    """conda-forge has no memray or VizTracer for this version, so they come from their makers."""
    folder = BUILD / f"peers-{VERSION}"
    if PEERS and not folder.exists():
        output_of([os.path.realpath(PLAIN), "-m", "pip", "install", "--quiet", "--only-binary",
                   ":all:", "--target", folder, *PEERS.values()])
    return ["env", f"PYTHONPATH={folder}"]


def slow_downs():
    times, prefix = {}, with_peers()
    for name in WORKLOADS:
        plain = [PLAIN, SCRIPT, name]
        times[name] = interleaved({
            "plain": plain,
            **{mode: traced(mode, plain) for mode in MODES},
            **{column: [*prefix, *plain, peer] for column, peer in PEERS.items()},
        }, slow=PEERS)
    print_ratios(f"Time over stock CPython {VERSION} untraced", times, BARS)


def threaded():
    times, bars = {}, {"gc": 1.03, "gil": 1.10}
    for name in ("threaded", "threaded_io"):
        plain = [PLAIN, str(HERE / f"{name}.py")]
        times[name] = interleaved({"plain": plain, **{mode: traced(mode, plain) for mode in bars}},
                                  rounds=3 * PAIRS)
    print_ratios(f"Threads on stock CPython {VERSION}", times, bars)


def free_threaded():
    modes = ["opcodes", "calls", "allocs", "lines", "trace -f", "gc"]
    ratios = []
    for threads in "12":
        plain = [interpreter("stock-3.14t-plain"), str(HERE / "parallel.py"), threads]
        ratios.append(interleaved({"plain": plain, **{mode: traced(mode, plain) for mode in modes}}))
    one, two = ratios
    print_table("CPU time over free-threaded CPython 3.14 untraced", [
        ["", "one thread", "two threads", "bar +0.08"],
        *([mode, f"{one[mode]:.2f}", f"{two[mode]:.2f}", verdict(two[mode] - one[mode], 0.08)]
          for mode in modes)])


if __name__ == "__main__":
    main(slow_downs, threaded, free_threaded)
