"""Runs a mixed program once between two steps. With "oracle", prints what CPython's hooks count.

The program does without the few specialisations that skip an instruction, such as list.append.
"""
import collections
import dis
import json
import sys

from steps import step


class Shape:
    def __init__(self, side):
        self.side = side

    @property
    def area(self):
        return self.side ** 2


def risky(number):
    try:
        if number % 7 == 0:
            raise ValueError(number)
        return {number: f"{number:x}"}
    except ValueError:
        return None


def countdown(number):
    while number:
        yield number
        number -= 1


def program():
    total = 0
    for number in range(3000):
        first, second = Shape(number).area, [-number, ~number][number & 1]
        total += first + second if risky(number) else sum(countdown(3))
    return total


def trace(counts):
    def count(frame, event, argument):
        frame.f_trace_opcodes = True
        if event == "opcode" or (event == "call" and sys.version_info >= (3, 11)):
            counts[dis.opname[frame.f_code.co_code[frame.f_lasti]]] += 1
        return count

    sys.settrace(count)
    program()
    sys.settrace(None)


def monitor(counts):
    events = sys.monitoring.events

    def count(code, offset):
        counts[dis.opname[code.co_code[offset]]] += 1

    sys.monitoring.use_tool_id(3, "oracle")
    for event in (events.INSTRUCTION, events.PY_START, events.PY_RESUME):
        sys.monitoring.register_callback(3, event, count)
    for function in (program, countdown, risky, Shape.__init__, Shape.area.fget):
        sys.monitoring.set_local_events(
            3, function.__code__, events.INSTRUCTION | events.PY_START | events.PY_RESUME)
    program()


if sys.argv[1] == "oracle":
    seen = collections.Counter()
    (monitor if hasattr(sys, "monitoring") else trace)(seen)
    print(json.dumps(seen))
else:
    step("ready")
    [bool, program][int(sys.argv[1])](*())
    step("done")
