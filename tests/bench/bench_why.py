"""What lines, allocs --stacks, --live and --peak, gc, gil and the per-event probes cost."""
import os
import subprocess
import time

from bench_probes import PLAIN, PROBED, SCRIPT, VERSION
from harness import (EVALSNOOP, HERE, PAIRS, Stepper, detach, interleaved, main, output_of,
                     print_ratios, print_table)
from workloads import WORKLOADS

BARS = {"lines": 1.5, "allocs --stacks": 1.25, "allocs --live": 1.35, "allocs --peak": 1.35}


def traced(mode, command):
    return [EVALSNOOP, *mode.split(), "-o", os.devnull, "--", *command]


def slow_downs():
    conda = output_of([HERE / "../../scripts/conda-env.sh", f"python={VERSION}", "memray"]).strip()
    with_memray = ["env", f"PYTHONPATH={conda}/lib/python{VERSION}/site-packages"]
    times = {}
    for name in WORKLOADS:
        times[name] = interleaved({
            "plain": [PLAIN, SCRIPT, name],
            **{mode: traced(mode, [PROBED, SCRIPT, name]) for mode in BARS},
            "sys.settrace": [PLAIN, SCRIPT, name, "settrace_lines"],
            "memray": [*with_memray, PLAIN, SCRIPT, name, "memray"],
        }, slow=("sys.settrace", "memray"))
    print_ratios(f"Time over the unpatched CPython {VERSION}", times, BARS)


def threaded():
    script, bars = str(HERE / "threaded.py"), {"gc": 1.03, "gil": 1.03}
    commands = {"plain": [PLAIN, script], "idle": [PROBED, script],
                **{mode: traced(mode, [PROBED, script]) for mode in bars}}
    print_ratios("A threaded workload", {"threaded": interleaved(commands, rounds=2 * PAIRS)}, bars)


def threaded_io():
    command = [PROBED, str(HERE / "threaded_io.py")]
    commands = {"plain": [PLAIN, command[1]], "idle": command, "gil": traced("gil", command),
                "serve": [EVALSNOOP, "serve", "--listen", "127.0.0.1:0", "--", *command]}
    print_ratios("CPU time of threads that write", {"writes": interleaved(commands, (), 5 * PAIRS)},
                 {"gil": 1.10, "serve": 1.10})


CALLS = """
def nothing(): return []
while not print(flush=True) and input() == "":
    for _ in range(100000): nothing()
"""


def timed_step(target):
    began = time.perf_counter()
    target.step()
    return time.perf_counter() - began


def per_event():
    rows = [["", "microseconds for each hit"]]
    for probe in ("call", "alloc", "line", "opcode"):
        target = Stepper([PROBED, "-c", CALLS])
        usual = timed_step(target)
        script = f'usdt:*:evalsnoop:{probe} {{ @ = count(); }} i:ms:500 {{ printf("on\\n"); }}'
        reader = subprocess.Popen(["bpftrace", "-q", "-B", "none", "-p", str(target.pid), "-e",
                                   script], stdout=subprocess.PIPE, text=True)
        reader.stdout.readline()
        extra = timed_step(target) - usual
        hits = int(detach(reader).split("@:")[1])
        target.communicate("end\n")
        rows.append([probe, f"{extra / hits * 1e6:.1f}"])
    print_table("Per-event probes, counted by bpftrace", rows)


if __name__ == "__main__":
    main(slow_downs, threaded, threaded_io, per_event)
