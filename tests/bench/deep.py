"""A stepped workload that calls one function from under many others. Usage: deep.py DEPTH"""
import sys

from wide import CALLS
from workloads import time_steps


def chosen():
    pass


def descend(depth):
    if depth:
        return descend(depth - 1)
    for _ in range(CALLS):
        chosen()


time_steps(lambda: descend(int(sys.argv[1])))
