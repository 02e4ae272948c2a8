"""Attaches and detaches again and again, and kills a third of the tracers at random moments.

Up to three tracers overlap on targets/endurance.py. Those that end normally must count exactly.
Now and then, and at the end, the target must be alive in every thread, disarmed, and no larger than
it was. No BPF object of any tracer may be left. The seed fixes every choice, but not the timing.
"""
import argparse
import concurrent.futures
import contextlib
import json
import os
import random
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
PATIENCE = 120  # seconds for any one step
CYCLES_PER_CHECK = 50
ALLOWED_GROWTH_KB = 2048  # the interpreter's own heap varies by this much
UNIT_LINE = (TESTS / "targets/work.py").read_text().splitlines().index("    Widget()") + 1


def total(table, key, **match):
    return lambda recording: sum(row[key] if key else 1 for row in recording[table]
                                 if match.items() <= row.items())


# Each verb, and how to find in its recording the rounds of work.py, where it shows them.
VERBS = {
    "opcodes": total("opcodes", "count", name="MATCH_MAPPING"),
    "allocs": total("types", "count", name="Widget"),
    "allocs --stacks --sample-every 4K": total("types", "count", name="Widget"),
    "allocs --live": None,
    "calls": total("functions", "calls", name="unit"),
    "calls -f unit --per-process": total("functions", "calls", name="unit"),
    "calls --duty 100ms/200ms": None,
    "trace -f unit -f squares": total("calls", None, name="unit"),
    "trace --events --max-entries 1000": None,
    "lines": total("lines", "count", file=str(TESTS / "targets/work.py"), line=UNIT_LINE),
    "gc": None,
    "gil": None,
    "profile -F 499": None,
    "profile --wall --native": None,
}


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def require(condition, complaint):
    if not condition:
        sys.exit(f"soak: {complaint}")


def eventually(find_fault):
    deadline = time.monotonic() + PATIENCE
    while fault := find_fault():
        require(time.monotonic() < deadline, fault)
        time.sleep(0.1)


def read_line(pipe, whose):
    require(select.select([pipe], [], [], PATIENCE)[0], f"{whose} hangs")
    return pipe.readline().decode()


class Target:
    def __init__(self, python, folder, seed):
        # A copy, since anyone who traces the original raises semaphores in all its processes.
        home = output(python, "-c", "import sys; print(sys.base_prefix)").strip()
        self.process = subprocess.Popen(
            [shutil.copy(python, folder), "-B", TESTS / "targets/endurance.py", str(seed)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, process_group=0,
            env={**os.environ, "PYTHONHOME": home})
        self.pid = self.process.pid

    def answer(self):
        words = read_line(self.process.stdout, "the target").split()
        require(words, "the target has died")
        return words[1:]

    def ask(self, order):
        require(self.process.poll() is None, f"the target ended with {self.process.returncode}")
        self.process.stdin.write(f"{order}\n".encode())
        return self.answer()

    def check_at_rest(self):
        """Returns its resident and mapped kilobytes, and its number of mappings."""
        for pid in [self.pid, *self.ask("pulse")]:
            eventually(lambda: self.find_arming(pid))
        status = Path(f"/proc/{self.pid}/status").read_text()
        sizes = [int(re.search(rf"{key}:\s*(\d+)", status)[1]) for key in ("RssAnon", "VmData")]
        return *sizes, len(Path(f"/proc/{self.pid}/maps").read_text().splitlines())

    @staticmethod
    def find_arming(pid):
        state = output(sys.executable, TESTS / "support/armed.py", str(pid)).strip()
        return state != "semaphores=0 hooks=off" and f"PID {pid} is left with {state}"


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
            for entry in Path(f"/proc/{self.tracer.pid}/fdinfo").iterdir():
                self.objects.update(re.findall(r"\b(prog|map|link)_id:\s*(\d+)", entry.read_text()))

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
        said = ""
        while "evalsnoop: tracing" not in said:
            line = read_line(self.tracer.stderr, self.name)
            require(line, f"{self.name} did not attach: {said}")
            said += line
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

    def run(self, evalsnoop, target, worked, rounds, folder):
        with tempfile.TemporaryDirectory(dir=folder) as place:
            path = Path(place, "out.json")
            command = [evalsnoop, *self.verb.split(), "-p", str(target.pid), "-o", path]
            with subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0) as self.tracer:
                try:
                    self.live(worked, rounds, path)
                finally:
                    self.tracer.kill()
                    self.attached.set()


def plan(count, dice):
    """Groups of cycles that overlap. Verbs are dealt like cards, so a short run has them all."""
    cycles, deck = [], []
    for number in range(1, count + 1):
        deck = deck or dice.sample(list(VERBS), len(VERBS))
        cycles.append(Cycle(number, deck.pop(), number % 3 == 0, dice))
    while cycles:
        group = [cycles.pop(0)]
        for _ in range(dice.randrange(3)):
            # No verb comes twice in a group, since a process can have only one `allocs --live`.
            if cycles and all(cycle.verb != cycles[0].verb for cycle in group):
                group.append(cycles.pop(0))
        yield group, dice.randrange(1, 3000)


def run_group(group, rounds, evalsnoop, target, folder):
    worked = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(len(group)) as pool:
        lives = [pool.submit(cycle.run, evalsnoop, target, worked, rounds, folder)
                 for cycle in group]
        for cycle in group:
            cycle.attached.wait()
        target.ask(rounds)
        worked.set()
    for life in lives:
        life.result()


def find_leftovers(objects):
    bpftool = shutil.which("bpftool") or "/usr/sbin/bpftool"
    left = objects & {(kind, number) for kind in ("prog", "map", "link")
                      for number in re.findall(r"^(\d+):", output(bpftool, kind, "show"), re.M)}
    return left and f"BPF objects are left: {sorted(left)}"


def soak(options, target, folder):
    target.answer()
    done, checked, objects, sizes = 0, 0, set(), []
    for group, rounds in plan(options.cycles, random.Random(options.seed)):
        run_group(group, rounds, options.evalsnoop, target, folder)
        done += len(group)
        objects.update(*(cycle.objects for cycle in group))
        # The first figures are taken once each verb has run, and the heap has found its size.
        if done - checked >= (CYCLES_PER_CHECK if sizes else len(VERBS)) or done == options.cycles:
            checked = done
            sizes.append(target.check_at_rest())
            print(f"{done:5} cycles:",
                  "{:,} kB resident, {:,} kB mapped, {} mappings".format(*sizes[-1]), flush=True)
    require(objects, "no BPF object was ever seen, so none could be missed")
    eventually(lambda: find_leftovers(objects))
    growth = sizes[-1][0] - sizes[0][0]
    require(growth < ALLOWED_GROWTH_KB, f"the target grew by {growth} kB")
    print(f"{done} cycles, {done // 3} ended by SIGKILL; the target grew by {growth} kB;",
          f"none of {len(objects):,} BPF objects is left")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evalsnoop")
    parser.add_argument("python", help="a probed CPython that is not built with --enable-shared")
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6))
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        target = Target(options.python, folder, options.seed)
        try:
            soak(options, target, folder)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(target.pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
