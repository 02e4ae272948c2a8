"""Reads a vmprof profile strictly, and prints what it holds as JSON: vmprof_file.py FILE.

vmprof's own reader is not packaged. This one must also read what PyPy writes, which keeps it true.
"""
import collections
import json
import struct
import sys

SAMPLE, CODE_NAME, TRAILER, HEADER, START, METADATA, NATIVE_NAME = 1, 2, 3, 5, 6, 7, 8
LINES, RPYTHON = 2, 8
COMPILED, ASSEMBLER = 3, 6


def read(file):
    def take(layout):
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    def text():
        return take(f"{take('<q')[0]}s")[0].decode()

    zero, three, also_zero, period_us, windows = take("<5q")
    assert (zero, three, also_zero, windows) == (0, 3, 0, 0)
    mark, version, mode, length = take(">BHBB")
    assert mark == HEADER
    interpreter = take(f"{length}s")[0].decode()
    assert take("B") == (START,)
    start = take("<3q")[0]
    metadata, names, samples = {}, {}, []
    while (mark := take("B")[0]) != TRAILER:
        if mark == METADATA:
            key = text()
            assert key not in metadata
            metadata[key] = text()
        elif mark == SAMPLE:
            count, depth = take("<2q")
            assert count == 1 and depth % 2 == 0 and mode & (LINES | RPYTHON)
            words = take(f"<{depth}q")
            samples.append((list(zip(words[1::2], words[::2])), take("<q")[0]))
        else:
            assert mark in (CODE_NAME, NATIVE_NAME), mark
            number = take("<q")[0]
            names[number] = text()
            assert interpreter == "pypy" or number % 2 == (mark == NATIVE_NAME)
    end = take("<3q")[0]
    assert not file.read()
    leaves = collections.Counter(names.get(stack[0][0], "?") for stack, _ in samples if stack)
    stacks = collections.Counter(
        ";".join(names.get(code, "?:?").split(":")[1] + "*" * (tag == COMPILED)
                 for code, tag in reversed(stack) if tag != ASSEMBLER)
        for stack, _ in samples if mode & RPYTHON)
    return {
        "interpreter": interpreter, "stacks": stacks,
        "version": version, "period_us": period_us, "seconds": end - start, "metadata": metadata,
        "samples": len(samples), "leaves": leaves, "names": sorted(names.values()),
        "threads": sorted({thread for _, thread in samples}),
        "leaf_lines": sorted({stack[0][1] for stack, _ in samples if stack and mode & LINES}),
    }


with open(sys.argv[1], "rb") as profile:
    print(json.dumps(read(profile)))
