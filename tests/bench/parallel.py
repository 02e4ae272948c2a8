"""A stepped workload for a free-threaded build: so many threads run the same code at once."""
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from workloads import WORKLOADS, rarely_called

THREADS = int(sys.argv[1])
NAMES = ("recursion", "objects", "loops", "allocation", "difflib")
barrier, own = threading.Barrier(THREADS), threading.local()


def job(_):
    """Returns its thread's CPU seconds. Each thread has data of its own."""
    if not hasattr(own, "works"):
        own.works = [WORKLOADS[name]() for name in NAMES]
    barrier.wait()
    began = time.thread_time()
    rarely_called()
    for work in own.works:
        work()
    return time.thread_time() - began


with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(job, range(THREADS)))
    print("ready", flush=True)
    for _ in sys.stdin:
        print(sum(pool.map(job, range(THREADS))), flush=True)
