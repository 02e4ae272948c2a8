#!/usr/bin/env python3
"""Prints a compilation database.

Usage: compile_commands.py FILE... -- COMMAND... [--- FILE... -- COMMAND...]...
"""
import itertools
import json
import os
import sys


def main(words: list[str]) -> None:
    entries = []
    for is_separator, run in itertools.groupby(words, lambda word: word == "---"):
        if is_separator:
            continue
        group = list(run)
        split = group.index("--")
        entries += [
            {"directory": os.getcwd(), "file": file, "arguments": [*group[split + 1:], "-c", file]}
            for file in group[:split]
        ]
    print(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main(sys.argv[1:])
