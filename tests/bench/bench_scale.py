"""Whether the cost of an event grows with the number of functions, or of threads."""
import json
import tempfile

from bench_probes import MODES, PLAIN, PROBED
from harness import (EVALSNOOP, HERE, PAIRS, Counted, attach, detach, main, paired_steps,
                     print_table)
from wide import CALLS

SHAPES = [(100, 1, "in-turn"), (1000, 1, "in-turn"), (10_000, 1, "in-turn"),
          (100_000, 1, "in-turn"), (100_000, 1, "shuffled"), (100, 200, "in-turn")]
ENTRIES_PER_FUNCTION = 10  # as docs/usage.md advises


def arguments(mode, shape):
    entries = max(ENTRIES_PER_FUNCTION * shape[0], 65536)
    return [*MODES[mode], *(["--max-entries", str(entries)] if mode == "calls" else [])]


def script(shape):
    return [str(HERE / "wide.py"), *map(str, shape)]


def print_by_shape(title, modes, cells):
    rows = [[f"{shape[0]:,} {shape[2]}", shape[1], *cells(shape)] for shape in SHAPES]
    print_table(title, [["functions", "threads", "untraced", *modes], *rows])


def cost(mode, shape):
    """Nanoseconds for each call: the twin's, and those added.

    These are means, since a median would leave out the steps in which a batch is sent. The first
    steps are left out: in them the batch grows to its size.
    """
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        traced = [EVALSNOOP, *arguments(mode, shape), "-o", output.name, "--", PROBED]
        commands = {"plain": [PLAIN, *script(shape)], mode: [*traced, *script(shape)]}
        pairs = paired_steps(commands, (), 4 * PAIRS)[mode][PAIRS:]
        with open(output.name, encoding="utf-8") as recording:
            lost = json.load(recording)["lost"]
    total, usual = (1e9 * sum(column) / len(pairs) / CALLS for column in zip(*pairs))
    return usual, f"{total - usual:+.0f}" + (f" (lost: {', '.join(lost)})" if lost else "")


def times():
    def cells(shape):
        usual, added = zip(*(cost(mode, shape) for mode in MODES))
        return [f"{sum(usual) / len(usual):.0f}", *added]
    print_by_shape("Nanoseconds for each call", MODES, cells)


def instructions():
    """Of one step, in the target's own code: callgrind does not see the kernel."""
    def cells(shape):
        target = Counted("time_perf_counter", [PROBED, *script(shape)])
        target.step()
        for mode in MODES:
            tracer = attach(target.pid, *arguments(mode, shape))
            target.step()  # in which the functions are met
            target.step()
            detach(tracer)
        steps = [count / CALLS for count in target.instructions()[1::2]]
        return [f"{steps[0]:.0f}", *(f"{count - steps[0]:+.0f}" for count in steps[2::2])]
    print_by_shape("Instructions for each call, by callgrind", MODES, cells)


if __name__ == "__main__":
    main(times, instructions)
