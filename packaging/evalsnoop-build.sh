#!/usr/bin/env bash
# Installed as evalsnoop-build: builds an interpreter with probes, with no checkout at hand.
set -euo pipefail
share=$(dirname "$(realpath "$0")")/../share/evalsnoop
names=$(awk '/^[a-z]/ { print $1 }' "$share/scripts/sources.txt" | xargs)

usage() {
    cat <<END
Usage: evalsnoop-build [--plain] [--tarball FILE] NAME PREFIX [FLAG...]

Builds an interpreter with evalsnoop's probes, and installs it in PREFIX.

  NAME             one of: $names
  FLAG             passed on to its build, such as --enable-optimizations
  --plain          leave the probes out, for comparisons
  --tarball FILE   use this source tarball, and fetch nothing

Example:
  evalsnoop-build cpython-3.13 /opt/python && /opt/python/bin/python3 -m venv venv
END
}

misuse() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 2
}

options=()
while [[ ${1:-} == -* ]]; do
    case $1 in
    -h | --help) usage && exit ;;
    --plain) options+=("$1") ;;
    --tarball)
        (($# > 1)) || misuse "--tarball needs a value" "write --tarball FILE"
        options+=("$1" "$2") && shift
        ;;
    *) misuse "there is no option $1" "flags for the build go after the prefix" ;;
    esac
    shift
done
(($# >= 2)) || { usage >&2 && exit 2; }
name=$1
shift
[[ $name != *" "* && " $names " == *" $name "* ]] ||
    misuse "there are no probes for '$name'" "choose one of: $names"

[[ $name != *-* ]] || options+=("${name#*-}")
exec "$share/scripts/build-${name%%-*}.sh" "${options[@]}" "$@"
