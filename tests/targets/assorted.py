"""Library code of many kinds, which runs the same way each time. With the argument 0, none runs."""
import ast
import difflib
import fractions
import heapq
import json
import pprint
import sys
import textwrap
import tokenize

with open(textwrap.__file__) as file:
    SOURCE = file.read()


def work():
    text = ast.unparse(ast.parse(SOURCE))
    list(difflib.ndiff(SOURCE.splitlines()[-150:], text.splitlines()[-60:]))
    values = [1, 2.5, 10 ** 30, fractions.Fraction(1, 3), True] * 300
    sum(value * value for value in values if value > 0)
    list(heapq.merge(range(500), [0.5] * 500, (2,) * 500))
    nested = [{"words": line.split(), "size": (len(line), None)} for line in SOURCE.splitlines()]
    pprint.pformat(nested)
    json.dumps(nested, indent=1)
    textwrap.fill(SOURCE, 30)
    tokenize.untokenize(tokenize.generate_tokens(iter(SOURCE.splitlines(True)).__next__))


# These exist only in a build with --enable-pystats.
getattr(sys, "_stats_on", bool)()
[bool, work][int(sys.argv[1])](*())
getattr(sys, "_stats_dump", bool)()
