"""CPU-bound workloads. Usage: workloads.py NAME [PEER]

Runs the workload once for each line of input, and prints the CPU seconds that it took: some 0.02.
"""
import ast
import asyncio
import difflib
import json
import os
import random
import re
import sys
import time

import applications

WORDS = "order item price total customer invoice tax ship north south refund batch".split()


def sentences(count, seed):
    dice = random.Random(seed)
    return [" ".join(dice.choices(WORDS, k=8)) + f" {dice.randrange(10**6)}" for _ in range(count)]


def rarely_called():
    """What `calls -f` selects: it is called about once a millisecond."""


def recursion():
    """Call-heavy: nothing but tiny calls."""
    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)
    return lambda: fib(26)


def objects():
    """Call-heavy: methods and properties of small objects."""
    class Account:
        def __init__(self, number):
            self.number, self.entries = number, []

        @property
        def balance(self):
            return sum(self.entries[-4:])

        def post(self, amount):
            if amount > 0 or self.balance > -amount:
                self.entries.append(amount)

    def work():
        accounts = [Account(number) for number in range(500)]
        for turn in range(80000):
            accounts[turn % 500].post(turn % 97 - 40)
    return work


def loops():
    """Loop-heavy: a sieve and a matrix product."""
    def work():
        flags = [True] * 120000
        for number in range(2, len(flags)):
            if flags[number]:
                for multiple in range(number * number, len(flags), number):
                    flags[multiple] = False
        matrix = [[(i * j) % 7 for j in range(50)] for i in range(50)]
        for row in matrix:
            for j in range(50):
                total = 0
                for k in range(50):
                    total += row[k] * matrix[k][j]
    return work


def floats():
    """Arithmetic: points that escape from the Mandelbrot set."""
    def work():
        for row in range(70):
            for column in range(100):
                a, b, x, y = column / 40 - 2, row / 35 - 1, 0.0, 0.0
                for _ in range(50):
                    x, y = x * x - y * y + a, 2.0 * x * y + b
                    if x * x + y * y > 4.0:
                        break
    return work


def allocation():
    """Allocation-heavy: dictionaries, tuples, lists and strings."""
    def work():
        rows = [{"id": i, "tags": [f"t{i % 13}", str(i)], "at": (i, i / 3)} for i in range(15000)]
        groups = {}
        for row in rows:
            groups.setdefault(row["tags"][0], []).append((row["id"], *row["at"]))
    return work


def json_():
    """The C encoder and decoder, and the Python encoder that streaming uses."""
    data = [{"id": i, "text": text, "sizes": [i, i / 7, None]}
            for i, text in enumerate(sentences(1500, 1))]
    return lambda: (json.loads(json.dumps(data)), list(json.JSONEncoder().iterencode(data)))


def re_():
    """Compiling patterns, which is Python, and matching them, which is C."""
    text = "\n".join(sentences(500, 2))

    def work():
        re.purge()
        for word in WORDS:
            for tail in (r"\s+(\w+)", r"(?: \w+){2} (\d{3,})", r" (tax|ship|[a-n]+)\b"):
                re.sub(word + tail, lambda match: match[1].upper(), text)
    return work


def difflib_():
    old = sentences(60, 3)
    new = [line.replace("tax", "vat") for line in old[::2]] + sentences(4, 4)
    return lambda: list(difflib.ndiff(old, new))


def ast_():
    with open(difflib.__file__, encoding="utf-8") as source:
        text = source.read()
    return lambda: ast.unparse(ast.parse(text))


def asyncio_():
    async def worker(queue):
        for _ in range(100):
            await queue.put(await queue.get() + 1)
            await asyncio.sleep(0)

    async def main():
        queue = asyncio.Queue()
        queue.put_nowait(0)
        await asyncio.gather(*(worker(queue) for _ in range(30)))
    return lambda: asyncio.run(main())


WORKLOADS = {make.__name__.rstrip("_"): make for make in (
    recursion, objects, loops, floats, allocation, json_, re_, difflib_, ast_, asyncio_,
    applications.django, applications.server, applications.sympy, applications.pytest)}


def time_steps(work, clock=time.process_time):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    work()
    print("ready", flush=True)
    for _ in sys.stdin:
        began = clock()
        for _ in range(20):
            rarely_called()
        work()
        print(clock() - began, flush=True)


def main(name, peer=None):
    work = WORKLOADS[name]()
    if peer:
        import peers
        getattr(peers, peer)()
    time_steps(work)


if __name__ == "__main__":
    main(*sys.argv[1:])
