"""Works out from their tags which tests run on what, and what has to be built for them.

tests/run calls this and documents the options; docs/dev/testing.md has the tags. The plan has one
line for each run of a test, with five fields between tabs: its group, its suite, its file, the make
targets that it needs, and its name.
"""
import argparse
import os
import re
import sys
from pathlib import Path

DEFAULT_INTERPRETER = "cpython-3.13"
CPYTHONS = [f"cpython-{folder.name}" for folder in sorted(Path("probes/cpython").glob("3.*"))]
# Stock interpreters, each in an environment that is prepared for the agent. 3.11 is Debian's.
STOCK_MINORS = range(9, 16)
FREE_THREADED = "stock-3.14t"
STOCKS = [*(f"stock-3.{minor}" for minor in STOCK_MINORS), FREE_THREADED]
MAIN_STOCKS = ["stock-3.9", "stock-3.11", "stock-3.15", FREE_THREADED]
INTERPRETERS = [*CPYTHONS, "micropython", *STOCKS]
KERNELS = ["linux-6.1", "linux-6.12"]
GROUPS = ["unit", "sanitized-unit", "sanitized", "once", *KERNELS, *INTERPRETERS]

# `make test` runs the quick tests too.
SUITES = {"check": {"check"}, "core": {"check", "core"}, "long": {"long"}}
# This one is made of tests from the others: the unit tests, and those with its name as a tag.
EMULATED = "arm64"

# It makes files that belong to other users.
UNITS_THAT_NEED_ROOT = {"access_test"}

# A run under the sanitizers leaves these out. They copy the loader, or have little to do with it.
NEVER_SANITIZED = {"cpython", "install", "fuzz", "kernels", "privileges",
                   "static", "wheel", "image"}

# A run with the sanitized agent has these files. The others test the loader, or a way in.
WITH_SANITIZED_AGENT = {"exactness", "own_hooks", "free_threaded", "allocs", "calls", "lines",
                        "line_sources", "memory", "names", "opcodes", "pauses", "peak", "sites",
                        "slowest", "under", "record", "endings", "tracers", "trace"}


def spelt_as_tag(name):
    """BATS allows no dot in a tag."""
    return name.replace(".", "")


# The make targets for each tag needs:NAME. The braces stand for the interpreter under test.
NEEDS = {
    **{spelt_as_tag(name): [name] for name in INTERPRETERS},
    "plain": ["{}-plain"],
    "shared": ["{}-shared"],
    "settrace": ["micropython-settrace"],
    "library": ["library"],
    "injector": ["injector"],
    "installable": ["installable"],
    "static": ["static"],
    "musl": ["cpython-musl"],
    "fuzzers": ["sanitized"],
    "sanitized-agent": ["sanitized-agent"],
    "download": [],
}
TAGS = {
    "once", "cpython", "linux", "unprobed", "check", "core", "sanitized", "no-asan",
    EMULATED, "agent", "stock", "no-agent", "no-debian", "gil",
    *(f"{bound}:3{minor}" for bound in ("since", "before") for minor in STOCK_MINORS),
    *map(spelt_as_tag, INTERPRETERS), *(f"needs:{name}" for name in NEEDS),
}


def tests_in(file):
    """Yields the name and the tags of each test."""
    tags = {"file": set(), "test": set()}
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if directive := re.fullmatch(r"# bats (file|test)_tags=(.*)", line):
            tags[directive[1]] = set(re.findall(r"[^, ]+", directive[2]))
            if unknown := tags[directive[1]] - TAGS:
                sys.exit(f"{file}:{number}: the tag {min(unknown)} is not known")
        elif test := re.fullmatch(r'@test "(.*)" \{', line):
            yield test[1], tags["file"] | tags["test"]
            tags["test"] = set()
        elif line.lstrip().startswith("@test"):
            sys.exit(f'{file}:{number}: write it as @test "NAME" {{')


def is_out_of_bounds(group, tags):
    own = int(group.rpartition(".")[2].rstrip("t"))
    return any(f"{'since' if minor > own else 'before'}:3{minor}" in tags for minor in STOCK_MINORS)


