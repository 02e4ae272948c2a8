#!/usr/bin/env bash
# Prints the prefix of a cached conda-forge environment with the given packages, creating it first
# if need be. Only tests and benchmarks use these. Exits 3 if micromamba is missing.
#   scripts/conda-env.sh python=3.13 greenlet
# CONDA_SUBDIR=linux-aarch64 asks for the packages of that platform, which cannot be run here.
set -euo pipefail

root=$("$(dirname "$0")/cache-dir.sh")/conda
prefix=$root/${CONDA_SUBDIR:+$CONDA_SUBDIR-}$(printf '%s' "$*" | tr -c 'A-Za-z0-9.' '-')

if [[ ! -e $prefix/.complete ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $*; put it on PATH" >&2
        exit 3
    fi
    mkdir -p "$root"
    exec 9>"$root/.lock"
    flock 9
    if [[ ! -e $prefix/.complete ]]; then
        echo "Installing $* from conda-forge" >&2
        rm -rf "$prefix"
        micromamba create -q -y -r "$root/.root" -p "$prefix" --override-channels -c conda-forge \
            ${CONDA_SUBDIR:+--platform "$CONDA_SUBDIR" --no-pyc} "$@" >&2
        touch "$prefix/.complete"
    fi
fi
echo "$prefix"
