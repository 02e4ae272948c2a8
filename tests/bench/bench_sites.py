"""What `opcodes --sites` costs on each provider, beside plain `opcodes`."""
import os

from harness import EVALSNOOP, HERE, interleaved, interpreter, main, print_ratios
from workloads import WORKLOADS

MODES = ["opcodes", "opcodes --sites"]


def compare(title, traced, untraced):
    times = {}
    for name in WORKLOADS:
        work = [str(HERE / "workloads.py"), name]
        times[name] = interleaved({"plain": [interpreter(untraced), *work], **{
            mode: [EVALSNOOP, *mode.split(), "-o", os.devnull, "--", interpreter(traced), *work]
            for mode in MODES}})
    print_ratios(title, times, {"opcodes --sites": 1.25})


def probed():
    compare("Time over the unpatched CPython 3.13", "cpython-3.13", "cpython-3.13-plain")


def stock():
    version = os.environ.get("STOCK", "3.14")
    plain = f"stock-{version}-plain"
    compare(f"Time over stock CPython {version} untraced", plain, plain)


if __name__ == "__main__":
    main(probed, stock)
