"""A stepped workload in which four threads make garbage and pass the GIL around."""
import time
from concurrent.futures import ThreadPoolExecutor

from workloads import WORKLOADS, time_steps

works = [WORKLOADS[name]() for name in ("allocation", "json", "objects", "ast")]


def job(work):
    work()
    for _ in range(50):
        time.sleep(0)


with ThreadPoolExecutor(4) as pool:
    time_steps(lambda: list(pool.map(job, works)))
