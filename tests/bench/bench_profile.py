"""What `profile` costs, beside other samplers. Parts: costs, peers, many.

Each profiler attaches to one long-lived target, between two windows without it. Its total is the
target's slow-down plus its own CPU time, both as a share of one core, once it has started up.
"""
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import EVALSNOOP, HERE, ROUNDS, Stepper, main, output_of, print_table, verdict

HIGH_RATE = 9999
DEBIAN = "Debian's 3.11"


def conda(*packages):
    return output_of([HERE.parent.parent / "scripts/conda-env.sh", *packages]).strip() + "/bin/"


def python(version):
    return "/usr/bin/python3" if version == DEBIAN else conda(f"python={version}") + "python3"


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def stretch(target, seconds):
    print(seconds, file=target.stdin, flush=True)
    return float(target.stdout.readline())


def measure(target, command):
    """The target's slow-down under the profiler, and the profiler's own share of a core."""
    with tempfile.TemporaryDirectory() as folder:
        words = [str(word).format(pid=target.pid, out=f"{folder}/out") for word in command]
        profiler = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        stretch(target, 1 if "--native" in words else 0.4)
        began, used = time.monotonic(), cpu_seconds(profiler.pid)
        slowed = stretch(target, 1)
        own = (cpu_seconds(profiler.pid) - used) / (time.monotonic() - began)
        assert profiler.poll() is None, f"{words} ended early"
        profiler.send_signal(signal.SIGINT)
        profiler.wait()
        assert os.path.getsize(f"{folder}/out"), f"{words} recorded nothing"
    return slowed, own


def compare(version, idle_threads, commands):
    """{name: (slow-down, own CPU)} in percent: medians of interleaved rounds."""
    results = {name: [] for name in commands}
    with Stepper([python(version), HERE / "sampled.py", str(idle_threads)]) as target:
        before = stretch(target, 0.2)
        for _ in range(ROUNDS):
            for name, command in commands.items():
                slowed, own = measure(target, command)
                after = stretch(target, 0.2)
                results[name].append((200 * slowed / (before + after) - 100, 100 * own))
                before = after
    return {name: tuple(map(statistics.median, zip(*pairs))) for name, pairs in results.items()}


def evalsnoop(rate, *options):
    return [EVALSNOOP, "profile", "-F", rate, *options, "-p", "{pid}", "-o", "{out}"]


def costs():
    """At these rates the slow-down is close to the noise, so it is scaled down from a high rate."""
    rows = [["", "idle threads", "us a sample", "slow-down", "own CPU", "in all", "bar"]]
    modes = {"99 Hz": (99, (), 0.5), "999 Hz": (999, (), 3),
             "--native, 99 Hz": (99, ("--native",), 3)}
    for version, idle in ("3.13", 0), ("3.13", 200), (DEBIAN, 0):
        found = compare(version, idle, {
            **{name: evalsnoop(rate, *options) for name, (rate, options, _) in modes.items()},
            **{options: evalsnoop(HIGH_RATE, *options) for _, options, _ in modes.values()}})
        for name, (rate, options, bar) in modes.items():
            cost = 1e6 * (1 - 100 / (100 + found[options][0])) / HIGH_RATE
            slower, own = cost * rate / 1e4, found[name][1]
            rows.append([f"{version}, {name}", idle, f"{cost:.1f}", f"{slower:.2f}%", f"{own:.2f}%",
                         f"{slower + own:.2f}%", f"{bar}% {verdict(slower + own, bar)}"])
    print_table(f"profile, 30 frames deep; medians of {ROUNDS} rounds", rows)


def peers():
    tools = conda("py-spy", "austin")
    spy = [tools + "py-spy", "record", "-r", 999, "-f", "raw", "-p", "{pid}", "-o", "{out}"]
    rivals = {
        "3.13": {"py-spy": spy, "py-spy --nonblocking": [*spy, "--nonblocking"],
                 "Austin": [tools + "austin", "-s", "-i", 1001, "-p", "{pid}", "-o", "{out}"]},
        "3.15": {"profiling.sampling": [
            python("3.15"), "-m", "profiling.sampling", "attach", "-a", "--mode", "cpu", "-r", 999,
            "--collapsed", "-o", "{out}", "{pid}"]},
    }
    rows = [["", "idle threads", "slow-down", "own CPU", "in all", "evalsnoop is less"]]
    for idle in 0, 200:
        for version, commands in rivals.items():
            found = compare(version, idle, {"evalsnoop": evalsnoop(999), **commands})
            for name, (slower, own) in found.items():
                less = verdict(sum(found["evalsnoop"]), slower + own) if name in commands else ""
                rows.append([f"{version}, {name}", idle, f"{slower:.1f}%", f"{own:.1f}%",
                             f"{slower + own:.1f}%", less])
    print_table(f"Samplers at 999 Hz, 30 frames deep; medians of {ROUNDS} rounds", rows)


WORKER = """
import json, time
print(flush=True)
while True:
    json.loads(json.dumps([{"key": str(number)} for number in range(2000)], indent=1))
    time.sleep(0.3)
"""


def kernel_bytes(pid):
    lines = [line.split() for path in Path(f"/proc/{pid}/fdinfo").iterdir()
             for line in path.read_text().splitlines()]
    maps, size = {}, 0
    for words in lines:
        if words[:1] == ["memlock:"]:
            size = int(words[1])
        elif words[:1] == ["map_id:"]:
            maps[words[1]] = size
    return sum(maps.values())


def many():
    """--all, in a PID namespace that holds nothing but this benchmark, and ends with it."""
    if os.getpid() != 1:
        subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                        sys.executable, __file__, "many"], check=True)
        return
    versions = [python(version) for version in ("3.9", DEBIAN, "3.13", "3.15")]
    workers = [Stepper([versions[number % 4], "-c", WORKER]) for number in range(100)]
    tracer = subprocess.Popen([EVALSNOOP, "profile", "--all", "-o", os.devnull],
                              stderr=subprocess.PIPE, text=True)
    assert "(101 so far)" in tracer.stderr.readline()
    pids = [tracer.pid, *(worker.pid for worker in workers)]
    before, seconds = list(map(cpu_seconds, pids)), 20
    time.sleep(seconds)
    own, *busy = [100 * (cpu_seconds(pid) - used) / seconds for pid, used in zip(pids, before)]
    status = Path(f"/proc/{tracer.pid}/status").read_text()
    peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print_table(f"profile --all over 100 processes that use {sum(busy):.0f}% of a core", [
        ["", "measured", "bar"],
        ["loader's CPU", f"{own:.2f}%", f"1% {verdict(own, 1)}"],
        ["loader's peak memory", f"{peak:.0f} MB", f"100 MB {verdict(peak, 100)}"],
        ["BPF maps", f"{kernel_bytes(tracer.pid) / 1e6:.0f} MB", ""]])


if __name__ == "__main__":
    main(costs, peers, many)
