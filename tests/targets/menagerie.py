"""Makes objects of 1,500 types in turns, and tuples of several lengths. Usage: menagerie.py 0|1

With 0 it does all but make them. It prints the bytes of those objects, and of the tuples.
"""
import sys

ROUNDS = 10 * int(sys.argv[1])
KINDS = [type(f"Kind{number}", (), {"__slots__": [f"slot{i}" for i in range(number % 5)]})
         for number in range(1500)]
TURNS = [kind for number, kind in enumerate(KINDS) for _ in range(number % 7 + 1)]


def make(a=1):
    for kind in TURNS * ROUNDS:
        kind()
        (a,)
        (a, a, a, a, a)


make()
HEADER = sys.getsizeof([]) - [].__sizeof__()
print(ROUNDS * sum(HEADER + kind.__basicsize__ for kind in TURNS),
      ROUNDS * len(TURNS) * (sys.getsizeof((1,)) + sys.getsizeof((1, 1, 1, 1, 1))))
