#!/usr/bin/env bash
# Prints one table of layouts, from conda-forge's interpreters and their headers.
# To support another CPython, add it here and write each output over its file:
#   scripts/derive-layouts.sh frame    src/target/cpython/layouts.inc
#   scripts/derive-layouts.sh call     src/target/cpython/call_layouts.inc
#   scripts/derive-layouts.sh heap     src/target/cpython/heap/layouts.inc
#   scripts/derive-layouts.sh probe    probes/cpython/common/layouts.inc
set -euo pipefail
cd "$(dirname "$0")"

case ${1-} in
    frame) script=derive_layout.py ;;
    call | heap | probe) script=derive_$1_layout.py ;;
    *) echo "usage: scripts/derive-layouts.sh frame|call|heap|probe" >&2 && exit 2 ;;
esac

echo "/* What \`scripts/derive-layouts.sh $1\` prints; a test compares them. Absent fields are 0. */"
for package in python=3.{9,10,11,12,13,14,15} python-freethreading=3.14; do
    prefix=$(./conda-env.sh "$package")
    echo
    "$prefix/bin/python3" -B "$script"
done
