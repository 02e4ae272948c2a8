"""Work whose counts are known. Each round is one call of unit(), one Widget and one MATCH_MAPPING.

As a script, it does as many rounds as each line of input says, and "spin" keeps it busy between.
"""
import select
import sys

from steps import step


class Widget:
    pass


def unit(number):
    Widget()
    match number:
        case {}:
            pass
    return ~number


def rounds(count):
    for number in range(count):
        unit(number)


def spin_until_told():
    poller = select.poll()
    poller.register(0)
    while not poller.poll(0):
        for _ in range(100000):
            pass


def serve(spin=False):
    word = "ready"
    while True:
        if spin:
            print(word, flush=True)
            spin_until_told()
            word = "spun"
        count = step(word)
        if not count.isdigit():
            return
        rounds(int(count))
        word = "done"


if __name__ == "__main__":
    serve("spin" in sys.argv)
