"""What opcodes, allocs and calls cost, beside their peers. docs/overhead.md has the method."""
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import (EVALSNOOP, HERE, Counted, Stepper, attach, detach, interleaved, interpreter,
                     main, print_ratios, print_table, verdict)
from workloads import WORKLOADS

VERSION = os.environ.get("CPYTHON", "3.13")
PROBED = os.environ.get("PROBED", interpreter(f"cpython-{VERSION}"))
PLAIN = os.environ.get("PLAIN", interpreter(f"cpython-{VERSION}-plain"))
SCRIPT, STEPPED = str(HERE / "workloads.py"), str(HERE / "stepped.py")
VERBS = ("opcodes", "allocs", "calls")

MODES = {
    "opcodes": ["opcodes", "--pairs"],
    "allocs": ["allocs"],
    "calls": ["calls"],
    "calls -f": ["calls", "-f", "rarely_called"],
}
BARS = {"opcodes": 1.15, "allocs": 1.20, "calls": 1.40, "calls -f": 1.08}
PEERS = {"sys.monitoring": "monitoring", "tracemalloc": "tracemalloc", "cProfile": "cprofile"}
if os.environ.get("PEERS") == "no":
    PEERS = {}


def slow_downs():
    times = {}
    for name in WORKLOADS:
        probed = [PROBED, SCRIPT, name]
        plain = [PLAIN, SCRIPT, name]
        commands = {"plain": plain, "itself": plain, "idle": probed}
        for mode, arguments in MODES.items():
            commands[mode] = [EVALSNOOP, *arguments, "-o", os.devnull, "--", *probed]
        for column, peer in PEERS.items():
            commands[column] = [*plain, peer]
        times[name] = interleaved(commands, slow=PEERS)
    print_ratios(f"Time over the unpatched CPython {VERSION}", times, BARS)


def count_instructions(python, state):
    """Warms up with tracers on the target or beside it, then counts each workload once."""
    target, neighbour = Counted("os_getppid", [python, STEPPED]), Stepper([python, STEPPED])
    traced = {"detached": target, "bystander": neighbour}.get(state)
    tracers = [attach(traced.pid, verb) for verb in VERBS if traced]
    target.step()
    while state == "detached" and tracers:
        detach(tracers.pop(), signal.SIGKILL)
    target.step()
    for tracer in tracers:
        detach(tracer)
    neighbour.communicate()
    return target.instructions()[-len(WORKLOADS):]


def idle_instructions():
    states = ["never", "detached", "bystander"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plain, *probed = pool.map(count_instructions, [PLAIN, *[PROBED] * 3], ["never", *states])
    added = [[100 * (counts[i] / usual - 1) for counts in probed] for i, usual in enumerate(plain)]
    rows = [[name, *(f"{percent:+.2f}%" for percent in row)] for name, row in zip(WORKLOADS, added)]
    print_table("Instructions added while nobody traces, by callgrind",
                [["", "never attached", "after a detach", "bystander"], *rows])
    worst = max(map(max, added))
    print(f"worst {worst:+.2f}%; bar +1%: {verdict(worst, 1)}")


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", status, re.M)[1]) / 1024


def map_megabytes(pid):
    maps = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        fields = dict(line.split(":", 1) for line in info.read_text().splitlines() if ":" in line)
        if "map_id" in fields:
            maps[fields["map_id"]] = int(fields["memlock"])
    return sum(maps.values()) / 2**20


def start_and_memory():
    untraced = Stepper([PROBED, STEPPED])
    untraced.step()
    usual = megabytes(untraced.pid, "VmHWM")
    untraced.communicate()
    rows = [["", "to the ready line", "target grows by", "loader and maps"]]
    for verb in VERBS:
        target = Stepper([PROBED, STEPPED])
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
    rows.append(["bar", "0.3 s", "8 MB", "64 MB"])
    print_table("Start-up and memory, on all the workloads", rows)


if __name__ == "__main__":
    main(slow_downs, idle_instructions, start_and_memory)
