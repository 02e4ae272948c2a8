"""Code and threads whose names the interpreter does not give plainly."""
import collections
import dataclasses
import sys
import time


def spin(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


@dataclasses.dataclass
class Order:
    number: int


@dataclasses.dataclass
class Invoice:
    number: int


class Urgent(Order):
    pass


Point = collections.namedtuple("Point", "x y")


def generated():
    for number in range(300):
        Urgent(number)
    for number in range(500):
        repr(Invoice(number))
    for number in range(7):
        Point(number, number)
    shared = {}
    exec("def wrap(name):\n def wrapper(): pass\n wrapper.__qualname__ = name\n return wrapper",
         shared)
    for name in "one", "two":
        shared["wrap"](name)()


class Slow:
    def __repr__(self):
        spin(0.2)
        return ""


def generated_slowly():
    repr(Order(Slow()))
    repr(Invoice(Slow()))


def from_c():
    import ctypes

    def called_back():
        pass

    ctypes.CDLL(sys.argv[2]).run_in_thread(ctypes.CFUNCTYPE(None)(called_back))


def subinterpreter():
    import _interpreters
    import threading
    code = "import time\nuntil = time.thread_time() + 0.5\nwhile time.thread_time() < until: pass"
    guest = _interpreters.create()
    thread = threading.Thread(target=_interpreters.exec, args=(guest, code), name="visitor")
    thread.start()
    thread.join()


def fetch():
    time.sleep(0.1)


def handle():
    fetch()
    spin(0.01)


def green():
    from gevent import monkey
    monkey.patch_all()
    import threading
    workers = [threading.Thread(target=handle) for _ in range(5)]
    workers.append(threading.Thread(target=spin, args=(0.3,), name="cruncher"))
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


globals()[sys.argv[1]]()
