"""Functions and generators that call each other at random, and keep their own count of that.

Usage: random_calls.py THREADS. It prints JSON: [calls, primitive calls] for each function and for
each "caller > callee", and the resumes of each generator.
"""
import _thread
import json
import sys
import time

FUNCTIONS, GENERATORS, ROUNDS = 5, 3, 80
MOST_SUSPENDED = 24  # more could fill MicroPython's heap
FUNCTION = """
def node{0}(walk):
    walk.begin("node{0}")
    try:
        for _ in range(walk.branches()):
            {1}
        if not walk.roll(9):
            raise Failure
    finally:
        walk.stack.pop()
"""
GENERATOR = """
def node{0}(walk):
    entry = walk.begin("node{0}")
    while True:
        for _ in range(walk.branches()):
            {1}
        walk.stack.pop()
        if walk.is_over or not walk.roll(3):
            return
        yield
        walk.resume(entry)
"""
# This is no function, since that would be the caller of every node.
STEP = """callee, generator = walk.choose()
            try:
                if generator is None:
                    callee(walk)
                else:
                    next(generator)
                    walk.suspended.append(generator)
            except (Failure, StopIteration):
                pass"""


class Failure(Exception):
    pass


class Walk:
    def __init__(self, seed):
        self.seed, self.stack, self.suspended, self.is_over = seed, [], [], False
        self.counts, self.resumes = {}, {}

    def roll(self, sides):
        self.seed = (self.seed * 75 + 74) % 65537
        return self.seed // 7 % sides

    def branches(self):
        if not self.roll(150):
            time.sleep(0)  # so that other threads run in mid-call
        if self.is_over or len(self.stack) > 40:
            return 0
        return (0, 0, 1, 1, 1, 3)[self.roll(6)]

    def choose(self):
        if len(self.suspended) > self.roll(MOST_SUSPENDED):
            return None, self.suspended.pop(self.roll(len(self.suspended)))
        number = self.roll(len(NODES))
        return NODES[number], NODES[number](self) if number >= FUNCTIONS else None

    def count(self, key, is_recursive):
        counts = self.counts.setdefault(key, [0, 0])
        counts[0] += 1
        counts[1] += not is_recursive

    def begin(self, name):
        entry = (self.stack[-1][1] if self.stack else "run", name)
        self.count(name, name in [callee for _, callee in self.stack])
        self.count("%s > %s" % entry, entry in self.stack)
        self.stack.append(entry)
        return entry

    def resume(self, entry):
        self.resumes[entry[1]] = self.resumes.get(entry[1], 0) + 1
        self.stack.append(entry)


def run(walk, done):
    for _ in range(ROUNDS):
        try:
            NODES[0](walk)
        except Failure:
            pass
    walk.is_over = True
    for generator in walk.suspended:
        try:
            next(generator)
        except StopIteration:
            pass
    done.release()


def main(threads):
    _thread.stack_size(1 << 20)  # MicroPython's default holds few frames
    walks = [(Walk(seed + 1), _thread.allocate_lock()) for seed in range(threads)]
    for walk, done in walks:
        done.acquire()
        _thread.start_new_thread(run, (walk, done))
    counts, resumes = {}, {}
    for walk, done in walks:
        done.acquire()
        for key, pair in walk.counts.items():
            counts[key] = [a + b for a, b in zip(pair, counts.get(key, (0, 0)))]
        for key, count in walk.resumes.items():
            resumes[key] = resumes.get(key, 0) + count
    print(json.dumps({"counts": counts, "resumes": resumes}))


for index in range(FUNCTIONS + GENERATORS):
    exec((FUNCTION if index < FUNCTIONS else GENERATOR).format(index, STEP))
NODES = [globals()["node%d" % index] for index in range(FUNCTIONS + GENERATORS)]
main(int(sys.argv[1]))
