"""What the probes cost in MicroPython, on the perf_bench suite of its own source."""
import os
import re
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import (BUILD, EVALSNOOP, HERE, Counted, Stepper, interleaved, main, output_of,
                     print_ratios, print_table, verdict)

PROBED, PLAIN, SETTRACE = (str(BUILD / f"micropython{twin}/bin/micropython")
                           for twin in ("", "-plain", "-settrace"))
MODES = ("opcodes", "allocs", "calls", "lines", "profile")
TARGETS = {"opcodes": 1.15, "allocs": 1.20, "calls": 1.40}
STEP_SECONDS = 0.02
PINNED = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
FOLDER = tempfile.TemporaryDirectory()

# Follows a benchmark's text. Its argument is how often a step runs the benchmark.
DRIVER = """
import sys, time
run = bm_setup(bm_params[max(size for size in bm_params if size[0] <= 100 and size[1] <= 100)])[0]
run()
print("ready")
while sys.stdin.readline():
    began = time.ticks_us()
    for _ in range(int(sys.argv[1])):
        run()
    print(time.ticks_diff(time.ticks_us(), began) / 1e6)
"""


def benchmarks():
    tarball = output_of([HERE.parent.parent / "scripts/fetch-source.sh", "micropython"]).strip()
    scripts = {}
    with tarfile.open(tarball) as source:
        for member in source:
            if match := re.search(r"/tests/perf_bench/(\w+_\w+)\.py$", member.name):
                script = Path(FOLDER.name, f"{match[1]}.py")
                script.write_text(source.extractfile(member).read().decode() + DRIVER)
                scripts[match[1]] = str(script)
    return dict(sorted(scripts.items()))


def repeats_for(script):
    target = Stepper([PLAIN, script, "1"])
    seconds = min(float(target.step()) for _ in range(3))
    target.communicate()
    return str(max(1, round(STEP_SECONDS / seconds)))


def slow_downs():
    times = {}
    for name, script in benchmarks().items():
        if name.startswith("viper"):  # machine code has no probes, and would flatter the mean
            continue
        arguments = [script, repeats_for(script)]
        plain, probed, settrace = ([*PINNED, build, *arguments]
                                   for build in (PLAIN, PROBED, SETTRACE))
        commands = {"plain": plain, "idle": probed, "idle settrace": settrace}
        for mode in MODES:
            commands[mode] = [EVALSNOOP, mode, "-o", os.devnull, "--", *probed]
        times[name] = interleaved(commands, slow=["idle settrace"])
    print_ratios("Time over the unpatched MicroPython", times, TARGETS)


def count_instructions(interpreter, script):
    """Of one step, which lies between two readings of the clock."""
    target = Counted("time_ticks_us", [interpreter, script, "1"])
    target.step()
    return target.instructions()[1]


def added_instructions(script):
    return 100 * (count_instructions(PROBED, script) / count_instructions(PLAIN, script) - 1)


def idle_instructions():
    scripts = benchmarks()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        added = list(pool.map(added_instructions, scripts.values()))
    rows = [[name, f"{percent:+.2f}%"] for name, percent in zip(scripts, added)]
    print_table("Instructions added while nobody traces, by callgrind", rows)
    worst = max(added)
    print(f"worst {worst:+.2f}%; target +1%: {verdict(worst, 1)}")


def machine_code():
    def size(interpreter):
        return int(re.search(r"^\.text +(\d+)", output_of(["size", "-A", interpreter]), re.M)[1])

    print_table("Machine code added to MicroPython",
                [[name, f"{(size(build) - size(PLAIN)) / 1000:.1f} KB"]
                 for name, build in (("probes", PROBED), ("settrace build", SETTRACE))])


if __name__ == "__main__":
    main(slow_downs, idle_instructions, machine_code)
