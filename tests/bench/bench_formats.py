"""Times `report` and `diff` on large profiles, and the page in a browser. Exits 1 on a miss."""
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
READERS = ROOT / "tests/support/readers"
EVALSNOOP = pathlib.Path(os.environ.get("BUILD", ROOT / "build")).resolve() / "evalsnoop"

STACKS = 100_000
MOST_SECONDS, MOST_MEGABYTES = 2, 500
MOST_GROWTH = 13  # for ten times the stacks
FORMATS = ["text", "json", "html", "svg", "csv", "pprof", "folded", "speedscope", "vmprof"]
VIEWS = ["--tree", "--callers", "--own", "--sort=cumulative", "--function=Service1.*"]
GROWN_FORMATS = ["json", "pprof", "folded"]


def write_recording(stacks):
    with open(f"{stacks}.json", "w") as out:
        subprocess.run([sys.executable, READERS / "recordings.py", "large", str(stacks)],
                       stdout=out, check=True)
    return out.name


def measure(*arguments, runs):
    """The best seconds of some runs, and the peak resident megabytes. Output is thrown away."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        pid = os.spawnv(os.P_NOWAIT, EVALSNOOP, [EVALSNOOP, *arguments, "-o", os.devnull])
        _, status, usage = os.wait4(pid, 0)
        if status:
            sys.exit(f"evalsnoop {' '.join(arguments)} failed")
        results.append((time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6))
    return min(results)


def show(what, seconds, megabytes, verdict):
    print(f"  {what:<12}{seconds:6.2f} s{megabytes:7.0f} MB  {verdict}", flush=True)


def main():
    small, results, missed = write_recording(STACKS), {}, False
    print(f"{STACKS:,} stacks, {os.path.getsize(small) / 1e6:.0f} MB, loaded and exported "
          f"(target: under {MOST_SECONDS} s and {MOST_MEGABYTES} MB)")
    for name in FORMATS + VIEWS:
        option = name if name in VIEWS else f"--format={name}"
        seconds, megabytes = results[name] = measure("report", small, option, runs=3)
        met = seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES
        missed |= not met
        show(name.split("=")[0], seconds, megabytes, "ok" if met else "MISSED")
    show("diff of two", *measure("diff", small, small, runs=3), "")

    large = write_recording(10 * STACKS)
    print(f"{10 * STACKS:,} stacks (target: at most {MOST_GROWTH} times as much)")
    for name in GROWN_FORMATS:
        result = measure("report", large, "--format", name, runs=1)
        growth = [big / little for big, little in zip(result, results[name])]
        met = max(growth) <= MOST_GROWTH
        missed |= not met
        show(name, *result, f"{growth[0]:.1f}x, {growth[1]:.1f}x  {'ok' if met else 'MISSED'}")

    subprocess.run([EVALSNOOP, "report", small, "-o", "page.html"], check=True)
    print(f"The page of {STACKS:,} stacks in headless Chromium, until the next frame")
    timings = subprocess.check_output(["/usr/bin/python3", "-B", READERS / "page.py", "timings",
                                       "page.html"])
    for action, seconds in json.loads(timings).items():
        print(f"  {action:<12}{seconds:6.2f} s")
    return int(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main())
