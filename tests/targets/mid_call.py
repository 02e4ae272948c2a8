"""Is inside three calls when a tracer attaches, and inside two others when it detaches."""
from steps import step


def suspended():
    yield
    yield


def early_inner():
    step("ready")


def early_outer():
    early_inner()


def between():
    pass


def late():
    step("done")


def main():
    old, new = suspended(), suspended()
    next(old)
    early_outer()
    list(old)
    between()
    next(new)
    late()


main()
