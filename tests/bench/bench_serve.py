"""What `serve` costs: a service's throughput, the time of a large scrape, and memory over time."""
import contextlib
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import harness

PYTHON = harness.interpreter("cpython-3.13")
TARGETS = harness.HERE.parent / "targets"
LOAD_SECONDS = int(os.environ.get("LOAD_SECONDS", "120"))
CHURN_SECONDS = int(os.environ.get("CHURN_SECONDS", "600"))
SERVE_OPTIONS = os.environ.get("SERVE_OPTIONS", "").split()
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url):
    with OPENER.open(url, timeout=60) as answer:
        return answer.read()


@contextlib.contextmanager
def running(command, pattern, **environment):
    """Gives a process, and the URL that it has logged, once its log matches."""
    with tempfile.TemporaryFile("a+") as log:
        process = subprocess.Popen(command, stderr=log, env={**harness.ENVIRONMENT, **environment})
        try:
            while not (found := re.search(pattern, os.pread(log.fileno(), 9999, 0).decode(), re.S)):
                assert process.poll() is None, os.pread(log.fileno(), 9999, 0).decode()
                time.sleep(0.05)
            process.url = found[1]
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()


def serving(pid, *options):
    command = [harness.EVALSNOOP, "serve", "--listen", "127.0.0.1:0", "-p", str(pid), *options]
    return running(command, r"listening on (\S+)/\n.*evalsnoop: tracing")


@contextlib.contextmanager
def gunicorn(max_requests, *wrapper):
    with tempfile.TemporaryDirectory() as packages:
        for name in "gunicorn", "pkg_resources":
            Path(packages, name).symlink_to(Path("/usr/lib/python3/dist-packages", name))
        with running([*wrapper, PYTHON, "-m", "gunicorn", "--workers", "4", "--bind", "127.0.0.1:0",
                      "--max-requests", str(max_requests), "storefront:application"],
                     r"Listening at: (\S+) ", PYTHONPATH=f"{packages}:{TARGETS}") as process:
            fetch(process.url)
            yield process


def cpu_seconds(pid):
    """Of a process and its children, living or reaped."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return (sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") +
            sum(cpu_seconds(int(child)) for child in children))


def settled_cpu_seconds(pid):
    """A worker that is reaped during one reading is missing from it, so two must agree."""
    earlier, later = -1, cpu_seconds(pid)
    while abs(later - earlier) > 0.015:
        earlier, later = later, cpu_seconds(pid)
    return later


def compare(traced, plain):
    """Loads both at once. Gives the traced one's requests per CPU second, as a share of the
    other's, and the same for a service that has one CPU and must run `serve` on it too."""
    with serving(traced.pid, *SERVE_OPTIONS) as server:
        processes = traced, plain, server
        before = [settled_cpu_seconds(process.pid) for process in processes]
        loads = [subprocess.Popen(["ab", "-q", "-c", "4", "-t", str(LOAD_SECONDS), "-n", "1000000",
                                   shop.url + "/"], stdout=subprocess.PIPE, text=True)
                 for shop in (traced, plain)]
        for _ in range(LOAD_SECONDS // 10):
            time.sleep(10)
            fetch(server.url + "/metrics")
        done = [int(re.search(r"Complete requests: +(\d+)", load.communicate()[0])[1])
                for load in loads]
        cpu = [settled_cpu_seconds(each.pid) - start for each, start in zip(processes, before)]
    print(f"traced: {done[0]:,} requests in {cpu[0]:.2f} CPU s; "
          f"untraced: {done[1]:,} in {cpu[1]:.2f}; serve: {cpu[2]:.2f}")
    share = done[0] / cpu[0] / (done[1] / cpu[1])
    return share, share * (1 - cpu[2] / LOAD_SECONDS)


def throughput():
    """Two equal services share one CPU, so both meet the same noise. Then they swap roles."""
    pinned = "taskset", "-c", str(max(os.sched_getaffinity(0)))
    with gunicorn(1000, *pinned) as first, gunicorn(1000, *pinned) as second:
        rounds = [compare(first, second), compare(second, first)]
    costs = [[100 * (1 - share) for share in (*shares, harness.geometric_mean(shares))]
             for shares in zip(*rounds)]
    harness.print_table(
        f"Throughput that gunicorn loses under `serve {' '.join(SERVE_OPTIONS)}`",
        [["", "first", "swapped", "mean", "target"],
         ["in the service", *(f"{cost:.1f}%" for cost in costs[0]), ""],
         ["on one CPU with serve itself", *(f"{cost:.1f}%" for cost in costs[1]),
          f"2% {harness.verdict(costs[1][-1], 2)}"]])


def scrape():
    target = harness.Stepper([PYTHON, str(TARGETS / "many.py")])
    options = "--duty", "off", "-f", "job*", "--max-series", "11000"
    with target, serving(target.pid, *options) as server:
        print(3000, file=target.stdin, flush=True)
        target.stdout.readline()
        body, times = fetch(server.url + "/metrics"), []
        for _ in range(50):
            began = time.perf_counter()
            body = fetch(server.url + "/metrics")
            times.append(1000 * (time.perf_counter() - began))
    series = sum(not line.startswith(b"#") for line in body.splitlines())
    assert series >= 10000, series
    harness.print_table("A scrape, 50 times", [
        ["series", "median", "slowest", "target"],
        [f"{series:,}", f"{statistics.median(times):.1f} ms", f"{max(times):.1f} ms",
         f"100 ms {harness.verdict(max(times), 100)}"]])


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 976.5


def kernel_megabytes(pid):
    """Of the BPF maps that a process holds."""
    sizes = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            if found := re.search(r"memlock:\s+(\d+)\nmap_id:\s+(\d+)", path.read_text()):
                sizes[found[2]] = int(found[1])
    return sum(sizes.values()) / 1e6


def memory():
    """Twenty requests a second, a new worker for each five, and every URL in use."""
    with gunicorn(5) as shop, serving(shop.pid, "-f", "handler") as server:
        began, sizes, kernel = time.monotonic(), [], 0
        for second in range(CHURN_SECONDS):
            for _ in range(20):
                fetch(shop.url)
            body = fetch(server.url + "/metrics").decode()
            if second % 15 == 0:
                for path in "/", "/debug/pprof/allocs", "/debug/pprof/profile?seconds=1":
                    fetch(server.url + path)
            sizes.append(megabytes(server.pid, "VmRSS"))
            kernel = max(kernel, kernel_megabytes(server.pid))
            time.sleep(max(0, began + second + 1 - time.monotonic()))
        peak = megabytes(server.pid, "VmHWM")
    counted = int(re.search(r"^evalsnoop_function_calls_total.* (\d+)$", body, re.M)[1])
    fifth = len(sizes) // 5
    harness.print_table(
        f"Resident MB over {CHURN_SECONDS} s and {CHURN_SECONDS * 4:,} workers; "
        f"{counted:,} of {CHURN_SECONDS * 20:,} calls counted",
        [["most in each fifth", "peak", "target", "BPF maps"],
         ["  ".join(f"{max(sizes[i * fifth:][:fifth]):.1f}" for i in range(5)), f"{peak:.1f}",
          f"100 {harness.verdict(peak, 100)}", f"{kernel:.1f}"]])


if __name__ == "__main__":
    harness.main(throughput, scrape, memory)
