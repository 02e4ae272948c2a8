"""Compares `opcodes --sites` on a probed CPython with a build that has --enable-pystats.

Usage: check_pystats.py EVALSNOOP PROBED_PYTHON PYSTATS_PYTHON

The two start up differently. So each runs targets/assorted.py with and without its work, and the
differences are compared. CPython counts an instruction twice when it tries to specialise it, and
says how often that was.
"""
import collections
import json
import os
import re
import subprocess
import sys
from pathlib import Path

TARGET = str(Path(__file__).resolve().parent.parent / "targets/assorted.py")
ENVIRONMENT = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
FAMILIES = """import json, opcode
print(json.dumps({name: family for family, names in opcode._specializations.items()
                  for name in names}))"""


def run(*command):
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)


def figures(text, families):
    """Executions by family and misses by specialised opcode, from text in the pystats format."""
    found = collections.Counter()
    for name, key, number in re.findall(r"opcode\[(\w+)\]\.([\w.]+) : (\d+)", text):
        if key == "execution_count":
            found["executions", families.get(name, name)] += int(number)
        elif key in ("specialization.success", "specialization.failure"):
            found["executions", name] -= int(number)
        elif key == "specialization.miss" and name in families and name != "RESUME_CHECK":
            found["misses", name] += int(number)
    return found


def work_of(text_of_run, families):
    found = figures(text_of_run("1"), families)
    found.subtract(figures(text_of_run("0"), families))
    return found


def main(evalsnoop, probed, pystats):
    families = json.loads(run(pystats, "-c", FAMILIES).stdout)
    ours = work_of(lambda work: run(evalsnoop, "opcodes", "--sites", "--format", "pystats", "--",
                                    probed, "-S", TARGET, work).stdout, families)
    theirs = work_of(lambda work: run(pystats, "-S", TARGET, work).stderr, families)
    wrong = sorted(key for key in {*ours, *theirs} if ours[key] != theirs[key])
    for key in wrong:
        print(f"{key[0]} of {key[1]}: {ours[key]:,}, but pystats has {theirs[key]:,}")
    for kind in ("executions", "misses"):
        counts = [count for key, count in theirs.items() if key[0] == kind and count]
        print(f"{sum(counts):,} {kind} of {len(counts)} kinds")
        assert counts
    print(f"{len(wrong)} figures differ")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
