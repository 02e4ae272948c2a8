"""A target's side of `tell` and `await` in helpers.bash."""
import os


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def wait():
    """Returns the next word that the test tells, or "" once it has gone."""
    line = b""
    while not line.endswith(b"\n"):
        byte = os.read(0, 1)
        if not byte:
            break
        line += byte
    return line.decode().strip()


def step(*words):
    say(*words)
    return wait()
