"""A workload for PyPy, in steps: jitted.py NAME. Each prints the CPU time that it took."""
import json
import re
import sys
import time

TEXT = "the quick brown fox jumps over the lazy dog " * 200
RECORDS = [{"id": i, "name": f"item {i}", "tags": ["a", "b"]} for i in range(200)]


def scramble(x):
    return (x * 31 + 7) % 1000003


def loop():
    x = 1
    for _ in range(200000):
        x = scramble(x)
    return x


def descend(depth):
    return descend(depth - 1) + 1 if depth else loop()


def deep():
    descend(500)


def library():
    json.loads(json.dumps(RECORDS, indent=1))
    sorted(re.findall(r"\w+", TEXT), key=len)


def step(work):
    began = time.thread_time()
    for _ in range(10):
        work()
    return time.thread_time() - began


def main(work):
    for _ in range(20):
        step(work)
    print("ready", flush=True)
    for _ in sys.stdin:
        print(step(work), flush=True)


main(globals()[sys.argv[1]])
