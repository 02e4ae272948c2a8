"""Checks that whatever the manual names exists, and so does each page that the sources name.

Run it from the top of a tree. It prints one line for each fault, and exits with 1 if there is any.
"""
import functools
import re
import subprocess
import sys
from pathlib import Path

SOURCE_FOLDERS = ["bpf", "examples", "include", "mk", "packaging", "probes", "scripts", "src",
                  "tests"]
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?://)([^)#]*)(?:#([^)]*))?\)")
SOURCE_PATH = re.compile(rf"`((?:{'|'.join(SOURCE_FOLDERS)})/[a-z0-9_./-]*)`")
MAKE_TARGET = re.compile(r"(?:`|^|&& |sudo )make ([a-z][a-z0-9.-]*)(?=[` \n])", re.MULTILINE)
BENCHMARK = re.compile(r"BENCHES=([a-z_0-9]+)")
PAGE = re.compile(r"\bdocs/[\w/-]+\.(?:md|png)\b")


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for name, anchor in LINK.findall(FENCED.sub("", page.read_text())):
        yield (page.parent / name if name else page), anchor


@functools.cache
def make_targets():
    """Those that make knows by name; a pattern rule would accept any."""
    database = subprocess.run(["make", "--question", "--print-data-base", "help"], text=True,
                              capture_output=True).stdout
    return set(re.findall(r"^([a-z][\w.-]*):", database, re.MULTILINE))


def faults_of_page(page):
    for target, anchor in links(page):
        if not target.exists():
            yield f"links to {target}, which does not exist"
        elif anchor and anchor not in anchors(target):
            yield f"links to #{anchor}, which is no heading of {target}"
    text = page.read_text()
    for path in SOURCE_PATH.findall(text):
        if not Path(path).exists():
            yield f"names {path}, which does not exist"
    code = "\n".join([*FENCED.findall(text), *re.findall(r"`[^`]+`", FENCED.sub("", text))])
    for target in set(MAKE_TARGET.findall(code)) - make_targets():
        yield f"names `make {target}`, which is no target"
    for name in BENCHMARK.findall(code):
        if not Path(f"tests/bench/bench_{name}.py").exists():
            yield f"names BENCHES={name}, which is no benchmark"


def faults():
    manual = sorted(Path("docs").rglob("*.md"))
    for page in [*Path().glob("*.md"), *manual]:
        for fault in faults_of_page(page):
            yield f"{page} {fault}"
    listed = {target for target, _ in links(Path("README.md"))}
    for page in manual:
        if page not in listed:
            yield f"README.md has no link to {page}"
    sources = [file for folder in SOURCE_FOLDERS for file in Path(folder).rglob("*")]
    for file in [Path("Makefile"), *sources]:
        if file.is_file() and file.suffix != ".pyc":
            for path in PAGE.findall(file.read_text(errors="replace")):
                if not Path(path).exists():
                    yield f"{file} names {path}, which does not exist"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
