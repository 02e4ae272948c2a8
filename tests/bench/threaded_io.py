"""A stepped workload of deep threads that pass the GIL on at every write. It prints CPU time."""
import os
import sys
import threading
import time

THREADS, DEPTH, WRITES = 8, 50, 2000


def work(depth):
    if depth:
        return work(depth - 1)
    with open(os.devnull, "wb", buffering=0) as sink:
        for _ in range(WRITES):
            os.write(sink.fileno(), b"x")
            sum(range(100))


print("ready", flush=True)
for _ in sys.stdin:
    began = time.process_time()
    threads = [threading.Thread(target=work, args=[DEPTH]) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(time.process_time() - began, flush=True)
