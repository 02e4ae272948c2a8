"""The CPU time of a traced workload over that of its twin, with the loader's, and with its noise."""
import math
import os
import statistics
import time
from typing import NamedTuple

from harness import EVALSNOOP, Stepper, cpu_seconds, geometric_mean, print_table, verdict

BLOCKS = int(os.environ.get("BLOCKS", "5"))
FLUSH_SECONDS = 0.25


class Ratio(NamedTuple):
    value: float
    noise: float  # two standard errors
    loader: float  # the part of `value` that is the loader's

    def __str__(self):
        return f"{self.value:.2f} ±{self.noise:.2f}"


def chosen(variable, known):
    """The names that an environment variable lists, or all that are known."""
    names = os.environ[variable].split(",") if os.environ.get(variable) else list(known)
    if unknown := set(names) - set(known):
        raise SystemExit(f"{variable} has {', '.join(unknown)}; choose from: {', '.join(known)}")
    return names


def block(measured, twin, seconds):
    """The CPU seconds of each of the two, over equal steps in which they take turns to go first."""
    totals, until = {measured: 0.0, twin: 0.0}, time.monotonic() + seconds
    while not totals[twin] or time.monotonic() < until:
        for target in (measured, twin, twin, measured) if seconds else (measured, twin):
            totals[target] += float(target.step())
    return totals.values()


def cpu_ratio(command, twin_command, blocks=BLOCKS, block_seconds=FLUSH_SECONDS):
    """Both commands are Steppers that print the CPU time of a step.

    A machine's speed drifts from second to second, so the two take turns on one CPU. Each block
    of steps is long enough to hold a flush, so the median of the blocks leaves out a disturbance
    of the machine and no work of ours. All of the loader's time in those blocks is added.
    """
    with Stepper(command, waits=False) as measured, Stepper(twin_command) as twin:
        measured.await_ready()
        block(measured, twin, block_seconds / 2)  # in which each function is met and named
        before = cpu_seconds(measured.pid)
        times = [tuple(block(measured, twin, block_seconds)) for _ in range(blocks)]
        own = cpu_seconds(measured.pid) - before if command[0] == EVALSNOOP else 0
    ratios = [seconds / usual for seconds, usual in times]
    loader = own / sum(usual for _, usual in times)
    return Ratio(statistics.median(ratios) + loader,
                 2 * statistics.stdev(ratios) / math.sqrt(blocks), loader)


def mean_of(ratios):
    mean = geometric_mean(ratio.value for ratio in ratios)
    noise = mean * math.hypot(*(ratio.noise / ratio.value for ratio in ratios)) / len(ratios)
    return Ratio(mean, noise, statistics.mean(ratio.loader for ratio in ratios))


def print_costs(title, costs, targets):
    """`costs` is {workload: {column: Ratio}}."""
    rows = [["", *costs, "geometric mean", "the loader's part", "target"]]
    for column in next(iter(costs.values())):
        ratios = [row[column] for row in costs.values()]
        mean, target = mean_of(ratios), targets.get(column)
        rows.append([column, *map(str, ratios), str(mean), f"{mean.loader:.3f}",
                     f"{target:.2f} {verdict(round(mean.value, 2), target)}" if target else ""])
    print_table(title, list(zip(*rows)))
