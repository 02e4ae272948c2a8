"""What only MicroPython does. One case for each argument."""
import _thread
import gc
import io
import micropython
import sys
import time

import work
from family import join, start
from steps import say, step


def leaf(number=0):
    return number


def without_heap():
    micropython.heap_lock()
    before = gc.mem_alloc()
    for number in range(1000):
        leaf(number)
    after = gc.mem_alloc()
    micropython.heap_unlock()
    assert before == after


def heap_use():
    step("ready")
    before = gc.mem_alloc()
    work.rounds(1000)
    step("done", gc.mem_alloc() - before)


def finaliser():
    """A file on a device written in Python is flushed to it when the collector finds the file."""
    import vfs

    class Disk:
        data = bytearray(64 * 512)

        def readblocks(self, number, buffer):
            for index in range(len(buffer)):
                buffer[index] = self.data[number * 512 + index]

        def writeblocks(self, number, buffer):
            global in_finaliser
            in_finaliser += collecting
            for index in range(len(buffer)):
                self.data[number * 512 + index] = buffer[index]
            if collecting:
                leaf()

        def ioctl(self, request, _):
            return 64 if request == 4 else 512 if request == 5 else 0

    global collecting
    disk = Disk()
    vfs.VfsFat.mkfs(disk)
    files = vfs.VfsFat(disk)
    for number in range(4):
        files.open(f"file{number}", "w").write("text")
    collecting = True
    gc.collect()
    say(in_finaliser)


collecting, in_finaliser = False, 0


class Order:
    pass


def objects():
    gc.disable()
    count = int(step("ready"))
    for number in range(count):
        number * 1.5, (number, number, number)
        [], {}, {number}, Order(), bytearray(3), b"x" * (number + 600), io.StringIO()
        try:
            raise KeyError
        except KeyError:
            pass
    step("done")


def make_garbage():
    for number in range(5000):
        number * 1.5


def collections():
    gc.collect()
    step("ready")
    collected = 0
    for _ in range(20):
        make_garbage()
        collected += gc.collect()
    step("done", collected)


def volumes():
    for _ in range(100_000):
        bytearray(1000)  # line: small
    for _ in range(20):
        bytearray(200_000)  # line: large


def burn(count):
    total = 0
    for number in range(count):
        total += number


def sixty():
    burn(6000)


def thirty():
    burn(3000)


def ten():
    burn(1000)  # line: ten


def split():
    for _ in range(4000):
        sixty(), thirty(), ten()


def split_in_thread():
    import _thread
    _thread.start_new_thread(lambda: (step("ready"), split(), say("done")), ())
    time.sleep(1000)


def suspended():
    yield


def dropped():
    for _ in range(1000):
        next(suspended())
    gc.collect()


def descend(depth):
    global deepest
    deepest = depth
    descend(depth + 1)


def recursion():
    try:
        descend(1)
    except RuntimeError:
        work.rounds(5)
    say(deepest)


def recursion_in_thread():
    def run():
        try:
            descend(1)
        except RuntimeError:
            say("caught")

    join(start(run))


def collect_at_limit():
    def deeper():
        try:
            deeper()
        except RuntimeError:
            for _ in range(8):
                bytearray(300_000)
            say("collected")

    _thread.stack_size(int(sys.argv[2]))
    join(start(deeper))


@micropython.native
def compiled(count):
    for number in range(count):
        leaf(number)


@micropython.viper
def typed(count: int):
    for number in range(count):
        leaf(number)


def machine_code():
    compiled(100)
    typed(200)


def interrupted():
    """Ctrl-C raises straight from the signal handler, in a busy loop or in a blocking call."""
    for blocks in (False, True) * 20:
        try:
            say("waiting")
            while True:
                time.sleep(1000) if blocks else leaf(leaf())
        except KeyboardInterrupt:
            work.rounds(100)


def many_functions():
    for number in range(3000):
        exec(f"def function{number}(): pass\nfunction{number}()", {})


globals()[sys.argv[1]]()
