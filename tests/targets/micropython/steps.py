"""The steps.py of the folder above, for an interpreter that has no os.read()."""
import sys


def say(*words):
    sys.stdout.write(" ".join(map(str, words)) + "\n")


def wait():
    return sys.stdin.readline().strip()


def step(*words):
    say(*words)
    return wait()
