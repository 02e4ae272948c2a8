"""The instructions that the agent adds to Debian's Python for each event, on x86-64 and on arm64.

They are counted, not timed: here by stepping through them with ptrace, and in the arm64 guest by a
clock that QEMU advances by a nanosecond for each. A figure is the difference between a long run and
a short one, each the least of several, so flushes and interrupts are left out. The arm64 column
needs `make ARCH=arm64`, and the packages of `make test-arm64`.
"""
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile

from harness import BUILD, EVALSNOOP, HERE, Stepper, attach, detach, main, output_of, print_table

PYTHON, TARGET = "/usr/bin/python3", str(HERE / "turns.py")
STEP, DETACH, SEIZE = 9, 17, 0x4206  # requests of ptrace
# For each verb: its event, and the table and the column that count those.
EVENTS = {"opcodes": ("opcode", "opcodes", "count"), "lines": ("line", "lines", "count"),
          "calls": ("call", "functions", "calls"), "allocs": ("allocation", "sizes", "count")}


def events_per_turn(verb, turns=1000000):
    _, table, column = EVENTS[verb]
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run([EVALSNOOP, verb, "--format", "json", "-o", report.name, "--", PYTHON,
                        TARGET], input=b"%d" % turns, capture_output=True, check=True)
        with open(report.name) as written:
            return round(sum(row[column] for row in json.load(written)[table]) / turns)


def by_clock(target, turns):
    print(turns, file=target.stdin, flush=True)
    return int(target.stdout.readline())


def by_stepping(target, turns):
    ptrace = ctypes.CDLL(None).ptrace

    def comes_to_mark():
        return os.WSTOPSIG(os.waitpid(target.pid, 0)[1]) == signal.SIGWINCH

    if ptrace(SEIZE, target.pid, None, None) != 0:
        raise SystemExit("The target may not be stepped with ptrace.")
    print(turns, file=target.stdin, flush=True)
    assert comes_to_mark()
    count = 0
    while ptrace(STEP, target.pid, None, None) == 0 and not comes_to_mark():
        count += 1
    ptrace(DETACH, target.pid, None, None)
    target.stdout.readline()
    return count


def per_turn(python, verb, count, turns):
    target = Stepper([python, TARGET])
    tracer = attach(target.pid, verb) if verb else None
    for _ in range(10):  # until the interpreter has specialised the loop
        by_clock(target, 100)
    short, long = (min(count(target, each) for _ in range(5)) for each in (turns, 2 * turns))
    if tracer:
        detach(tracer)
    target.communicate()
    return (long - short) / turns


def measure(count, turns):
    """The instructions of a turn without the agent, and those that each state of it adds."""
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/bin/python3"
        output_of([PYTHON, "-m", "venv", "--without-pip", folder])
        usual = per_turn(python, None, count, turns)
        output_of([EVALSNOOP, "prepare", python])
        added = {verb or "idle": per_turn(python, verb, count, turns) - usual
                 for verb in [None, *EVENTS]}
    return {"untraced": usual, **added}


def measure_in_guest():
    return json.loads(subprocess.check_output(
        ["env", "GUEST_ICOUNT=shift=0,sleep=off", HERE.parent / "support/arm64/run.sh", "env",
         f"BUILD={BUILD.resolve()}/arm64", "python3", __file__, "--as-guest"],
        stdin=subprocess.DEVNULL))


def instructions():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # a step is quicker within one CPU
    columns = {"x86-64": measure(by_stepping, 5)}
    if (BUILD / "arm64/evalsnoop").exists():
        columns["arm64"] = measure_in_guest()
    events = {verb: events_per_turn(verb) for verb in EVENTS}

    def row(title, state, count=1):
        return [title, count, *(f"{column[state] / count:.0f}" for column in columns.values())]

    print_table("Instructions in the target, with Debian's CPython 3.11", [
        ["", "in a turn", *columns],
        row("an opcode, without the agent", "untraced", events["opcodes"]),
        row("added while idle, for each call or turn of a loop", "idle", events["calls"] + 1),
        *(row(f"added by `{verb}`, for each {EVENTS[verb][0]}", verb, count)
          for verb, count in events.items())])


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-guest"]:
        print(json.dumps(measure(by_clock, 500)))
    else:
        main(instructions)
