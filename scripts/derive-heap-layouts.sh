#!/usr/bin/env bash
# Prints src/target/cpython/heap/layouts.inc, from conda-forge's interpreters and their headers.
# To support another CPython, add it here and write the output over that file.
set -euo pipefail
cd "$(dirname "$0")"

echo "/* What scripts/derive-heap-layouts.sh prints; a test compares the two. Absent fields are 0. */"
for package in python=3.{9,10,11,12,13,14,15} python-freethreading=3.14; do
    prefix=$(./conda-env.sh "$package")
    echo
    "$prefix/bin/python3" -B derive_heap_layout.py
done
