"""What lines, trace, allocs --stacks, --live and --peak, gc and gil cost through the agent, beside
their peers; and what a second busy thread adds with no GIL. docs/overhead.md has the method."""
import os
import statistics

from harness import (EVALSNOOP, HERE, PAIRS, interleaved, interpreter, main, output_of,
                     print_ratios, print_table, verdict)
from workloads import WORKLOADS

VERSION = os.environ.get("STOCK", "3.14")
PLAIN = interpreter(f"stock-{VERSION}-plain")
SCRIPT = str(HERE / "workloads.py")
BARS = {"lines": 1.35, "allocs --stacks": 1.18, "allocs --live": 1.30, "allocs --peak": 1.30,
        "trace -f": 1.10}
MODES = os.environ.get("MODES", ",".join(BARS)).split(",")
# Each runs on the newest Python that conda-forge has it for.
PEERS = {"coverage": "python=3.14 coverage", "memray": "python=3.13 memray",
         "viztracer": "viztracer=0.17.1"}


def traced(mode, command):
    words = mode.replace("-f", "-f rarely_called").split()
    return [EVALSNOOP, *words, "-o", os.devnull, "--", *command]


def slow_downs():
    times = {}
    for name in WORKLOADS:
        plain = [PLAIN, SCRIPT, name]
        times[name] = interleaved({"plain": plain, **{mode: traced(mode, plain) for mode in MODES}})
    print_ratios(f"Time over stock CPython {VERSION} untraced", times, BARS)


def peers():
    times = {name: {"plain": 1} for name in WORKLOADS}
    for peer, packages in PEERS.items():
        prefix = output_of([HERE / "../../scripts/conda-env.sh", *packages.split()]).strip()
        for name in WORKLOADS:
            plain = [f"{prefix}/bin/python3", SCRIPT, name]
            times[name].update(interleaved({"plain": plain, peer: [*plain, peer]}, rounds=3))
    print_ratios("The peers, each over its own Python untraced", times, {})


def threaded():
    times, bars = {}, {"gc": 1.03, "gil": 1.10}
    for name in ("threaded", "threaded_io"):
        plain = [PLAIN, str(HERE / f"{name}.py")]
        times[name] = interleaved({"plain": plain, **{mode: traced(mode, plain) for mode in bars}},
                                  rounds=3 * PAIRS)
    print_ratios(f"Threads on stock CPython {VERSION}", times, bars)


def free_threaded():
    """How much two threads hinder each other differs from process to process, so many are run."""
    modes = os.environ.get("MODES", "opcodes,calls,allocs,lines,trace -f,gc").split(",")
    ratios = []
    for threads in "12":
        plain = [interpreter("stock-3.14t-plain"), str(HERE / "parallel.py"), threads]
        commands = {"plain": plain, **{mode: traced(mode, plain) for mode in modes}}
        runs = [interleaved(commands, rounds=3) for _ in range(PAIRS)]
        ratios.append({mode: statistics.median(run[mode] for run in runs) for mode in modes})
    one, two = ratios
    print_table("CPU time over free-threaded CPython 3.14 untraced", [
        ["", "one thread", "two threads", "bar +0.08"],
        *([mode, f"{one[mode]:.2f}", f"{two[mode]:.2f}", verdict(two[mode] - one[mode], 0.08)]
          for mode in modes)])


if __name__ == "__main__":
    main(slow_downs, peers, threaded, free_threaded)
