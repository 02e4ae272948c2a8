"""Compares evalsnoop's line decoder with this interpreter's, at every offset of much of the
standard library. Usage: check_lines.py LIBRARY. Prints how many offsets agreed."""
import ctypes
import dis
import glob
import os
import sys
import warnings

line_at = ctypes.CDLL(sys.argv[1]).es_line_at
line_at.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint, ctypes.c_int]
FORMAT = min(sys.version_info[1] - 9, 2)


def ranges(code):
    if FORMAT:
        return code.co_lines()
    starts = list(dis.findlinestarts(code)) + [(len(code.co_code), None)]
    return [(start, end, line) for (start, line), (end, _) in zip(starts, starts[1:])]


def check(code):
    table = code.co_linetable if FORMAT else code.co_lnotab
    count = 0
    for start, end, line in ranges(code):
        for offset in range(start, end, 2):
            found = line_at(FORMAT, table, len(table), code.co_firstlineno, offset)
            assert found == (line or 0), (code, offset, found, line)
            count += 1
    return count + sum(check(inner) for inner in code.co_consts if isinstance(inner, type(code)))


warnings.simplefilter("ignore")
paths = sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))
sources = [open(path, "rb").read() for path in paths]
sources.append(b"x = (1,\n" + b"\n" * 5000 + b"f(" + b"a, " * 400 + b"))")  # long jumps
print(sum(check(compile(source, "source", "exec")) for source in sources))
