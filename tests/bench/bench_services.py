"""What `--service` adds to the start of an interpreter, which waits while its name is read."""
import os
import statistics
import subprocess
import sys
import time

from harness import ENVIRONMENT, EVALSNOOP, detach, interpreter, main, print_table

PYTHON = interpreter("stock-3.14")


def of_service(name):
    return {**ENVIRONMENT, "OTEL_SERVICE_NAME": name}


def start_seconds(name):
    began = time.perf_counter()
    subprocess.run([PYTHON, "-c", "pass"], env=of_service(name), check=True)
    return time.perf_counter() - began


def starts():
    times = {"no tracer": [], "another service": [], "the traced service": []}
    with subprocess.Popen([PYTHON, "-c", "print(flush=True); input()"], env=of_service("shop"),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        for _ in range(10):
            times["no tracer"] += [start_seconds("mail") for _ in range(10)]
            tracer = subprocess.Popen([EVALSNOOP, "gc", "--service", "shop", "-o", os.devnull],
                                      stderr=subprocess.PIPE)
            assert tracer.stderr.readline().startswith(b"evalsnoop: tracing")
            for _ in range(10):
                times["another service"].append(start_seconds("mail"))
                times["the traced service"].append(start_seconds("shop"))
            detach(tracer)
        first.communicate(b"\n")
    print_table("The start of a prepared CPython 3.14 under `gc --service`", [
        ["", "median ms"],
        *([name, f"{statistics.median(all) * 1e3:.1f}"] for name, all in times.items())])


if __name__ == "__main__":
    if os.getpid() != 1 and os.geteuid() == 0:  # so that it meets only its own processes
        os.execvp("unshare", ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                              sys.executable, *sys.argv])
    main(starts)
