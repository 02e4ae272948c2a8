"""Whether the cost of an event grows with the number of functions, threads or frames."""
import json
import os
import signal
import statistics
import tempfile
import time

from harness import (EVALSNOOP, HERE, PAIRS, PLAIN, PROBED, Counted, Stepper, attach, cpu_seconds,
                     detach, interpreter, main, map_megabytes, megabytes, paired_steps, print_table,
                     verdict)
from wide import CALLS

MODES = {"opcodes": ["opcodes", "--pairs"], "allocs": ["allocs"], "calls": ["calls"],
         "calls -f": ["calls", "-f", "rarely_called"]}
SHAPES = [(100, 1, "in-turn"), (1000, 1, "in-turn"), (10_000, 1, "in-turn"),
          (200_000, 1, "in-turn"), (200_000, 1, "shuffled"), (100, 200, "in-turn")]
DEPTHS = (1, 30, 900)
# A large batch is flushed every 30 seconds.
GROWTH_SECONDS = float(os.environ.get("GROWTH_SECONDS", "60"))


def script(shape):
    return [str(HERE / "wide.py"), *map(str, shape)]


def print_by_shape(title, modes, cells):
    rows = [[f"{shape[0]:,} {shape[2]}", shape[1], *cells(shape)] for shape in SHAPES]
    print_table(title, [["functions", "threads", "untraced", *modes], *rows])


def cost(arguments, workload):
    """Nanoseconds for each call: the twin's, and those added.

    These are means, since a median would leave out the steps in which a batch is sent. The first
    steps are left out: in them the batch grows to its size.
    """
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        traced = [EVALSNOOP, *arguments, "-o", output.name, "--", PROBED]
        commands = {"plain": [PLAIN, *workload], "traced": [*traced, *workload]}
        pairs = paired_steps(commands, (), 4 * PAIRS)["traced"][PAIRS:]
        with open(output.name, encoding="utf-8") as recording:
            lost = json.load(recording)["lost"]
    total, usual = (1e9 * sum(column) / len(pairs) / CALLS for column in zip(*pairs))
    return usual, f"{total - usual:+.0f}" + (f" (lost: {', '.join(lost)})" if lost else "")


def times():
    def cells(shape):
        usual, added = zip(*(cost(arguments, script(shape)) for arguments in MODES.values()))
        return [f"{sum(usual) / len(usual):.0f}", *added]
    print_by_shape("Nanoseconds for each call", MODES, cells)


def whole_cost(on, count, seconds):
    """Nanoseconds that `calls` adds to each call in the target, with flushes, and in the loader.

    The loader's work goes by the clock, so the twin takes only a few of the steps.
    """
    workload = script((count, 1, "in-turn"))
    with (Stepper([interpreter(on), *workload]) as target,
          Stepper([interpreter(f"{on}-plain"), *workload]) as twin):
        tracer = attach(target.pid, "calls")
        for _ in range(PAIRS):
            target.step()
        steps, usual, used, began = [], [], cpu_seconds(tracer.pid), time.monotonic()
        while time.monotonic() < began + seconds:
            steps += [float(target.step()) for _ in range(20)]
            usual += [float(twin.step()) for _ in range(2)][1:]
        loader = (cpu_seconds(tracer.pid) - used) / len(steps)
        detach(tracer, signal.SIGKILL)
    added = statistics.mean(steps) - statistics.mean(usual)
    return [1e9 * part / CALLS for part in (added, loader)]


def growth():
    rows = [["", "among 100", "among 100,000", "the loader's part", "ratio", "target"]]
    for on in os.environ.get("ON", "cpython-3.13,stock-3.14").split(","):
        few, many = whole_cost(on, 100, 2), whole_cost(on, 100_000, GROWTH_SECONDS)
        ratio = sum(many) / sum(few)
        rows.append([on, *(f"{ns:+.0f}" for ns in (sum(few), sum(many), many[1])), f"{ratio:.2f}",
                     f"2 {verdict(ratio, 2)}"])
    print_table("Nanoseconds of CPU time that calls adds to each call, the loader's included", rows)


def depths():
    modes = {"calls -f": ["calls", "-f", "chosen"], "calls": ["calls"],
             "allocs --stacks": ["allocs", "--stacks"]}
    deep = str(HERE / "deep.py")
    rows = [[depth, *(cost(mode, [deep, str(depth)])[1] for mode in modes.values())]
            for depth in DEPTHS]
    print_table("Nanoseconds added to each call", [["depth", *modes], *rows])


def memory():
    rows = [["functions", "target grows by", "loader", "maps"]]
    for count in (100, 200_000):
        target = Stepper([PROBED, *script((count, 1, "in-turn"))])
        usual = megabytes(target.pid, "VmHWM")
        tracer, maps = attach(target.pid, "calls"), 0
        for _ in range(400):
            target.step()
            maps = max(maps, map_megabytes(tracer.pid))
        sizes = megabytes(target.pid, "VmHWM") - usual, megabytes(tracer.pid, "VmHWM"), maps
        rows.append([f"{count:,}", *(f"{size:.0f}" for size in sizes)])
        detach(tracer)
        target.communicate()
    print_table("Peak megabytes under calls", rows)


def instructions():
    """Of one step, in the target's own code: callgrind does not see the kernel."""
    def cells(shape):
        target = Counted("time_process_time", [PROBED, *script(shape)])
        target.step()
        for mode in MODES:
            tracer = attach(target.pid, *MODES[mode])
            target.step()  # in which the functions are met
            target.step()
            detach(tracer)
        steps = [count / CALLS for count in target.instructions()[1::2]]
        return [f"{steps[0]:.0f}", *(f"{count - steps[0]:+.0f}" for count in steps[2::2])]
    print_by_shape("Instructions for each call, by callgrind", MODES, cells)


if __name__ == "__main__":
    main(times, growth, depths, memory, instructions)
