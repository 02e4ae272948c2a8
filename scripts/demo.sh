#!/usr/bin/env bash
# Traces the example program with each of the counting verbs.
#   scripts/demo.sh EVALSNOOP PYTHON
set -euo pipefail

evalsnoop=("$1")
((EUID == 0)) || evalsnoop=(sudo "$1")
program=("$2" examples/shop.py)

show() {
    printf '\n$ %s\n' "${evalsnoop[*]} ${*@Q} -- ${program[*]}" | sed -E "s/'([[:alnum:]-]+)'/\1/g"
    "${evalsnoop[@]}" "$@" -- "${program[@]}"
}

show calls -f 'shop.py:*' -n 6
show opcodes --pairs -n 6
show allocs -n 6
