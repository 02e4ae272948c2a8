"""Usage: multitude.py FUNCTIONS THREADS. Function number N is called 1 + N % 3 times by the main
thread, or by each of the others. Those first meet inside nest(), which then calls itself twice."""
import sys
import threading
import types

from steps import step


class Token:
    pass


def template(subject):
    match subject:
        case {}:
            return Token()


def call_all():
    for turn in range(3):
        for number, function in enumerate(functions):
            if turn <= number % 3:
                function({})


def nest(depth, wait):
    wait()
    if depth:
        nest(depth - 1, wait)


def run():
    for _ in range(3):
        nest(0, barrier.wait)
    nest(2, barrier.wait)
    call_all()


count, threads = map(int, sys.argv[1:])
name = "co_qualname" if sys.version_info >= (3, 11) else "co_name"
functions = [types.FunctionType(template.__code__.replace(**{name: f"f{number}"}), globals())
             for number in range(count)]
barrier = threading.Barrier(threads or 1)
pool = [threading.Thread(target=run) for _ in range(threads)]
sys.setswitchinterval(1e-5)
step("ready")
for thread in pool:
    thread.start()
for thread in pool:
    thread.join()
if not pool:
    call_all()
step("done")
