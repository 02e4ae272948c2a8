"""Is deep in calls when a tracer attaches and when it detaches. In between, calls are short."""
from steps import step


def leaf():
    pass


def twig():
    leaf()


def inner():
    step("ready")
    for _ in range(3000):
        twig()


def middle():
    inner()


def outer():
    middle()


def last():
    step("done")


def later():
    last()


def late():
    later()


outer()
late()
