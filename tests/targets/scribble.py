"""Damages the memory of a stopped process: scribble.py PID SEED.

One word in fifty is replaced by another that is near it in memory, or by a random number. That
makes loops, objects of the wrong type, and huge sizes.
"""
import array
import random
import sys

pid, seed = sys.argv[1:]
random.seed(seed)
with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
    for span, rights, *rest in [line.split() for line in maps]:
        start, end = (int(part, 16) for part in span.split("-"))
        if rights != "rw-p" or rest[3:] not in ([], ["[heap]"]) or end - start >= 8 << 20:
            continue
        memory.seek(start)
        words = array.array("Q", memory.read(end - start))
        for at in random.sample(range(len(words)), len(words) // 50):
            words[at] = random.choice([words[at - random.randrange(64)]] * 3 + [
                start + 8 * at - 8 * random.randrange(16), random.getrandbits(64),
                random.getrandbits(20)])
        memory.seek(start)
        memory.write(words)
