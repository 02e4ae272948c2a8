"""Real library work between two steps. With "profile", prints cProfile's counts of it instead."""
import ast
import cProfile
import difflib
import inspect
import json
import re
import sys

from steps import step

with open(difflib.__file__, encoding="utf-8") as source:
    TEXT = source.read()


def program():
    ast.unparse(ast.parse(TEXT))
    difflib.SequenceMatcher(None, TEXT[:3000], TEXT[1000:4000]).ratio()
    re.purge()
    re.compile(r"(?P<a>x+|[^y-z]{2,})(?=(\d|\s)*)$")


def label(code):
    return f"{code.co_qualname} {code.co_filename} {code.co_firstlineno}"


def is_plain(code):
    """cProfile takes each resume of a generator for a call."""
    return not code.co_flags & inspect.CO_GENERATOR


program()  # fills the caches
if sys.argv[1:] == ["profile"]:
    profile = cProfile.Profile()
    profile.enable(builtins=False)  # 3.14 ignores this option of the constructor
    program()
    profile.disable()
    entries = [entry for entry in profile.getstats() if is_plain(entry.code)]
    print(json.dumps({
        "functions": {label(e.code): [e.callcount, e.callcount - e.reccallcount] for e in entries},
        "edges": {f"{label(e.code)} > {label(c.code)}": [c.callcount, c.callcount - c.reccallcount]
                  for e in entries for c in e.calls or () if is_plain(c.code)},
    }))
else:
    step("ready")
    program()
    step("done")
