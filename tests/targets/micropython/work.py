"""As work.py in the folder above, with no `match`: the opcode of a round is DELETE_FAST."""
import select
import sys

from steps import say, wait


class Widget:
    pass


def unit(number):
    widget = Widget()
    del widget
    return ~number


def rounds(count):
    for number in range(count):
        unit(number)


if __name__ == "__main__":
    poller = select.poll()
    poller.register(sys.stdin, select.POLLIN)
    say("ready")
    while True:
        while "spin" in sys.argv and not poller.poll(0):
            for _ in range(100000):
                pass
        rounds(int(wait() or sys.exit()))
        say("done")
