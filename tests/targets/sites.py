"""Attribute loads whose executions and misses are known. Each line of input names a scene.

A load that is specialised for one class misses 53 times on another, and is then specialised for
that one, in 3.11 after 32 more executions. So each run of 100 objects of a new class has 53 misses.
"""
import dis
import json
import os
import signal
import sys
import threading

from steps import step


class Square:
    def __init__(self):
        self.side = 1


class Cube:
    def __init__(self):
        self.side = 2


class Haunted(type):
    def __getattr__(cls, name):
        return 4


SQUARE, CUBE = Square(), Cube()
SPECTRE = Haunted("Spectre", (), {})


def steady(shape):
    return shape.side


def mixed(shape):
    return shape.side


def general(shape):
    return shape.side


def loads(mixed=mixed):
    """2,107 executions of each. mixed() has 20 * 53 + 7 misses, and ends on one."""
    for shape in [SQUARE] * 100 + ([CUBE] * 100 + [SQUARE] * 100) * 10 + [CUBE] * 7:
        steady(SQUARE)
        mixed(shape)
        general(SPECTRE)


def compiled(name):
    names = {}
    exec(f"def {name}(shape):\n    return shape.side", names)
    return names.pop(name)


def lives():
    """Code that dies on a miss, and leaves its address to code of another name."""
    for number in range(300):
        function = compiled(f"brief{number % 3}")
        for shape in [SQUARE] * 100 + [CUBE] * (1 + number % 3):
            function(shape)
        del function


def threads():
    """Two rounds of four threads, each with a function of its own."""
    for _ in range(2):
        group = [threading.Thread(target=loads, args=[compiled("threaded")]) for _ in range(4)]
        for thread in group:
            thread.start()
        for thread in group:
            thread.join()


def fork():
    """The child inherits a miss that has not been noticed, and adds five."""
    loads()
    if not os.fork():
        for _ in range(5):
            mixed(CUBE)
        os._exit(0)
    os.wait()


def die():
    loads()
    os.kill(os.getpid(), signal.SIGKILL)


def vast():
    """More instructions than a lane has sites; then offsets and arguments that need many bits."""
    loads()
    eval("[" + "shape," * 150000 + "]", {"shape": SQUARE})
    for _ in range(5):
        mixed(CUBE)
    lines = [f"    shape.a{number % 1000} = shape.side" for number in range(4000)]
    exec("\n".join(["def long(shape):", *lines, "long(Square())"]), {"Square": Square})


def describe():
    """What dis says of mixed()."""
    [load] = [one for one in dis.get_instructions(mixed) if one.opname == "LOAD_ATTR"]
    print(json.dumps({"offset": load.offset, "line": mixed.__code__.co_firstlineno + 1}))


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]]()
    else:
        word = "ready"
        while scene := step(word):
            globals()[scene]()
            word = "done"
