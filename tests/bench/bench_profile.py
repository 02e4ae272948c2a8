"""What `profile` costs, beside other samplers. Parts: workloads, peers, loop, many.

A cost is the target's slow-down plus the profiler's own CPU time, once it has started up.
ON=stock-3.11, WORKLOADS=django,ast and PEERS=Austin choose less, or other things.
"""
import contextlib
import json
import math
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import (EVALSNOOP, HERE, Stepper, attach, conda, cpu_seconds, detach, interpreter,
                     main, map_megabytes, megabytes, print_table, verdict)
from ratios import Ratio, chosen, mean_of
from ticking import switch_of
from workloads import WORKLOADS

RATE, HIGH_RATE = 999, 9999
TARGET_PERCENT = 1.5
TARGETED = ("cpython-3.13", "stock-3.14-plain")
WINDOW_SECONDS = int(os.environ.get("WINDOW_SECONDS", "3"))  # the loader collects once in each


def python(version):
    return conda(f"python={version}") + "python3"


def stepper(program, name):
    return Stepper([program, HERE / "held.py", name])


def median_ratio(ratios):
    """The median, and two of its standard errors, which wild values do not inflate."""
    low, middle, high = statistics.quantiles(ratios)
    return middle, 2 * 0.93 * (high - low) / math.sqrt(len(ratios))


def print_percentages(title, costs, target=None):
    """`costs` is {column: {workload: Ratio}}."""
    def cell(ratio):
        return f"{100 * (ratio.value - 1):.2f}% ±{100 * ratio.noise:.2f}"

    rows = [["", *next(iter(costs.values())), "geometric mean", "the profiler's part", "target"]]
    for column, ratios in costs.items():
        mean = mean_of(list(ratios.values()))
        met = target and verdict(round(100 * (mean.value - 1), 1), target)
        rows.append([column, *map(cell, ratios.values()), cell(mean), f"{100 * mean.loader:.2f}%",
                     f"{target}% {met}" if target else ""])
    print_table(title, list(zip(*rows))[:None if target else -1])


def alternate(target, switch, seconds):
    """Pairs of steps, (sampled, not sampled). Their order is random, since work can be periodic."""
    pairs, until = [], time.monotonic() + seconds
    while time.monotonic() < until:
        times = {}
        for is_on in random.sample([True, False], 2):
            switch(is_on)
            times[is_on] = float(target.step())
        pairs.append((times[True], times[False]))
    return pairs


def share_of(pid, action):
    """The result of the action, and the share of a core that the process used meanwhile."""
    began, used = time.monotonic(), cpu_seconds(pid)
    result = action()
    return result, (cpu_seconds(pid) - used) / (time.monotonic() - began)


def idle_share(program):
    """What the loader uses of a core while it gets no samples."""
    with stepper(program, "floats") as target:
        tracer = attach(target.pid, "profile", "-F", str(RATE))
        with switch_of(tracer.pid, RATE) as switch:
            _, share = share_of(tracer.pid, lambda: alternate(target, lambda _: switch(False), 2))
        detach(tracer)
    return share


def cost(program, name, idle):
    """The loader's share leaves out its first collection, in which it also learns most names."""
    with stepper(program, name) as target, tempfile.NamedTemporaryFile(suffix=".json") as out:
        tracer = subprocess.Popen([EVALSNOOP, "profile", "-F", str(RATE), "-p", str(target.pid),
                                   "-o", out.name], stderr=subprocess.PIPE)
        tracer.stderr.readline()
        with switch_of(tracer.pid, RATE) as switch:
            pairs = alternate(target, switch, 1.1)
            later, share = share_of(tracer.pid, lambda: alternate(target, switch, WINDOW_SECONDS))
        detach(tracer)
        samples = sum(row["samples"] for row in json.loads(Path(out.name).read_text())["stacks"])
    pairs += later
    # A pause drops the part of a period that has passed, so a step has a little too few samples.
    due = RATE * sum(sampled for sampled, _ in pairs) / samples
    assert 0.8 < due < 1.25, f"{name} has {samples} samples, {1 / due:.2f} of those due"
    slowed, noise = median_ratio([sampled / usual for sampled, usual in pairs])
    loader = idle + 2 * (share - idle) * due  # it has had samples for half of the time
    return Ratio(1 + (slowed - 1) * due + loader, noise, loader)


def workloads():
    costs = {}
    for on in os.environ.get("ON", ",".join(TARGETED)).split(","):
        idle = idle_share(interpreter(on))
        costs[on] = {name: cost(interpreter(on), name, idle)
                     for name in chosen("WORKLOADS", WORKLOADS)}
    print_percentages(f"CPU time that `profile` adds at {RATE} Hz", costs, TARGET_PERCENT)


def evalsnoop(rate, *options):
    return [EVALSNOOP, "profile", "-F", rate, *options, "-p", "{pid}", "-o", "{out}"]


