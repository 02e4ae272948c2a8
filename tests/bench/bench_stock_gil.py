"""What `gil` costs from the kernel, for its target and for others. docs/pauses.md has more."""
import statistics

from harness import (HERE, PAIRS, Stepper, attach, detach, interpreter, main, output_of,
                     print_ratios, print_table)

PYTHON = interpreter("stock-3.14-plain")
GOAL = 1.10

CALLS = """
import os, time
began = time.process_time_ns()
for _ in range(1_000_000): os.getppid()
print((time.process_time_ns() - began) / 1e6)
"""


def slow_downs():
    """The hooks slow every process, so each tracer runs only during its own target's steps."""
    times = {}
    for name in ("threaded", "threaded_io"):
        target, ratios = Stepper([PYTHON, str(HERE / f"{name}.py")]), []
        for _ in range(3 * PAIRS):
            usual = float(target.step())
            tracer = attach(target.pid, "gil", "--no-probes")
            traced = float(target.step())
            detach(tracer)
            ratios.append(traced / usual)
        target.communicate("")
        times[name] = {"plain": 1, "gil": statistics.median(ratios)}
    print_ratios("Time over stock CPython 3.14 untraced", times, {"gil": GOAL})


def bystanders():
    target, added = Stepper([PYTHON, "-c", "print(flush=True); input()"]), []
    for _ in range(PAIRS):
        usual = float(output_of([PYTHON, "-c", CALLS]))
        tracer = attach(target.pid, "gil", "--no-probes")
        added.append(float(output_of([PYTHON, "-c", CALLS])) - usual)
        detach(tracer)
    target.communicate("\n")
    print_table("Another process, while `gil` runs",
                [["nanoseconds added to each system call", f"{statistics.median(added):.0f}"]])


if __name__ == "__main__":
    main(slow_downs, bystanders)