def runs_on(group, tags):
    if group in STOCKS and ("no-agent" in tags or is_out_of_bounds(group, tags)):
        return False
    if {FREE_THREADED: "gil", "stock-3.11": "no-debian"}.get(group) in tags:
        return False
    return bool(tags & {spelt_as_tag(group), group.partition("-")[0]}) or (
        "agent" in tags and group in MAIN_STOCKS)


def groups_of(tags):
    if "once" in tags:
        return ["once"]
    return [group for group in KERNELS + INTERPRETERS if runs_on(group, tags)] or ["once"]


def needs_of(tags):
    return [tag.removeprefix("needs:") for tag in sorted(tags) if tag.startswith("needs:")]


def suite_of(group, tags):
    if group not in ("once", DEFAULT_INTERPRETER):
        return "long"
    if "check" in tags:
        return "check"
    return "core" if "core" in tags and not needs_of(tags) else "long"


def targets_of(group, tags):
    interpreter = group if group in INTERPRETERS else DEFAULT_INTERPRETER
    targets = ["all", "sanitized"] if group == "sanitized" else ["all"]
    if group in INTERPRETERS or not tags & {"check", "unprobed"}:
        targets.append(interpreter)
    return targets + [
        target.format(interpreter) for need in needs_of(tags) for target in NEEDS[need]
    ]


def unit_runs(with_sanitized):
    for file in sorted(Path("tests/unit").glob("*_test.c")):
        suite = "core" if file.stem in UNITS_THAT_NEED_ROOT else "check"
        yield "unit", suite, file, ["unit-tests"], file.stem
        if with_sanitized:
            yield "sanitized-unit", "long", file, ["sanitized"], file.stem


def suits(options, tags):
    if options.sanitized_agent:
        return "no-asan" not in tags and set(needs_of(tags)) <= {"download"}
    return options.suite != EMULATED or EMULATED in tags


def bats_runs(files, with_sanitized, options):
    for file in files:
        for name, tags in tests_in(file):
            if not suits(options, tags):
                continue
            repeats = ["sanitized"] if with_sanitized and "sanitized" in tags else []
            for group in groups_of(tags) + repeats:
                yield group, suite_of(group, tags), file, targets_of(group, tags), name


def bats_files(paths):
    files = []
    for path in paths:
        if not path.exists():
            sys.exit(f"there is no {path}; the end-to-end tests are in tests/e2e/")
        files += sorted(path.rglob("*.bats")) if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def every_run(options, named_groups):
    if options.paths:
        return [*bats_runs(bats_files(options.paths), "sanitized" in named_groups, options)]
    files = bats_files([Path("tests/e2e")])
    if options.sanitized_agent:
        files = [file for file in files if file.stem in WITH_SANITIZED_AGENT]
    if options.sanitized:
        files = [file for file in files if file.stem not in NEVER_SANITIZED]
    return [*unit_runs(not options.sanitized), *bats_runs(files, not options.sanitized, options)]


def main():
    parser = argparse.ArgumentParser(prog="tests/run")
    parser.add_argument("--suite", choices=[*SUITES, EMULATED])
    parser.add_argument("--sanitized", action="store_true")
    parser.add_argument("--sanitized-agent", action="store_true")
    parser.add_argument("-f", "--filter", type=re.compile, default="")
    parser.add_argument("paths", nargs="*", type=Path)
    options = parser.parse_intermixed_args()
    named_groups = os.environ.get("ON", "").split()
    groups = named_groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"ON cannot be {min(unknown)}; choose among: {' '.join(GROUPS)}")

    plan = [
        (group, suite, file, " ".join(targets + ["sanitized"] * options.sanitized), name)
        for group, suite, file, targets, name in every_run(options, named_groups)
        if group in groups and options.filter.search(name)
        and (options.suite not in SUITES or suite in SUITES[options.suite])
    ]
    if not plan:
        sys.exit("no test was chosen")
    for run in sorted(plan, key=lambda run: GROUPS.index(run[0])):
        print(*run, sep="\t")


if __name__ == "__main__":
    main()
