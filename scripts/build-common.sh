#!/usr/bin/env bash
# Sourced by the scripts that build an interpreter. They set $title and $prefix, and define
# `fingerprint`, which prints all that goes into a build, and `build`, which leaves it in $cached.
# shellcheck disable=SC2034,SC2154  # the variables are shared with those scripts
here=$(dirname "$(realpath "$0")")
root=$(dirname "$here")

die() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# Sets $variant, $tarball, and the remaining $arguments.
read_options() {
    variant=probed tarball=
    while [[ ${1:-} == --* ]]; do
        case $1 in
        --plain) variant=plain ;;
        --tarball) tarball=${2:?--tarball needs a file} && shift ;;
        *) die "unknown option $1" "flags for the build go after the prefix" ;;
        esac
        shift
    done
    arguments=("$@")
}

# step NAME COMMAND...: runs it into the log, and says every few seconds that it is still going.
step() {
    local name=$1 began=$SECONDS ticks=0
    shift
    echo "$title: $name" >&2
    "$@" >>"$log" 2>&1 &
    while kill -0 $! 2>/dev/null; do
        sleep 0.2
        ((++ticks % 75)) || echo "  $((SECONDS - began)) s," \
            "$(find "$work" -name '*.o' 2>/dev/null | wc -l) files compiled" >&2
    done
    wait $! && return
    tail -n 25 "$log" >&2
    die "$title: $name failed" \
        "the whole log is in $log; $here/packages/build.txt lists the Debian packages that a build needs"
}

# find_source NAME: sets $tarball, unless the user has, and $source_hash.
find_source() {
    tarball=$("$here/fetch-source.sh" "$1" "$tarball")
    source_hash=$(sha256sum <"$tarball")
}

# Enters a fresh copy of the source, in $work.
unpack() {
    work=$cached.work log=$cached.log
    rm -rf "$work" "$log"
    mkdir -p "$work/source"
    trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
    unset MAKEFLAGS MAKELEVEL MFLAGS PYTHONHOME PYTHONPATH
    cd "$work/source" || exit
    # Twins, and builds with newer probes, differ in a few files. ccache spares compiling the rest.
    export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=${cached%/builds/*}/objects CCACHE_NOHASHDIR=1
    step unpacking tar -xf "$tarball" --strip-components 1 --no-same-owner
}

# install_cached NAME PROGRAM STAMP [COMMAND]: builds unless it is cached, copies to the prefix, and
# runs COMMAND. PROGRAM and STAMP are paths in the prefix, which show whether all that is done.
install_cached() {
    local key builds stamp=$prefix/$3
    key=$(fingerprint | sha256sum | cut -c 1-16)
    if [[ -x $prefix/$2 && $(cat "$stamp" 2>/dev/null) == "$key" ]]; then
        return
    fi
    if ! mkdir -p "$prefix" 2>/dev/null || [[ ! -w $prefix ]]; then
        die "cannot write to $prefix" "choose another PREFIX, or use sudo"
    fi
    builds=$("$here/cache-dir.sh")/builds
    mkdir -p "$builds"
    cached=$builds/$1-$key
    exec 9>"$cached.lock"
    flock 9
    [[ -d $cached ]] || build
    echo "$title: copying to $prefix" >&2
    cp -R -P --preserve=timestamps --remove-destination "$cached/." "$prefix"
    "${4:-true}"
    mkdir -p "$(dirname "$stamp")"
    echo "$key" >"$stamp"
}
