"""Compares `allocs --peak` with memray: memray_peak.py EVALSNOOP PYTHON...

Run it with a Python that has memray and numpy. Each PYTHON is of the same version, and borrows that
numpy. Stacks are compared by the functions of the target that are on them.
"""
import collections
import json
import os
import pathlib
import subprocess
import sys
import sysconfig
import tempfile

import memray

TARGET = str(pathlib.Path(__file__).resolve().parents[1] / "targets/peaks.py")
PROGRAMS = ("analysis", "pieces", "passing")
LEADING_SHARE = 0.1
ENVIRONMENT = {**os.environ, "PYTHONPATH": sysconfig.get_path("platlib"),
               "LD_LIBRARY_PATH": f"{sys.prefix}/lib"}


def run(*command):
    subprocess.run(command, check=True, env=ENVIRONMENT, stdout=subprocess.DEVNULL)


def by_memray(program, folder):
    run(sys.executable, "-m", "memray", "run", "-q", "--aggregate", "--trace-python-allocators",
        "-o", f"{folder}/{program}", TARGET, program)
    held = collections.Counter()
    for record in memray.FileReader(f"{folder}/{program}").get_high_watermark_allocation_records():
        names = [name for name, file, _ in record.stack_trace() if file == TARGET]
        held[";".join(reversed(names))] += record.size
    return held


def by_evalsnoop(evalsnoop, python, program, folder):
    output = pathlib.Path(folder, "out.json")
    run(evalsnoop, "allocs", "--peak", "-o", output, "--", python, TARGET, program)
    recording, held = json.loads(output.read_text()), collections.Counter()
    for row in recording["stacks"]:
        frames = [recording["frames"][index] for index in row["frames"]]
        held[";".join(at["name"] for at in frames if at["file"] == TARGET)] += row["peak_bytes"]
    return held


def leading(held):
    return {stack for stack, size in held.items() if size > LEADING_SHARE * held.total()}


def main(evalsnoop, *pythons):
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for program in PROGRAMS:
            expected = by_memray(program, folder)
            for python in pythons:
                found = by_evalsnoop(evalsnoop, python, program, folder)
                for stack in sorted(leading(expected) | leading(found)):
                    errors.append(found[stack] / max(expected[stack], 1) - 1)
                    print(f"{expected[stack]:12,} {found[stack]:12,} {errors[-1]:+7.1%}  {stack}")
    worst = max(map(abs, errors))
    print(f"{len(errors)} leading stacks; the worst differs from memray's by {worst:.1%}.")
    return worst > 0.1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
