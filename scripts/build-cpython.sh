#!/usr/bin/env bash
# Builds a probed CPython, or its unpatched twin, and installs it in a prefix.
#   scripts/build-cpython.sh [--plain] [--tarball FILE] VERSION PREFIX [CONFIGURE_FLAG...]
# CC, CFLAGS and the like are passed on. Finished builds are cached by all that goes into them.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$(dirname "$here")

die() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

variant=probed tarball=
while [[ ${1:-} == --* ]]; do
    case $1 in
    --plain) variant=plain ;;
    --tarball) tarball=${2:?--tarball needs a file} && shift ;;
    *) die "unknown option $1" "configure flags go after the version and the prefix" ;;
    esac
    shift
done
(($# >= 2)) || die "the version or the prefix is missing" "for example: $0 3.13 /opt/python"
version=$1 prefix=$(realpath -m "$2")
shift 2
flags=("$@")
title="CPython $version ($variant)"

[[ -d $root/probes/cpython/$version ]] || die "there are no probes for CPython $version" \
    "choose one of: $(cd "$root/probes/cpython" && echo 3.*)"
[[ $prefix =~ ^[[:alnum:]/._+@=~-]+$ ]] ||
    die "CPython cannot be installed in '$prefix'" "choose a PREFIX without spaces or punctuation"

# A static CPython finds its library from its executable, so one build serves any prefix. A shared
# one must know where it will be.
built_for=/opt/evalsnoop/cpython-$version
for flag in "$@"; do
    case $flag in
    --enable-shared)
        built_for=$prefix
        flags+=("LDFLAGS=${LDFLAGS:-} -Wl,-rpath,$prefix/lib")
        ;;
    --prefix* | --exec-prefix*) die "$flag is not passed on to configure" "set PREFIX instead" ;;
    --disable-gil | --enable-experimental-jit* | --without-computed-gotos)
        [[ $variant == plain ]] || die "the probes cannot count exactly with $flag" \
            "leave it out, or sample that build with 'evalsnoop profile'"
        ;;
    esac
done

fingerprint() {
    printf '%s\n' "$variant" "$built_for" "${flags[@]}" "${CFLAGS:-}" "${CPPFLAGS:-}" "${LDFLAGS:-}"
    ${CC:-gcc} --version
    grep "^cpython-$version " "$here/sources.txt"
    [[ $variant == plain ]] || cat "$root"/include/evalsnoop/*.h "$root"/probes/runtime/*.[ch] \
        "$root"/probes/cpython/*.{c,h,py,mk} "$root/probes/cpython/$version"/*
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
    die "$title: $name failed" "the whole log is in $log; 'make setup' installs what a build needs"
}

build() {
    tarball=$("$here/fetch-source.sh" "cpython-$version" "$tarball")
    work=$cached.work log=$cached.log
    rm -rf "$work" "$log"
    mkdir -p "$work/source"
    trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
    unset MAKEFLAGS MAKELEVEL MFLAGS PYTHONHOME PYTHONPATH
    cd "$work/source"
    step unpacking tar -xf "$tarball" --strip-components 1 --no-same-owner
    cat "$here/spare-lto.mk" >>Makefile.pre.in
    local make=(make "-j$(nproc)")
    if [[ $variant == probed ]]; then
        step patching "$here/add-probes.sh" "$version" .
        make+=("MACHDEP_OBJS=$(printf '%s\n' evalsnoop/*/*.c | sed 's/c$/o/' | xargs)"
            "EVALSNOOP_CFLAGS=${WERROR:+-Werror}")
    fi
    step configuring ./configure "--prefix=$built_for" "${flags[@]}"
    step "compiling, which takes a few minutes" "${make[@]}"
    step "checking its modules" env "LD_LIBRARY_PATH=$PWD" ./python -c 'import ctypes, sqlite3, ssl, zlib'
    step installing "${make[@]}" install "DESTDIR=$work/staged"
    mv "$work/staged$built_for" "$cached"
}

# Scripts and build settings name the prefix that the interpreter was configured for.
install_from_cache() {
    echo "$title: copying to $prefix" >&2
    mkdir -p "$prefix"
    cp -R -P --preserve=timestamps --remove-destination "$cached/." "$prefix"
    (cd "$cached" && grep -rlIZF "$built_for" bin lib/pkgconfig lib/python*/{config-*,_sysconfigdata*}) |
        (cd "$prefix" && xargs -0 sed -i "s|$built_for|$prefix|g")
    echo "$key" >"$stamp"
}

key=$(fingerprint | sha256sum | cut -c 1-16)
stamp=$prefix/lib/python$version/evalsnoop-build
if [[ -x $prefix/bin/python3 && $(cat "$stamp" 2>/dev/null) == "$key" ]]; then
    exit 0
fi
if ! mkdir -p "$prefix" 2>/dev/null || [[ ! -w $prefix ]]; then
    die "cannot write to $prefix" "choose another PREFIX, or use sudo"
fi

builds=$("$here/cache-dir.sh")/builds
mkdir -p "$builds"
cached=$builds/cpython-$version-$variant-$key
exec 9>"$cached.lock"
flock 9
[[ -d $cached ]] || build
install_from_cache
