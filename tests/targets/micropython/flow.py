"""Every kind of control flow. With "settrace", prints what that hook sees, an event to a line."""
import asyncio
import sys

from steps import step


class Unused:
    def method(self):
        return "never: method"

    @property
    def attribute(self):
        return "never: property"

    @staticmethod
    def static():
        return "never: static"


class Guard:
    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        return kind is KeyError


class Countdown:
    def __init__(self, count):
        self.count = count

    def __iter__(self):
        return self

    def __next__(self):
        if not self.count:
            raise StopIteration
        self.count -= 1
        return self.count


def evens(limit):
    for number in range(limit):
        if number % 2:
            continue
        try:
            yield number
        except KeyError:
            yield -1
    yield from (0,)


def delegate():
    yield from evens(4)


def fail(depth):
    if depth:
        return list(map(fail, [depth - 1]))
    raise ValueError


def leave_early(items):
    for item in items:
        try:
            if item:
                break
        finally:
            item = None
    return item


def flow(number):
    items = []
    while number > 0: number -= 7  # noqa: E701
    for item in delegate():
        items.append(
            item)
    else:
        squares = [item * item
                   for item in items if item]
    for item in Countdown(2): pass  # noqa: E701
    thrown, closed = delegate(), evens(4)
    next(thrown), next(closed), thrown.throw(KeyError), closed.close(), list(thrown)
    try:
        with Guard():
            {1: 1}[number % 2]
        fail(number % 3)
    except ValueError:
        leave_early(squares)
    if not squares:
        return "never: branch"
    return sum(map(lambda item: item + number, squares))


async def ticks(count):
    for _ in range(count):
        await asyncio.sleep_ms(0)


async def both():
    lock = asyncio.Lock()
    async with lock:
        await ticks(2)


def program():
    for number in range(30):
        flow(number)
    asyncio.run(both())


def hook(frame, event, argument):
    code = frame.f_code
    print(event, code.co_filename, code.co_name, frame.f_lineno)
    return hook


def main():
    asyncio.Lock()  # imports its module
    if sys.argv[1:] == ["settrace"]:
        sys.settrace(hook)
        program()
        sys.settrace(None)
    else:
        step("ready")
        program()
        step("done")


if __name__ == "__main__":
    main()
