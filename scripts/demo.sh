#!/usr/bin/env bash
# Traces the example program with each of the counting verbs, then records a page beside EVALSNOOP.
#   scripts/demo.sh EVALSNOOP PYTHON
set -euo pipefail

evalsnoop=("$1")
((EUID == 0)) || evalsnoop=(sudo "$1")
program=("$2" examples/shop.py)
page=$(dirname "$1")/demo.html

show() {
    printf '\n$ %s\n' "${evalsnoop[*]} ${*@Q} -- ${program[*]}" | sed -E "s|'([[:alnum:]./_-]+)'|\1|g"
    "${evalsnoop[@]}" "$@" -- "${program[@]}"
}

show calls -f 'shop.py:*' -n 6
show opcodes --pairs -n 6
show allocs -n 6
show record -o "$page"
printf '\nOpen %s in a browser. docs/tutorial.md goes on from here.\n' "$page"
