"""Forks COUNT workers, a few at a time, for support/injector.c. Usage: hectic.py COUNT

Each says its PID, and then computes, takes signals, starts threads and forks until it gets SIGUSR2.
It checks each result against arithmetic. The exit status is 0 only if all were right.
"""
import os
import signal
import sys
import threading

from steps import say

TERMS = 3000
EXPECTED = (TERMS - 1) * TERMS * (2 * TERMS - 1) // 6
SIGNALS = 5
AT_ONCE = 2
handled = []


def squares():
    return sum(number * number for number in range(TERMS))


def in_threads():
    results = []
    threads = [threading.Thread(target=lambda: results.append(squares())) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [EXPECTED] * 3


def in_child():
    child = os.fork()
    if not child:
        os._exit(7 if squares() == EXPECTED else 1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def with_signals():
    """A signal that a thread sends to itself arrives before the call returns, unless it is lost."""
    handled.clear()
    for count in range(1, SIGNALS + 1):
        signal.raise_signal(signal.SIGUSR1)
        assert len(handled) == count


def one_round():
    assert squares() == EXPECTED
    with_signals()
    in_threads()
    in_child()


def work():
    told = []
    signal.signal(signal.SIGUSR2, lambda *_: told.append(1))
    signal.signal(signal.SIGUSR1, lambda *_: handled.append(1))
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    descriptors = os.listdir("/proc/self/fd")
    say(os.getpid())
    while not told:
        one_round()
    one_round()
    with open("/proc/self/maps") as file:
        mappings = file.read()
    assert "memfd:evalsnoop-agent" in mappings and " rwx" not in mappings
    assert os.listdir("/proc/self/fd") == descriptors


def main(count):
    for number in range(count + AT_ONCE):
        if number >= AT_ONCE:
            status = os.wait()[1]
            assert status == 0, status
        if number < count and not os.fork():
            work()
            os._exit(0)


main(int(sys.argv[1]))
