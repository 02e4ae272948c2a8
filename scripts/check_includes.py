#!/usr/bin/env python3
"""Fails if an #include points the wrong way between folders, or if modules form a circle.

Usage: check_includes.py [ROOT]

A module is the files of one folder that differ only in their last suffix: x.c with x.h, and
x.bpf.c with x.bpf.h.
"""
import graphlib
import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

CHECKED = ["src", "bpf", "probes", "include"]

# A folder may include itself and the layers before it. Folders that share a layer may not include
# each other.
LAYERS = {
    "src": ["base", "recording", "export", "target", "agent", "session", "sources", "verbs",
            "top serve", "cli"],
    "probes/runtime": ["base", "core", "features", "lifecycle"],
}

# No subfolder of one of these may include another.
INDEPENDENT = ["src/verbs"]

# Files that match a pattern on the left include nothing that matches one in the middle.
FORBIDDEN = [
    ("src/base/* src/recording/* src/export/*", "bpf/* *.skel.h",
     "have a source turn what BPF gives into a recording's own types"),
    ("bpf/* probes/* include/*", "src/*",
     "move what both need to a header in bpf/ or include/"),
]

# Where the compiler looks after the including file's own folder.
SEARCH_PATH = ["include", "src", "."]


class Include(NamedTuple):
    file: str
    line: int
    spelling: str
    target: str  # from the root; as it is spelt, if it is generated or the system's

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: includes {self.target}"


def source_files() -> list[str]:
    return sorted(str(path) for folder in CHECKED for path in Path(folder).rglob("*")
                  if path.suffix in (".c", ".h", ".inc"))


def includes_of(file: str) -> Iterator[Include]:
    for number, text in enumerate(Path(file).read_text(errors="replace").splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*(["<])([^">]+)', text):
            opening, spelling = match.groups()
            folders = ([os.path.dirname(file)] if opening == '"' else []) + SEARCH_PATH
            paths = (os.path.normpath(os.path.join(folder, spelling)) for folder in folders)
            target = next(filter(os.path.isfile, paths), None)
            if target or opening == '"':
                yield Include(file, number, spelling, target or spelling)


def subfolder(path: str, parent: str) -> str | None:
    """The name of the folder directly under `parent` that holds `path`, at any depth."""
    match = re.match(re.escape(parent) + "/([^/]+)/", path)
    return match[1] if match else None


def layer_of(path: str, parent: str) -> int | None:
    folder = subfolder(path, parent)
    return next((i for i, layer in enumerate(LAYERS[parent]) if folder in layer.split()), None)


def matches(path: str, patterns: str) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns.split())


def unplaced_files(files: list[str]) -> Iterator[str]:
    for parent in LAYERS:
        unplaced = {subfolder(file, parent): file for file in reversed(files)
                    if file.startswith(parent + "/") and layer_of(file, parent) is None}
        for file in unplaced.values():
            yield (f"{file}:1: is in no layer of {parent}/\n"
                   "  hint: move it, or add its folder to LAYERS in scripts/check_includes.py")


def wrong_direction(include: Include) -> Iterator[str]:
    file, target = include.file, include.target
    for parent in LAYERS:
        ours, theirs = subfolder(file, parent), subfolder(target, parent)
        low, high = layer_of(file, parent), layer_of(target, parent)
        if low is not None and high is not None and ours != theirs and high >= low:
            yield (f"{include}, but {ours}/ may include only the layers before it\n"
                   "  hint: move what both need to an earlier layer, or have it passed in")
    for parent in INDEPENDENT:
        ours, theirs = subfolder(file, parent), subfolder(target, parent)
        if ours and theirs and ours != theirs:
            yield (f"{include}, but the folders of {parent}/ are independent\n"
                   f"  hint: move what {ours}/ and {theirs}/ share out of both")
    for sources, targets, remedy in FORBIDDEN:
        if matches(file, sources) and matches(target, targets):
            yield f"{include}, which its folder must not know\n  hint: {remedy}"
    if file.startswith("src/") and target.startswith("src/") and target[4:] != include.spelling:
        yield f'{include} by another path than that from src/\n  hint: write "{target[4:]}"'


def circles(includes: list[Include]) -> Iterator[str]:
    graph: dict[str, dict[str, Include]] = {}
    for include in includes:
        user, used = (os.path.splitext(path)[0] for path in (include.file, include.target))
        if user != used:
            graph.setdefault(user, {}).setdefault(used, include)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            modules = error.args[1][::-1]
        # Taking the circle out of the graph lets the next round find another.
        steps = [graph[user].pop(used) for user, used in zip(modules, modules[1:])]
        yield (f"{steps[0]}, which begins a circle\n" + "".join(f"{step}\n" for step in steps[1:])
               + "  hint: move what they share to a module of its own, or merge them")


def main(root: str) -> int:
    os.chdir(root)
    files = source_files()
    if not files:
        sys.exit(f"{root}: found no C files\n  hint: give the root of the source tree")
    includes = [include for file in files for include in includes_of(file)]
    problems = [*unplaced_files(files),
                *(problem for include in includes for problem in wrong_direction(include)),
                *circles(includes)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "."))
