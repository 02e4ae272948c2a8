"""Starts a worker in each of multiprocessing's ways, and stays. With "titled", each of them and
then this process set a title."""
import multiprocessing
import os
import sys

from steps import step


def set_title(is_titled):
    if is_titled:
        from setproctitle import setproctitle
        setproctitle(f"pool: worker {os.getpid()} secret")


def work(is_titled, pipe):
    set_title(is_titled)
    pipe.send(None)
    pipe.recv()


def main(is_titled):
    pipes = []
    for way in "fork", "spawn", "forkserver":
        context = multiprocessing.get_context(way)
        ours, theirs = context.Pipe()
        context.Process(target=work, args=(is_titled, theirs), daemon=True).start()
        ours.recv()
        pipes.append(ours)
    set_title(is_titled)
    step("ready")


if __name__ == "__main__":
    main("titled" in sys.argv)
