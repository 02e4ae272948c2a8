"""Compares a decoder with the listing of `objdump -dw` on standard input. Usage: listing.py DECODER
"""
import json
import re
import subprocess
import sys

UNKNOWN, ONWARD, DIRECT, INDIRECT = range(4)


def expected(address, code, text):
    """The flow, the size, and the distance to the target or None."""
    jump = re.match(r"(?:\w+ )?j\w+ +(\*|[0-9a-f]+)", text)
    flow = ONWARD if not jump else INDIRECT if jump[1] == "*" else DIRECT
    target = jump if flow == DIRECT else re.search(r"\(%rip\).*# ([0-9a-f]+)", text)
    return flow, len(code.split()), target and int(target[1], 16) - int(address, 16)


def main(decoder):
    rows = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)", sys.stdin.read(), re.M)
    answers = subprocess.check_output(decoder, input="".join(f"{row[1]}\n" for row in rows),
                                      text=True).splitlines()
    wrong, copied = [], []
    for row, answer in zip(rows, answers, strict=True):
        flow, size, has_target, distance = map(int, answer.split())
        if flow != UNKNOWN:
            copied.append(row[2].split()[0])
            if (flow, size, distance if has_target else None) != expected(*row):
                wrong.append(row)
    json.dump({"wrong": wrong, "copied": len(copied), "mnemonics": sorted(set(copied))}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
