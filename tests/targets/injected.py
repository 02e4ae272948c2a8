"""Waits in the way that its argument names, where work.py would be blocked in a read.

    poll  runs a little Python code all the time
    join  does that in another thread, which the main thread joins
    lock  does that in another thread, while the main thread waits for a lock with a timeout
    read  is blocked until it is told something

Then it calls unit() as often as each line of input says.
"""
import select
import sys
import threading

from steps import say, wait


def unit():
    pass


def serve(polls=True):
    say("ready")
    while True:
        while polls and not select.select([0], [], [], 0.002)[0]:
            pass
        count = wait()
        if not count.isdigit():
            return
        for _ in range(int(count)):
            unit()
        say("done")


def main(way):
    lock = threading.Lock()
    lock.acquire()
    thread = threading.Thread(target=lambda: (serve(), lock.release()))
    if way in ("poll", "read"):
        serve(way == "poll")
    elif way == "join":
        thread.start()
        thread.join()
        assert not thread.is_alive() and not lock.locked()
    else:
        thread.start()
        assert lock.acquire(timeout=3600)


main(sys.argv[1])
