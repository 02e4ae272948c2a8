"""How many events `trace` carries, in each format."""
import subprocess
import tempfile
import time

from harness import (EVALSNOOP, HERE, PROBED, Stepper, main, map_megabytes, megabytes,
                     print_table)

TARGET = str(HERE / "traced.py")
FORMATS = ("text", "jsonl", "chrome", "pfw")
RATE = 1_000_000
SECONDS = 3


def carry(name, rate, folder):
    """Returns events sent a second, whether any were lost, and the loader's memory in MB."""
    target = Stepper([PROBED, TARGET, "flood", str(rate), str(SECONDS)])
    tracer = subprocess.Popen([EVALSNOOP, "trace", "--format", name, "-o", f"{folder}/trace", "-p",
                               str(target.pid)], stderr=subprocess.PIPE, text=True)
    assert tracer.stderr.readline().startswith("evalsnoop: tracing")
    sent = float(target.step())
    time.sleep(0.5)  # for the loader to catch up
    memory = megabytes(tracer.pid, "VmHWM") + map_megabytes(tracer.pid)
    tracer.terminate()
    warnings = tracer.communicate()[1]
    target.communicate()
    return sent, tracer.returncode != 0 or "lost" in warnings, memory


def throughput():
    rows = [["", "events a second", "loss", "loader and maps", "target"]]
    for name in FORMATS:
        for rate in (int(1.05 * RATE), 3 * RATE):
            with tempfile.TemporaryDirectory() as folder:
                sent, lost, memory = carry(name, rate, folder)
            bar = "" if rate > 2 * RATE else "met" if sent >= RATE and not lost else "MISSED"
            rows.append([name, f"{sent:,.0f}", "some" if lost else "none", f"{memory:.0f} MB", bar])
    print_table(f"Tracing everything for {SECONDS} s; the target is {RATE:,} without loss",
                rows)


if __name__ == "__main__":
    main(throughput)
