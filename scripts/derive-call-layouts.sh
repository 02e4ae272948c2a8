#!/usr/bin/env bash
# Prints src/target/cpython/call_layouts.inc, from the headers of conda-forge's interpreters.
# To support another CPython, add it here and write the output over that file.
set -euo pipefail
cd "$(dirname "$0")"

echo "/* What scripts/derive-call-layouts.sh prints; a test compares the two. Absent fields are 0. */"
for package in python=3.{9,10,11,12,13,14,15} python-freethreading=3.14; do
    prefix=$(./conda-env.sh "$package")
    echo
    "$prefix/bin/python3" -B derive_call_layout.py
done
