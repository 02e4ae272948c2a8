"""What `profile` costs on PyPy. docs/overhead.md has the figures."""
import os

from harness import HERE, main
from ratios import chosen, cpu_ratio, print_costs

WORKLOADS = ["loop", "library", "deep"]
RATES = ["99", "1999"]
CPU = str(max(os.sched_getaffinity(0)))


def costs():
    """The cost at 99 Hz is less than the noise, so a higher rate shows what a sample takes."""
    table = {}
    for name in chosen("WORKLOADS", WORKLOADS):
        command = ["taskset", "-c", CPU, "pypy3", str(HERE / "jitted.py"), name]
        table[name] = {f"{rate} Hz": cpu_ratio(command, command, ["profile", "-F", rate])
                       for rate in chosen("RATES", RATES)}
    print_costs("profile on PyPy: CPU time over that of an untraced twin", table, {"99 Hz": 1.02})


if __name__ == "__main__":
    main(costs)
