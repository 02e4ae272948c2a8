"""What the benchmarks share: paths, interleaved timing, attaching, and tables."""
import math
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", HERE.parent.parent / "build"))
EVALSNOOP = str(BUILD / "evalsnoop")
ROUNDS = int(os.environ.get("ROUNDS", "5"))
PAIRS = int(os.environ.get("PAIRS", "21"))


def conda(*packages):
    """The folder of programs of an environment with those packages."""
    script = HERE.parent.parent / "scripts/conda-env.sh"
    return subprocess.check_output([script, *packages], text=True).strip() + "/bin/"


APPLICATIONS = conda("python=3.11", "django", "sympy", "pytest") + "../lib/python3.11/site-packages"
ENVIRONMENT = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1",
               "APPLICATIONS": APPLICATIONS}


def need_root():
    if os.geteuid() != 0:
        raise SystemExit("The benchmarks load BPF programs: run `sudo make bench`.")


def interpreter(name):
    return str(BUILD / name / "bin/python3")


PROBED, PLAIN = interpreter("cpython-3.13"), interpreter("cpython-3.13-plain")


def geometric_mean(ratios):
    ratios = list(ratios)
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def output_of(command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def least_times(commands, rounds=ROUNDS):
    """Runs the named commands in turn, again and again. Each prints how long its work took.

    Noise only ever adds time, so the least of a command's times is the best estimate.
    """
    times = {name: math.inf for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name] = min(times[name], float(output_of(command).split()[-1]))
    return times


class Stepper(subprocess.Popen):
    """A target that prints a line after each step, and waits for one before the next."""

    def __init__(self, command, waits=True):
        super().__init__(command, env=ENVIRONMENT, text=True, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        if waits:
            self.await_ready()

    def await_ready(self):
        if not self.stdout.readline():
            raise SystemExit(f"This ended before it was ready: {' '.join(map(str, self.args))}")

    def step(self):
        print(file=self.stdin, flush=True)
        return self.stdout.readline()


class Counted(Stepper):
    """A Stepper under callgrind. Each call of the C function `marker` ends a part of its run."""

    def __init__(self, marker, command, is_counting=True):
        self.folder = tempfile.TemporaryDirectory()
        super().__init__(["valgrind", "-q", "--tool=callgrind", f"--dump-before={marker}",
                          f"--instr-atstart={'yes' if is_counting else 'no'}",
                          f"--callgrind-out-file={self.folder.name}/part", *command])

    def begin_counting(self):
        subprocess.run(["vgdb", f"--pid={self.pid}", "instrumentation", "on"], check=True,
                       capture_output=True)

    def instructions(self):
        """Ends the target, and gives the count of each part."""
        self.communicate()
        with self.folder as folder:
            parts = sorted(Path(folder).glob("part.*"), key=lambda part: int(part.suffix[1:]))
            return [int(re.search(r"^summary: (\d+)", part.read_text(), re.M)[1]) for part in parts]


def paired_steps(commands, slow, rounds):
    """For each named command but "plain": the seconds of each step, with those of "plain".

    Each is a Stepper that prints how long a step took. A machine's speed drifts from second to
    second, so all stay running, on one CPU. Steps differ, since only some have a full garbage
    collection, so each command has a "plain" of its own, and equal steps are paired. The two take
    turns to go first. The `slow` commands take part in every fifth round.
    """
    twins = {name: (Stepper(command), Stepper(commands["plain"]))
             for name, command in commands.items() if name != "plain"}
    pairs = {name: [] for name in twins}
    for number in range(rounds):
        order = -1 if number % 2 else 1
        for name, both in twins.items():
            if name not in slow or number % 5 == 0:
                pairs[name].append([float(target.step()) for target in both[::order]][::order])
    for both in twins.values():
        for target in both:
            target.communicate()
    return pairs


def interleaved(commands, slow=(), rounds=PAIRS):
    """The time of each named command over that of "plain", as the median of paired steps."""
    return {"plain": 1, **{name: statistics.median(seconds / usual for seconds, usual in pairs)
                           for name, pairs in paired_steps(commands, slow, rounds).items()}}


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", status, re.M)[1]) / 1024


def map_megabytes(pid):
    maps = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        fields = dict(line.split(":", 1) for line in info.read_text().splitlines() if ":" in line)
        if "map_id" in fields:
            maps[fields["map_id"]] = int(fields["memlock"])
    return sum(maps.values()) / 2**20


def attach(pid, *arguments):
    tracer = subprocess.Popen([EVALSNOOP, *arguments, "-p", str(pid), "-o", os.devnull],
                              stderr=subprocess.PIPE, text=True)
    line = tracer.stderr.readline()
    assert line.startswith("evalsnoop: tracing"), line
    return tracer


def detach(tracer, how=signal.SIGINT):
    tracer.send_signal(how)
    return tracer.communicate()[0]


def print_table(title, rows):
    widths = [max(len(str(row[i])) for row in rows) for i in range(len(rows[0]))]
    print(f"\n{title}")
    for row in rows:
        cells = [str(cell).rjust(width) for cell, width in zip(row, widths)]
        print("  ".join([str(row[0]).ljust(widths[0]), *cells[1:]]), flush=True)


def verdict(figure, bar):
    return "met" if figure <= bar else "MISSED"


def print_ratios(title, times, bars):
    """`times` is {workload: {column: seconds}}, where the column "plain" is the baseline."""
    ratios = {name: {column: seconds / row["plain"] for column, seconds in row.items()}
              for name, row in times.items()}
    columns = [column for column in next(iter(times.values())) if column != "plain"]
    means = {column: geometric_mean(row[column] for row in ratios.values()) for column in columns}
    rows = [[name, *(f"{row[column]:.2f}" for column in columns)]
            for name, row in {**ratios, "geometric mean": means}.items()]
    verdicts = [f"{bars[c]:.2f} {verdict(means[c], bars[c])}" if c in bars else "" for c in columns]
    print_table(title, [["", *columns], *rows, ["target", *verdicts]])


def main(*parts):
    """Runs the parts named on the command line, or all of them."""
    need_root()
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
