"""As crowd.py in the folder above. MicroPython cannot fork, so a child is another program."""
import _thread
import os
import sys
import time

from family import join, start
from spin import spin
from steps import say, step


def early():
    spin(0.15)


def late():
    spin(0.15)


def own_id():
    with open("/proc/thread-self/stat") as stat:
        return stat.read().split()[0]


def threads():
    def conductor():
        step("ready")
        gate.release()
        join(first)
        join(start(lambda: (late(), ids.append(own_id()))))
        say("done", *ids)

    ids, gate = [], _thread.allocate_lock()
    gate.acquire()
    first = start(lambda: (gate.acquire(), early(), ids.append(own_id())))
    start(conductor)
    time.sleep(1000)


def brief():
    spin(0.0001)


def short_threads():
    for _ in range(10000):
        join(start(brief))
    late()


def short_processes():
    for _ in range(1000):
        os.system(f"""exec {sys.executable} -c "import sys; sys.path.append('{sys.path[0]}')
from spin import spin
def in_$$(): spin(0.002)
in_$$()" """)


def paced():
    word = step("ready")
    while word:
        globals()[word]()
        word = step("done")


globals()[sys.argv[1]]()
