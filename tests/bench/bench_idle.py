"""What the probes and the agent cost while nobody traces, and what attaching takes.

ON=cpython-3.11,stock-3.11 chooses other interpreters. docs/overhead.md has the method.
"""
import os
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import (ENVIRONMENT, HERE, Counted, Stepper, attach, detach, geometric_mean,
                     interpreter, main, map_megabytes, megabytes, print_table, verdict)
from workloads import WORKLOADS

ON = os.environ.get("ON", "cpython-3.13,stock-3.14").split(",")
SCRIPT, STEPPED = str(HERE / "workloads.py"), str(HERE / "stepped.py")
VERBS = ("opcodes", "allocs", "calls")


def count_instructions(python, state):
    """Warms up, with tracers on the target or beside it, and then counts each workload once."""
    # Callgrind takes each jump to a stub for a call, and would need gigabytes for the armed ones.
    target = Counted("getppid", [python, STEPPED], is_counting=False)
    neighbour = Stepper([python, "-c", "print(flush=True); input()"])
    traced = {"after a detach": target, "bystander": neighbour}.get(state)
    tracers = [attach(traced.pid, verb) for verb in VERBS if traced]
    target.step()
    while traced is target and tracers:
        detach(tracers.pop(), signal.SIGKILL)
    target.step()
    target.begin_counting()
    target.step()
    for tracer in tracers:
        detach(tracer)
    neighbour.communicate("\n")
    return target.instructions()[-len(WORKLOADS):]


def instructions():
    states = ["never attached", "after a detach", "bystander"]
    for on in ON:
        pythons = [interpreter(f"{on}-plain"), *[interpreter(on)] * len(states)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            usual, *counted = pool.map(count_instructions, pythons, [None, *states])
        ratios = [[count / base for count, base in zip(counts, usual)] for counts in counted]
        means = [geometric_mean(column) for column in ratios]
        rows = [[name, *(f"{100 * (ratio - 1):+.2f}%" for ratio in row)]
                for name, *row in [*zip(WORKLOADS, *ratios), ("geometric mean", *means)]]
        target = 0.3 if on.startswith("stock") else 1
        print_table(f"Instructions added to {on} while nobody traces, by callgrind", [
            ["", *states], *rows,
            [f"target +{target}%", *(verdict(100 * (mean - 1), target) for mean in means)]])


def start_milliseconds(python):
    began = time.perf_counter()
    subprocess.run([python, "-c", "pass"], env=ENVIRONMENT, check=True)
    return 1000 * (time.perf_counter() - began)


def idle_megabytes(command, field):
    target = Stepper(command)
    resident = megabytes(target.pid, field)
    target.communicate("\n")
    return resident


def agent():
    empty = ["-c", "print(flush=True); input()"]
    measures = {
        "ms to the start": (5, start_milliseconds),
        "MB resident, in a workload":
            (1, lambda python: idle_megabytes([python, SCRIPT, "recursion"], "VmRSS")),
        "MB resident, in an empty program":
            (1, lambda python: idle_megabytes([python, *empty], "VmRSS")),
        "MB of that which are private":
            (1, lambda python: idle_megabytes([python, *empty], "RssAnon")),
    }
    stocks = [on for on in ON if on.startswith("stock")]
    rows = [["", "target", *stocks]]
    for name, (target, measure) in measures.items():
        added = [statistics.median(measure(interpreter(on)) - measure(interpreter(f"{on}-plain"))
                                   for _ in range(41)) for on in stocks]
        rows.append([name, f"+{target}",
                     *(f"{more:+.2f} {verdict(more, target)}" for more in added)])
    print_table("What an idle agent adds", rows)


def attaching():
    python = interpreter(ON[0])
    untraced = Stepper([python, STEPPED])
    untraced.step()
    usual = megabytes(untraced.pid, "VmHWM")
    untraced.communicate()
    rows = [["", "to the ready line", "target grows by", "loader and maps"]]
    for verb in VERBS:
        target = Stepper([python, STEPPED])
        began = time.perf_counter()
        tracer = attach(target.pid, verb)
        ready = time.perf_counter() - began
        target.step()
        growth = megabytes(target.pid, "VmHWM") - usual
        time.sleep(1.5)  # the loader collects every second
        loader = megabytes(tracer.pid, "VmHWM") + map_megabytes(tracer.pid)
        detach(tracer)
        target.communicate()
        rows.append([verb, f"{ready:.2f} s {verdict(ready, 0.3)}",
                     f"{growth:.1f} MB {verdict(growth, 8)}",
                     f"{loader:.0f} MB {verdict(loader, 64)}"])
    rows.append(["target", "0.3 s", "8 MB", "64 MB"])
    print_table(f"Start-up and memory on {ON[0]}, over all the workloads", rows)


if __name__ == "__main__":
    main(instructions, agent, attaching)
