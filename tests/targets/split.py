"""Spends 60, 30 and 10 percent of its CPU time in three functions. Usage: split.py SECONDS"""
import sys
import time


def sixty(until):
    while time.thread_time() < until:
        for _ in range(2000):
            pass


def thirty(until):
    while time.thread_time() < until:
        for _ in range(2000):
            pass


class Tenth:
    def ten(self, until):
        while time.thread_time() < until:
            for _ in range(2000):
                pass


def main(seconds):
    start, rounds = time.thread_time(), 3
    for done in range(rounds):
        sixty(start + seconds * (done + 0.6) / rounds)
        thirty(start + seconds * (done + 0.9) / rounds)
        Tenth().ten(start + seconds * (done + 1) / rounds)


if __name__ == "__main__":
    main(float(sys.argv[1]))