def rivals():
    """{name: (the Python that it samples, its command)}. Austin 3.7 knows none after 3.13."""
    ends = ["-p", "{pid}", "-o", "{out}"]
    spy = [conda("py-spy") + "py-spy", "record", "-r", RATE, "-f", "raw", *ends]
    return {
        "py-spy": ("3.13", spy),
        "py-spy --nonblocking": ("3.13", [*spy, "--nonblocking"]),
        "Austin": ("3.13", [conda("austin=3.7") + "austin", "-s", "-i", 10**6 // RATE, *ends]),
        "profiling.sampling": ("3.15", [
            python("3.15"), "-m", "profiling.sampling", "attach", "-a", "--mode", "cpu", "-r", RATE,
            "--collapsed", "-o", "{out}", "{pid}"]),
    }


@contextlib.contextmanager
def profiled(target, command):
    with tempfile.TemporaryDirectory() as folder:
        words = [str(word).format(pid=target.pid, out=f"{folder}/out") for word in command]
        # A shell's background job ignores SIGINT, and so would a profiler that is in Python.
        profiler = subprocess.Popen(["env", "--default-signal=INT", *words],
                                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            yield profiler.pid
            assert profiler.poll() is None, f"{words} ended early"
        finally:
            profiler.send_signal(signal.SIGINT)
            profiler.wait()
        assert os.path.getsize(f"{folder}/out"), f"{words} recorded nothing"


def steps(target, seconds):
    times, until = [], time.monotonic() + seconds
    while len(times) < 2 or time.monotonic() < until:
        times.append(float(target.step()))
    return times


def peer_cost(target, command):
    """A peer costs so much that a few steps tell, between a few without it."""
    usual = steps(target, 0.05)
    with profiled(target, command) as pid:
        time.sleep(0.3 if "profiling.sampling" in command else 0.1)
        times, share = share_of(pid, lambda: steps(target, 0.25))
    usual = statistics.median(usual + steps(target, 0.05))
    slowed, noise = median_ratio([seconds / usual for seconds in times])
    return Ratio(slowed * (1 + share), noise, slowed * share)


def peers():
    known = rivals()
    costs = {peer: {} for peer in chosen("PEERS", known)}
    for name in chosen("WORKLOADS", WORKLOADS):
        for version in sorted({known[peer][0] for peer in costs}):
            with stepper(python(version), name) as target:
                for peer in costs:
                    if known[peer][0] == version:
                        costs[peer][name] = peer_cost(target, known[peer][1])
    print_percentages(f"Time that each peer adds when asked for {RATE} Hz", costs)


def stretch(target, seconds):
    print(seconds, file=target.stdin, flush=True)
    return float(target.stdout.readline())


def gaps(target, command, sampled=None):
    """The share of its time that sampled.py loses to the profiler, and the profiler's own share."""
    before = stretch(target, 0.15)
    with profiled(sampled or target, command) as pid:
        stretch(target, 1.1 if "--native" in command else 0.3)
        slowed, own = share_of(pid, lambda: stretch(target, 1 if EVALSNOOP in command else 0.3))
    return 1 - (before + stretch(target, 0.15)) / 2 / slowed, own


def loop():
    """At 99 Hz the slow-down is below the noise, so it is scaled down from a high rate."""
    def row(name, lost, own):
        slower = lost / (1 - lost)
        return [name, *(f"{100 * share:.2f}%" for share in (slower, own, slower + own))]

    rows = [["", "slow-down", "own CPU", "in all"]]
    with Stepper([python("3.13"), HERE / "sampled.py", "0"]) as target, \
            Stepper([python("3.13"), HERE / "sampled.py", "200"]) as crowd:
        for options in (), ("--native",):
            lost, _ = gaps(target, evalsnoop(HIGH_RATE, *options))
            _, own = gaps(target, evalsnoop(99, *options))
            rows.append(row(" ".join(["99 Hz", *options]), lost * 99 / HIGH_RATE, own))
        rows.append(row(f"{RATE} Hz", *gaps(target, evalsnoop(RATE))))
        rows.append(row(f"{RATE} Hz, of another process", *gaps(target, evalsnoop(RATE), crowd)))
        rows.append(row(f"{RATE} Hz, 200 idle threads", *gaps(crowd, evalsnoop(RATE))))
        rows += [row(f"the same, by {peer}", *gaps(crowd, command))
                 for peer, (version, command) in rivals().items() if version == "3.13"]
    print_table("A loop 30 frames deep on 3.13, by the gaps in its readings of the clock", rows)


WORKER = """
import json, time
print(flush=True)
while True:
    json.loads(json.dumps([{"key": str(number)} for number in range(2000)], indent=1))
    time.sleep(0.3)
"""


def many():
    """--all, in a PID namespace that holds nothing but this benchmark, and ends with it."""
    if os.getpid() != 1:
        subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                        sys.executable, __file__, "many"], check=True)
        return
    versions = [python(version) for version in ("3.9", "3.11", "3.13", "3.15")]
    workers = [Stepper([versions[number % 4], "-c", WORKER]) for number in range(100)]
    tracer = subprocess.Popen([EVALSNOOP, "profile", "--all", "-o", os.devnull],
                              stderr=subprocess.PIPE, text=True)
    assert "(101 so far)" in tracer.stderr.readline()
    pids = [tracer.pid, *(worker.pid for worker in workers)]
    before, seconds = list(map(cpu_seconds, pids)), 10
    time.sleep(seconds)
    own, *busy = [100 * (cpu_seconds(pid) - used) / seconds for pid, used in zip(pids, before)]
    peak = megabytes(tracer.pid, "VmHWM")
    print_table(f"profile --all over 100 processes that use {sum(busy):.0f}% of a core", [
        ["", "measured", "target"],
        ["loader's CPU", f"{own:.2f}%", f"1% {verdict(own, 1)}"],
        ["loader's peak memory", f"{peak:.0f} MB", f"100 MB {verdict(peak, 100)}"],
        ["BPF maps", f"{map_megabytes(tracer.pid):.0f} MB", ""]])


if __name__ == "__main__":
    main(workloads, peers, loop, many)
