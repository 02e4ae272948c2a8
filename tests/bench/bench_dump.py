"""How long `dump` takes, and what `profile --tasks` costs. docs/overhead.md has the figures."""
import contextlib
import json
import resource
import signal
import statistics
import subprocess
import sys
import time

from harness import EVALSNOOP, HERE, ROUNDS, attach, detach, main, output_of, print_table, verdict

TARGETS = HERE.parent / "targets"


def pythons():
    conda = output_of([HERE.parent.parent / "scripts/conda-env.sh", "python=3.14"]).strip()
    return {"Debian's 3.11": "/usr/bin/python3", "3.14": f"{conda}/bin/python3"}


@contextlib.contextmanager
def running(*command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as target:
        try:
            target.stdout.readline()
            yield target
        finally:
            target.kill()


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_dump(pid):
    start, cpu = time.perf_counter(), children_cpu()
    output_of([EVALSNOOP, "dump", "-p", str(pid)])
    return time.perf_counter() - start, children_cpu() - cpu


def dump():
    rows = [["target", "tasks", "elapsed", "CPU", "target"]]
    for name, python in pythons().items():
        for count, bar in (20, 0.1), (10_000, 1):
            with running(python, "-B", TARGETS / "awaiting.py", "many", str(count)) as target:
                times = [timed_dump(target.pid) for _ in range(ROUNDS)]
            elapsed, cpu = map(statistics.median, zip(*times))
            rows.append([name, f"{count:,}", f"{elapsed:.3f} s", f"{cpu:.3f} s",
                         f"{bar} s {verdict(elapsed, bar)}"])
    print_table("dump, to text; each task is four frames deep", rows)


def serve_steps(count):
    """The target: tasks that take turns without a pause. For each line that it is sent, it says how
    much CPU time a fixed number of turns take."""
    import asyncio

    async def inner():
        await asyncio.sleep(0)

    async def worker():
        while True:
            await inner()

    async def measure():
        workers = [asyncio.ensure_future(worker()) for _ in range(count)]
        print("ready", flush=True)
        while workers and sys.stdin.readline():
            start = time.process_time()
            for _ in range(30_000 // count + 1):
                await asyncio.sleep(0)
            print(time.process_time() - start, flush=True)

    asyncio.run(measure())


def cpu_of(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def step(target):
    print(file=target.stdin, flush=True)
    return float(target.stdout.readline())


def slow_down(target):
    """The median of pairs of steps, between which the tracer is stopped and goes on."""
    tracer, ratios = attach(target.pid, "profile", "--tasks"), []
    for _ in range(20 * ROUNDS):
        traced = step(target)
        tracer.send_signal(signal.SIGSTOP)
        ratios.append(traced / step(target))
        tracer.send_signal(signal.SIGCONT)
    detach(tracer)
    return 100 * (statistics.median(ratios) - 1)


def tracer_load(target):
    """Its share of a core while the target is busy, in percent."""
    tracer = attach(target.pid, "profile", "--tasks")
    start, cpu = time.perf_counter(), cpu_of(tracer.pid)
    while time.perf_counter() - start < 4:
        step(target)
    share = 100 * (cpu_of(tracer.pid) - cpu) / (time.perf_counter() - start)
    detach(tracer)
    return share


def sampling_rate(target):
    recording = json.loads(output_of(
        [EVALSNOOP, "profile", "--tasks", "-p", str(target.pid), "-d", "2", "--format", "json"]))
    return sum(row["samples"] for row in recording["stacks"]) / recording["duration_ns"] * 1e9


def tasks():
    rows = [["target", "tasks", "slow-down", "target", "tracer", "target", "samples a second"]]
    for name, python in pythons().items():
        for count in 1000, 100_000:
            with running(python, "-B", __file__, "--serve", str(count)) as target:
                load = tracer_load(target)
                slow = slow_down(target) if count == 1000 else None
                cost = ["", ""] if slow is None else [f"{slow:.1f}%", f"1% {verdict(slow, 1)}"]
                rows.append([name, f"{count:,}", *cost,
                             f"{load:.1f}%", "" if slow is None else f"10% {verdict(load, 10)}",
                             f"{sampling_rate(target):,.0f}"])
    print_table("profile --tasks, on tasks that never rest", rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve_steps(int(sys.argv[2]))
    else:
        main(dump, tasks)
