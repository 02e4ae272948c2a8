"""The CPU time of a traced workload over that of its twin, with the loader's and its noise."""
import math
import os
import statistics
import time
from typing import NamedTuple

from harness import Stepper, attach, cpu_seconds, geometric_mean, print_table, verdict

PROCESSES = int(os.environ.get("PROCESSES", "3"))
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
    """The ratio over equal steps of the two, in which they take turns to go first."""
    totals, until = {measured: 0.0, twin: 0.0}, time.monotonic() + seconds
    while not totals[twin] or time.monotonic() < until:
        for target in (measured, twin, twin, measured) if seconds else (measured, twin):
            totals[target] += float(target.step())
    return totals[measured] / totals[twin]


def ratio_of(samples, loader_share=0.0):
    value = statistics.median(samples)
    return Ratio(value * (1 + loader_share),
                 2 * statistics.stdev(samples) / math.sqrt(len(samples)), value * loader_share)


def peer_ratio(command, twin_command):
    """For what is so slow that three steps tell."""
    with Stepper(command, waits=False) as measured, Stepper(twin_command) as twin:
        measured.await_ready()
        return ratio_of([block(measured, twin, 0) for _ in range(3)])


def one_pair(command, twin_command, verb, count):
    """The ratios of so many blocks, and the loader's share of a core during the later half.

    A machine's speed drifts from second to second, so the two take turns on one CPU. Each block
    of steps is long enough to hold a flush, so the median of the blocks leaves out a disturbance
    of the machine and no work of ours.
    """
    with Stepper(command, waits=False) as measured, Stepper(twin_command) as twin:
        measured.await_ready()
        tracer = attach(measured.pid, *verb) if verb else None
        block(measured, twin, 0)
        blocks = [block(measured, twin, FLUSH_SECONDS) for _ in range(count // 2)]
        began, used = time.monotonic(), cpu_seconds(tracer.pid) if tracer else 0
        blocks += [block(measured, twin, FLUSH_SECONDS) for _ in range(count // 2)]
        if not tracer:
            return blocks, 0
        share = (cpu_seconds(tracer.pid) - used) / (time.monotonic() - began)
        tracer.terminate()
        warnings = tracer.communicate()[1]
    if tracer.returncode or "lost" in warnings:
        raise SystemExit(f"{' '.join(verb)} on {' '.join(command)}:\n{warnings}")
    return blocks, share


def cpu_ratio(command, twin_command, verb=()):
    """Both commands are Steppers that print the CPU time of a step. `verb` attaches to the first.

    Two processes of one program differ more than two of their blocks do, so this is the median
    of several pairs. The first runs for two seconds: the loader collects once in each, and only
    the second is typical, since in the first it also learns the names.
    """
    blocks, share = one_pair(command, twin_command, verb, 8)
    others = [one_pair(command, twin_command, verb, 2)[0] for _ in range(PROCESSES - 1)]
    return ratio_of(list(map(statistics.median, [blocks, *others])) if others else blocks, share)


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
