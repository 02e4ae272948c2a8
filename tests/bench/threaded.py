"""Four threads share some workloads, and make garbage. Prints the seconds that it all took."""
import queue
import threading
import time

from workloads import WORKLOADS

works = [WORKLOADS[name]() for name in ("allocation", "json", "objects", "ast")]
jobs = queue.Queue(4)


def worker():
    while work := jobs.get():
        work()
        for _ in range(50):
            time.sleep(0)


threads = [threading.Thread(target=worker) for _ in range(4)]
began = time.perf_counter()
for thread in threads:
    thread.start()
for job in works * 8 + [None] * len(threads):
    jobs.put(job)
for thread in threads:
    thread.join()
print(time.perf_counter() - began)
