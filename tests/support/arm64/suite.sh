#!/usr/bin/env bash
# Runs in the arm64 guest. The checkout is read-only there, so this makes a build folder in memory,
# with virtual environments for the stock groups in ON. The arguments go to tests/run.
#   tests/support/arm64/suite.sh BUILD [ARGUMENT...]
set -euo pipefail

export BUILD=/var/tmp/build CONDA_SUBDIR=linux-aarch64 PATIENCE=300 CI=true SERIAL=1
export PATH=$BUILD/bin:$PATH
mkdir -p "$BUILD/bin"
ln -s "$(realpath "$1")"/* "$BUILD"
ln -s /usr/bin/mawk "$BUILD/bin/awk"
ln -s /usr/bin/gcc "$BUILD/bin/cc"
# The tests look for it, but the host has already put what it would fetch into the cache.
ln -s /usr/bin/false "$BUILD/bin/micromamba"

export SAMPLED=debian
for group in ${ON:-}; do
    [[ $group == stock-* ]] || continue
    [[ $group == stock-3.11 ]] || SAMPLED+=" ${group#stock-}"
    tests/support/make-stock.sh "${group#stock-}" "$BUILD/$group-plain"
    tests/support/make-stock.sh "${group#stock-}" "$BUILD/$group"
    "$BUILD/evalsnoop" prepare "$BUILD/$group/bin/python3" >/dev/null 2>&1
done
exec tests/run "${@:2}"
