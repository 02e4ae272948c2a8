"""Two chains of calls that take turns. Usage: chains.py ROUNDS"""
import sys


def a3(x): return x + 1  # noqa: E704
def b3(x): return x + 2  # noqa: E704
def a2(x): return a3(x)  # noqa: E704
def b2(x): return b3(x)  # noqa: E704
def a1(x): return a2(x) + sum(map(a2, (1, 2))) + sum(a4())  # noqa: E704
def b1(x): return b2(x) + sum(map(b2, (1, 2))) + sum(b4())  # noqa: E704
def a4(): yield a3(1)  # noqa: E704
def b4(): yield b3(1)  # noqa: E704


def alternate(rounds):
    for number in range(rounds):
        a1(number)
        b1(number)


alternate(int(sys.argv[1]))
