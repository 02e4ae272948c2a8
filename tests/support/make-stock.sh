#!/usr/bin/env bash
# Makes a virtual environment of a stock CPython: Debian's for 3.11, and otherwise conda-forge's.
# Without micromamba it makes none of those, and their tests are left out.
#   tests/support/make-stock.sh VERSION [FOLDER]      a VERSION such as 3.14t is free-threaded
# Without a folder, it only fetches the interpreter.
set -euo pipefail

prefix=/usr
if [[ $1 != 3.11 ]]; then
    command -v micromamba >/dev/null || exit 0
    package=python=$1
    [[ $1 != *t ]] || package=python-freethreading=${1%t}
    prefix=$("$(dirname "$0")/../../scripts/conda-env.sh" "$package")
fi
[[ ! ${2:-} || -x $2/bin/python3 ]] || "$prefix/bin/python3" -m venv --without-pip "$2"
