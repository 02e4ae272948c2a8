"""What gc, gil and serve cost on threads, and what a second busy thread adds with no GIL."""
import os
import statistics

from harness import (EVALSNOOP, HERE, PAIRS, interleaved, interpreter, main, print_ratios,
                     print_table, verdict)

TARGETS = {"gc": 1.03, "gil": 1.10, "serve": 1.10}


def traced(mode, command):
    words = mode.replace("-f", "-f rarely_called").split()
    output = ["--listen", "127.0.0.1:0"] if mode == "serve" else ["-o", os.devnull]
    return [EVALSNOOP, *words, *output, "--", *command]


def with_gil():
    for on in os.environ.get("ON", "cpython-3.13,stock-3.14").split(","):
        times = {}
        for name in ("threaded", "threaded_io"):
            plain, probed = ([interpreter(build), str(HERE / f"{name}.py")]
                             for build in (f"{on}-plain", on))
            commands = {"plain": plain, **{mode: traced(mode, probed) for mode in TARGETS}}
            times[name] = interleaved(commands, rounds=3 * PAIRS)
        print_ratios(f"CPU time of threads on {on}, over that of its twin", times, TARGETS)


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
        ["", "one thread", "two threads", "target +0.08"],
        *([mode, f"{one[mode]:.2f}", f"{two[mode]:.2f}", verdict(two[mode] - one[mode], 0.08)]
          for mode in modes)])


if __name__ == "__main__":
    main(with_gil, free_threaded)
