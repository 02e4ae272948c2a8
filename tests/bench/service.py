"""A service of five workers, which mostly sleep, and which end and are replaced all the time.

service.py fork|exec SECONDS FILE: a worker lives that long on average, and adds a byte to the file
for each request that it has handled. All end when their input does.
"""
import json
import os
import random
import select
import sys
import time

how, lifetime, path = sys.argv[1:]


class Order:
    def __init__(self, number):
        self.number, self.items = number, [{"sku": f"a{i}", "price": i / 3} for i in range(40)]


def handle(number):
    order = Order(number)
    items = json.loads(json.dumps(order.items))
    return sum(item["price"] for item in sorted(items, key=lambda item: item["sku"]))


def is_told_to_end(patience):
    return select.select([0], [], [], patience)[0]


def work():
    end = time.monotonic() + random.uniform(0, 2 * float(lifetime))
    with open(path, "ab", buffering=0) as handled:
        while time.monotonic() < end and not is_told_to_end(random.uniform(0.5, 1.5)):
            handle(random.randrange(1000))
            handled.write(b".")


def start_worker():
    if os.fork():
        return
    if how == "exec":
        os.execv(sys.executable, [sys.executable, __file__, "worker", lifetime, path])
    work()
    os._exit(0)


def supervise():
    for _ in range(5):
        start_worker()
    while os.wait() and not is_told_to_end(0):
        start_worker()
    for _ in range(4):
        os.wait()


work() if how == "worker" else supervise()
