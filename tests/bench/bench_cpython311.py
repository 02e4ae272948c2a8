"""What the probes cost on CPython 3.11, by the methods and the bars of 3.13."""
import os

os.environ["CPYTHON"] = "3.11"

import bench_probes  # noqa: E402
import bench_why  # noqa: E402
from harness import main  # noqa: E402


def slow_downs():
    if bench_probes.PEERS.pop("sys.monitoring", None):
        bench_probes.PEERS["sys.settrace"] = "settrace_opcodes"
    bench_probes.slow_downs()


def other_verbs():
    bench_why.slow_downs()
    bench_why.threaded()


if __name__ == "__main__":
    main(slow_downs, bench_probes.idle_instructions, other_verbs)
