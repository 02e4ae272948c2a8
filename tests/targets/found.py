"""Calls marker() 1,000 times, for 0.15 s in all. With an argument, it does not wait to be told.
It needs no extension module, so it runs in any host."""
import sys

from spin import spin
from steps import step


def marker():
    spin(0.00015)


def work():
    for _ in range(1000):
        marker()


if sys.argv[1:]:
    work()
else:
    step("ready")
    work()
    step("done")
