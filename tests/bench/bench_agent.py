"""What the agent costs on stock interpreters. docs/overhead.md has the method."""
import os
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench_probes import MODES, SCRIPT, STEPPED, VERBS, megabytes
from harness import (ENVIRONMENT, EVALSNOOP, Counted, Stepper, attach, detach, geometric_mean,
                     interleaved, interpreter, main, print_ratios, print_table, verdict)
from workloads import WORKLOADS

VERSIONS = os.environ.get("STOCKS", "3.14 3.11").split()
BARS = {"opcodes": 1.18, "allocs": 1.15, "calls": 1.35, "calls -f": 1.08}


def twins(version):
    """The interpreter as it is, and in an environment that is prepared."""
    return interpreter(f"stock-{version}-plain"), interpreter(f"stock-{version}")


def peers_of(version):
    if os.environ.get("PEERS") == "no":
        return {}
    opcodes = {"sys.settrace": "settrace_opcodes"} if version == "3.11" else {
        "sys.monitoring": "monitoring"}
    return {**opcodes, "tracemalloc": "tracemalloc", "cProfile": "cprofile"}


def slow_downs():
    for version in VERSIONS:
        times, peers = {}, peers_of(version)
        for name in WORKLOADS:
            plain, prepared = ([python, SCRIPT, name] for python in twins(version))
            commands = {"plain": plain, "itself": plain, "idle": prepared}
            for mode, arguments in MODES.items():
                commands[mode] = [EVALSNOOP, *arguments, "-o", os.devnull, "--", *plain]
            for column, peer in peers.items():
                commands[column] = [*plain, peer]
            times[name] = interleaved(commands, slow=peers)
        print_ratios(f"Time over stock CPython {version} untraced", times, BARS)


def count_instructions(python, is_detached):
    """Warms up, under three tracers if asked, which are then killed. Counts each workload once."""
    # Callgrind takes each jump to a stub for a call, and would need gigabytes for the armed ones.
    target = Counted("getppid", [python, STEPPED], is_counting=False)
    tracers = [attach(target.pid, verb) for verb in VERBS if is_detached]
    target.step()
    for tracer in tracers:
        detach(tracer, signal.SIGKILL)
    target.step()
    target.begin_counting()
    target.step()
    return target.instructions()[-len(WORKLOADS):]


def idle_instructions():
    for version in VERSIONS:
        plain, prepared = twins(version)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            usual, *states = pool.map(count_instructions, [plain, prepared, prepared],
                                      [False, False, True])
        ratios = [[count / base for count, base in zip(counts, usual)] for counts in states]
        means = [100 * (geometric_mean(column) - 1) for column in ratios]
        rows = [[name, *(f"{100 * (ratio - 1):+.2f}%" for ratio in row)]
                for name, *row in zip(WORKLOADS, *ratios)]
        print_table(f"Instructions added to {version} while nobody traces, by callgrind", [
            ["", "prepared", "after a detach"], *rows,
            ["geometric mean", *(f"{mean:+.2f}%" for mean in means)],
            ["bar +0.3%", *(verdict(mean, 0.3) for mean in means)]])


def start_milliseconds(python):
    began = time.perf_counter()
    subprocess.run([python, "-c", "pass"], env=ENVIRONMENT, check=True)
    return 1000 * (time.perf_counter() - began)


def idle_megabytes(command, field):
    target = Stepper(command)
    resident = megabytes(target.pid, field)
    target.communicate("\n")
    return resident


def start_and_memory():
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
    rows = [["", "bar", *VERSIONS]]
    for name, (bar, measure) in measures.items():
        added = [statistics.median(measure(prepared) - measure(plain) for _ in range(41))
                 for plain, prepared in map(twins, VERSIONS)]
        rows.append([name, f"+{bar}", *(f"{more:+.2f} {verdict(more, bar)}" for more in added)])
    print_table("What an idle agent adds", rows)


if __name__ == "__main__":
    main(slow_downs, idle_instructions, start_and_memory)
