"""Prints what the pstats module reads from a file, as JSON: pstats_file.py FILE."""
import io
import json
import pstats
import sys

stats = pstats.Stats(sys.argv[1], stream=io.StringIO())
stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
print(json.dumps([
    {"name": name, "file": file, "line": line, "primitive": primitive, "calls": calls, "self": own,
     "cumulative": cumulative, "callers": {key[2]: figures for key, figures in callers.items()}}
    for (file, line, name), (primitive, calls, own, cumulative, callers) in stats.stats.items()]))
