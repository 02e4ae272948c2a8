"""Tracers that come and go. A third are killed, and the others must count exactly."""
import concurrent.futures
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from common import PATIENCE, TESTS, await_tracing, bpf_objects_of, require

UNIT_LINE = (TESTS / "targets/work.py").read_text().splitlines().index("    Widget()") + 1


def total(table, key, **match):
    return lambda recording: sum(row[key] if key else 1 for row in recording[table]
                                 if match.items() <= row.items())


# Each verb, and how to find in its recording the rounds of work.py, where it shows them.
VERBS = {
    "opcodes": total("opcodes", "count", name="MATCH_MAPPING"),
    "opcodes --sites": total("sites", "count", opcode="MATCH_MAPPING"),
    "allocs": total("types", "count", name="Widget"),
    "allocs --stacks --sample-every 4K": total("types", "count", name="Widget"),
    "allocs --live": None,
    "allocs --peak": None,
    "calls": total("functions", "calls", name="unit"),
    "calls --no-time": total("functions", "calls", name="unit"),
    "calls -f unit --per-process": total("functions", "calls", name="unit"),
    "calls -f unit -f halves --slowest 3": total("functions", "calls", name="unit"),
    "calls --duty 100ms/200ms": None,
    "trace -f unit -f squares": total("calls", None, name="unit"),
    "trace --events --max-entries 1000": None,
    "lines": total("lines", "count", file=str(TESTS / "targets/work.py"), line=UNIT_LINE),
    "gc": None,
    "gil": None,
    "profile -F 499": None,
    "profile --wall --native": None,
    "profile --tasks": None,
}
# A process can have only one tracer that follows its blocks until they are freed.
RIVALS = {"allocs --live", "allocs --peak"}


class Cycle:
    """One tracer's life. All choices are made here, so that threads cannot change their order."""

    attach_seconds = 0.3  # how long the last attach took; kills are timed by it

    def __init__(self, number, verb, is_killed, dice):
        self.name, self.verb = f"cycle {number} ({verb})", verb
        self.killed_while = is_killed and dice.choice(["attaching", "tracing", "detaching"])
        self.moment, self.dwell = dice.random(), dice.random() * 0.3
        self.attached = threading.Event()
        self.objects = set()

    def note_objects(self):
        """The tracer is held still, so that the list is whole."""
        os.kill(self.tracer.pid, signal.SIGSTOP)
        change = os.waitid(os.P_PID, self.tracer.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if change.si_code == os.CLD_STOPPED:
            self.objects |= bpf_objects_of(self.tracer.pid)

    def kill_after(self, seconds):
        time.sleep(seconds)
        self.note_objects()
        self.tracer.kill()
        status = self.tracer.wait(PATIENCE)
        require(status in (0, -signal.SIGKILL), f"{self.name} ended with {status} before the kill")

    def live(self, worked, rounds, path):
        began = time.monotonic()
        if self.killed_while == "attaching":
            return self.kill_after(self.moment * Cycle.attach_seconds)
        await_tracing(self.tracer, self.name)
        Cycle.attach_seconds = time.monotonic() - began
        self.attached.set()
        if self.killed_while == "tracing":
            return self.kill_after(self.dwell)
        worked.wait(PATIENCE)
        time.sleep(self.dwell)
        self.note_objects()
        self.tracer.send_signal(signal.SIGINT)
        self.tracer.send_signal(signal.SIGCONT)
        if self.killed_while == "detaching":
            return self.kill_after(self.moment ** 3 * 0.1)
        said = self.tracer.communicate(timeout=PATIENCE)[1].decode()
        status = self.tracer.returncode
        require(status == 0, f"{self.name} ended with {status}: {said}")
        recording = json.loads(path.read_text())
        found = VERBS[self.verb](recording) if VERBS[self.verb] else rounds
        require(found == rounds, f"{self.name} counted {found} of {rounds}; {recording['lost']}")

    def run(self, evalsnoop, scope, worked, rounds):
        with tempfile.TemporaryDirectory() as place:
            path = Path(place, "out.json")
            command = [evalsnoop, *self.verb.split(), *scope, "-o", path]
            with subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0) as self.tracer:
                try:
                    self.live(worked, rounds, path)
                finally:
                    self.tracer.kill()
                    self.attached.set()


def plan(count, verbs, dice):
    """Groups of cycles that overlap. Verbs are dealt like cards, so a short run has them all."""
    cycles, deck = [], []
    for number in range(1, count + 1):
        deck = deck or dice.sample(verbs, len(verbs))
        cycles.append(Cycle(number, deck.pop(), number % 3 == 0, dice))
    while cycles:
        group = [cycles.pop(0)]
        for _ in range(dice.randrange(3)):
            if cycles and sum(cycle.verb in RIVALS for cycle in [*group, cycles[0]]) < 2:
                group.append(cycles.pop(0))
        yield group, dice.randrange(1, 3000)


def run_group(group, rounds, evalsnoop, subject):
    """`subject` has the options that choose it as `scope`, and does some rounds in work()."""
    worked = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(len(group)) as pool:
        lives = [pool.submit(cycle.run, evalsnoop, subject.scope, worked, rounds)
                 for cycle in group]
        try:
            for cycle in group:
                cycle.attached.wait()
            subject.work(rounds)
        finally:
            worked.set()
    for life in lives:
        life.result()
