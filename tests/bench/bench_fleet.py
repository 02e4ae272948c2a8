"""What one `serve` costs on a host with many services. docs/overhead.md has the method."""
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import harness
from bench_serve import fetch, kernel_megabytes, megabytes, running

PYTHON = harness.interpreter("stock-3.14")
SECONDS = int(os.environ.get("FLEET_SECONDS", "600"))
WORKER_SECONDS = os.environ.get("WORKER_SECONDS", "60")
INTERVAL = 15


def start_services(count, handled):
    """Every tenth starts its workers as new programs, and the others fork them."""
    return [subprocess.Popen([PYTHON, harness.HERE / "service.py", "fork" if i % 10 else "exec",
                              WORKER_SECONDS, handled], stdin=subprocess.PIPE,
                             env={**harness.ENVIRONMENT, "OTEL_SERVICE_NAME": f"service{i}"})
            for i in range(count)]


def total(body, name):
    return sum(map(float, re.findall(rf"^evalsnoop_{name}\S* (\S+)$", body, re.M)))


def take_profiles(url, delay, over, failures):
    """As Alloy does for one target."""
    due = time.monotonic() + delay
    while not over.wait(due - time.monotonic()):
        due += INTERVAL
        try:
            fetch(url.replace("KIND", "allocs"))
            fetch(url.replace("KIND", "profile") + f"&seconds={INTERVAL - 1}")
        except OSError as failure:
            failures.append(failure)


def watch(server, seconds):
    """Scrapes it for so long. Gives its share of a core, its sizes, and the times of scrapes."""
    began, before = time.monotonic(), fetch(server.url + "/metrics").decode()
    sizes, times = [], []
    for number in range(1, seconds // INTERVAL + 1):
        time.sleep(max(0, began + number * INTERVAL - time.monotonic()))
        asked = time.perf_counter()
        body = fetch(server.url + "/metrics").decode()
        times.append(1000 * (time.perf_counter() - asked))
        sizes.append(megabytes(server.pid, "VmRSS"))
    used = total(body, "cpu_seconds_total") - total(before, "cpu_seconds_total")
    return 100 * used / (time.monotonic() - began), sizes, times


def watch_with_profiles(server, services, seconds):
    over, failures = threading.Event(), []
    scrapers = [threading.Thread(target=take_profiles, args=(
        f"{server.url}/debug/pprof/KIND?service=service{i}", i * INTERVAL / services, over, failures
    ), daemon=True) for i in range(services)]
    for scraper in scrapers:
        scraper.start()
    figures = watch(server, seconds)
    over.set()
    for scraper in scrapers:
        scraper.join()
    assert not failures, failures
    return figures


def report(title, server, shares, sizes, times):
    peak, fifth = megabytes(server.pid, "VmHWM"), max(len(sizes) // 5, 1)
    fifths = [f"{max(sizes[i:i + fifth]):.1f}" for i in range(0, len(sizes) - fifth + 1, fifth)]
    harness.print_table(title, [
        ["", "result", "target"],
        *([f"share of a core, {name}", f"{share:.2f}%", f"2% {harness.verdict(share, 2)}"]
          for name, share in shares.items()),
        ["resident MB, at the peak", f"{peak:.1f}", f"150 {harness.verdict(peak, 150)}"],
        ["the most in each fifth of the time", " ".join(fifths), ""],
        ["MB of BPF maps", f"{kernel_megabytes(server.pid):.1f}", ""],
        ["median scrape", f"{statistics.median(times):.1f} ms", ""],
        ["slowest scrape", f"{max(times):.1f} ms", f"100 ms {harness.verdict(max(times), 100)}"]])


def measure(count, seconds):
    command = [harness.EVALSNOOP, "serve", "--listen", "127.0.0.1:0", "-f", "handle"]
    with running(command, r"listening on (\S+)/\n.*evalsnoop: tracing") as server, \
            tempfile.NamedTemporaryFile() as handled:
        services = start_services(count, handled.name)
        time.sleep(INTERVAL)
        alone, _, _ = watch(server, min(seconds, 120))
        share, sizes, times = watch_with_profiles(server, count, seconds)
        for service in services:
            service.stdin.close()
        for service in services:
            service.wait()
        body = fetch(server.url + "/metrics").decode()
        series = len(re.findall("^evalsnoop", body, re.M))
        report(f"{count * 6} processes in {count} services for {seconds} s: {series:,} series; "
               f"{total(body, 'function_calls_total'):,.0f} of "
               f"{Path(handled.name).stat().st_size:,} calls counted", server,
               {"for metrics": alone, "with each service's profiles": share}, sizes, times)
        print(*re.findall(r"^evalsnoop_lost_total.* [1-9]\d*$", body, re.M), sep="\n")


def small():
    measure(5, min(SECONDS, 120))


def large():
    measure(50, SECONDS)


if __name__ == "__main__":
    harness.need_root()
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                              sys.executable, *sys.argv])
    harness.main(small, large)
