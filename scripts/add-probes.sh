#!/usr/bin/env bash
# Copies the runtime and the adapter into an unpacked CPython source tree, and patches it.
#   scripts/add-probes.sh VERSION SOURCE_FOLDER
set -euo pipefail
root=$(dirname "$0")/..
version=$1 source=$2

mkdir -p "$source/evalsnoop/cpython" "$source/Include/evalsnoop"
cp "$root"/include/evalsnoop/*.h "$source/Include/evalsnoop"
cp -R "$root/probes/runtime" "$source/evalsnoop"
cp "$root"/probes/cpython/*.[ch] "$root/probes/cpython/$version/version.h" "$source/evalsnoop/cpython"
cp -R "$root/probes/cpython/common" "$source/evalsnoop/cpython"
python3 "$root/probes/cpython/generate_opcodes.py" "$source" >"$source/evalsnoop/cpython/opcodes.h"
cat "$root/probes/cpython/rules.mk" >>"$source/Makefile.pre.in"
patch -d "$source" -p1 --quiet --force --fuzz 0 <"$root/probes/cpython/$version/hooks.patch"
