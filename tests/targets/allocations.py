"""Allocates known numbers of things, times the number that it is told."""
import itertools

from steps import step


class Order:
    class Line:
        __slots__ = ("price",)


def allocate(count, a=1.5, size=70000):
    for _ in itertools.repeat(None, count):
        Order.Line()
        (a, a, a)
        [a]
        a * a
        b"x" * size


allocate(int(step("ready")))
step("done")
