"""A program with hooks of its own, in the places where the agent listens too."""
import sys

from steps import step


def callbacks():
    """gc is imported only once it is traced."""
    assert "gc" not in sys.modules
    step("ready")
    import gc
    gc.disable()
    assert gc.callbacks == []
    seen = []
    gc.callbacks += [lambda phase, facts: seen.append((phase, facts["generation"])),
                     lambda phase, facts: seen.append("second")]
    gc.collect(1)
    assert seen == [("start", 1), "second", ("stop", 1), "second"]
    gc.callbacks.clear()
    for _ in range(20):
        gc.collect(1)
    gc.callbacks.append(lambda phase, facts: seen.append(phase))
    step("done")
    gc.collect()
    assert seen[4:] == ["start", "stop"]


def logging_callback():
    """The log is flushed only when the interpreter lets go of its callbacks."""
    import functools
    import gc
    gc.callbacks.append(functools.partial(print, file=open("gc.log", "w")))
    gc.collect()


def daemons():
    import threading

    def spin():
        while True:
            pass
    for _ in range(4):
        threading.Thread(target=spin, daemon=True).start()


def t_fail():
    raise KeyError


def t_catch():
    try:
        t_fail()
    except KeyError:
        pass


def debuggers():
    """Seven rounds of two exceptions: alone, and after each change of hook."""
    seen = []

    def hook(frame, event, argument):
        if frame.f_code is t_fail.__code__:
            seen.append(event)
        return hook
    t_catch()
    for install in sys.settrace, sys.setprofile:
        for function in hook, None, None:
            install(function)
            t_catch()
    assert sys.version_info < (3, 12) or sys.monitoring._all_events() == {}
    assert sys.gettrace() is None and sys.getprofile() is None
    assert seen == ["call", "line", "exception", "return", "call", "return"], seen


def t_running():
    step("ready")
    try:
        {}[0]
    except KeyError:
        step("done")


class Lacking:
    def __getattr__(self, name):
        raise AttributeError(name)


def counting():
    yield 1
    yield 2


def endings():
    """Calls whose end no opcode marks, and one whose start two do on 3.15."""
    step("ready")
    for _ in range(100):
        t_catch()
        hasattr(Lacking(), "anything")
        sum(number for number in (1,))
        generator = counting()
        next(generator)
        generator.close()
    step("done")


globals()[sys.argv[1]]()
