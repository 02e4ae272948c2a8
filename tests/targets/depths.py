"""Selected calls at the end of long chains of others. The first argument names a case."""
import sys

sys.setrecursionlimit(10000)


def pass_on(depth, then):
    return pass_on(depth - 1, then) if depth else then()


def chosen_leaf():
    pass


def chosen_outer(depth, then):
    pass_on(depth, then)


def chosen_other(depth, then):
    pass_on(depth, then)


def leaves(count):
    def call_them():
        for _ in range(count):
            chosen_leaf()
    return call_them


def nested():
    chosen_outer(900, lambda: (leaves(10)(), chosen_other(900, leaves(200)), leaves(3000)()))
    pass_on(900, leaves(40000))


def greenlets():
    """Each calls the leaf, under a caller of its own or none, and hands over to the next."""
    from greenlet import greenlet

    def take_turns(count):
        for _ in range(100):
            leaves(count)()
            main.switch()

    main = greenlet.getcurrent()
    ring = [greenlet(lambda: chosen_outer(900, lambda: take_turns(1))),
            greenlet(lambda: chosen_other(900, lambda: take_turns(2))),
            greenlet(lambda: pass_on(900, lambda: take_turns(4)))]
    while not ring[-1].dead:
        for each in ring:
            each.switch()


def recursion():
    """The same functions run far below: both with another caller, and with the same."""
    chosen_outer(0, lambda: pass_on(900, lambda: [chosen_outer(0, leaves(1)) for _ in range(50)]))
    pass_on(900, lambda: [chosen_outer(0, leaves(1)) for _ in range(7)])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
