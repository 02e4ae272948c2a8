#!/usr/bin/env bash
# Prints the folder that keeps downloads and built interpreters across checkouts, and creates it.
set -euo pipefail

cache=${EVALSNOOP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/evalsnoop}
mkdir -p "$cache"
realpath "$cache"
