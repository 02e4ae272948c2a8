#!/usr/bin/env bash
# Builds MicroPython's unix port with probes, or its unpatched twin, and installs it in a prefix.
#   scripts/build-micropython.sh [--plain] [--tarball FILE] PREFIX [VARIABLE=VALUE...]
# The variables go to its Makefile. Finished builds are cached by all that goes into them.
set -euo pipefail
# shellcheck source=scripts/build-common.sh
source "$(dirname "$(realpath "$0")")/build-common.sh"

read_options "$@"
set -- "${arguments[@]}"
(($# >= 1)) || die "the prefix is missing" "for example: $0 /opt/micropython"
prefix=$(realpath -m "$1")
shift
title="MicroPython ($variant)"
probes=$root/probes/micropython
manifest=

# These turn off the modules whose libraries are not in the source package.
read -ra flags <"$here/micropython-flags.txt"
flags+=(MPY_LIB_DIR=../.. "CC=${CC:-gcc}" STRIP=)
[[ ! ${CROSS:-} ]] || flags+=("CROSS_COMPILE=$CROSS-")
for flag in "$@"; do
    [[ $flag == [A-Z]*=* ]] || die "MicroPython's build does not take '$flag'" \
        "give variables of its Makefile, such as CFLAGS_EXTRA=-O2"
    if [[ $flag == FROZEN_MANIFEST=?* ]]; then
        manifest=$(realpath -m "${flag#*=}")
        [[ -f $manifest ]] || die "there is no manifest $manifest" "give its path, or leave it out"
    else
        flags+=("$flag")
    fi
done

# MicroPython's own manifest for it drops the line numbers.
asyncio_manifest() {
    # shellcheck disable=SC2016  # the manifest's variable
    printf 'module("asyncio/%s.py", base_path="$(MPY_DIR)/extmod")\n' __init__ core event funcs lock stream
}

fingerprint() {
    printf '%s\n' "$variant" "${flags[@]}"
    ${CC:-gcc} --version
    echo "$source_hash"
    declare -f build asyncio_manifest
    # What a user's manifest freezes may have changed, so such a build is never reused.
    [[ ! $manifest ]] || date +%s%N
    [[ $variant == plain ]] || cat "$root"/include/evalsnoop/*.h "$root"/probes/runtime/*/*.[ch] "$probes"/*
}

add_probes() {
    mkdir -p evalsnoop/micropython
    cp "$root"/include/evalsnoop/*.h evalsnoop
    cp -R "$root/probes/runtime" evalsnoop
    cp "$probes"/*.[ch] evalsnoop/micropython
    # The dispatch table has a line for each opcode, or for each range of one family.
    {
        echo "#define EVALSNOOP_EACH_OPCODE(X) \\"
        sed -n 's/^ *\(\[MP_BC_.*\]\) = &&entry_MP_BC_\([A-Z_0-9]*\),$/    X(\1, \2) \\/p' py/vmentrytable.h
        echo
    } >evalsnoop/micropython/opcodes.h
    cat "$probes/rules.mk" >>ports/unix/Makefile
    patch -p1 --quiet --fuzz 0 <"$probes/hooks.patch"
}

build() {
    unpack
    local make=(make "-j$(nproc)")
    # The compiler to .mpy shares the interpreter's sources, and needs no probes.
    local native_cc=${CC:-gcc}
    [[ ! ${CROSS:-} ]] || native_cc=gcc
    step "compiling mpy-cross" "${make[@]}" -C mpy-cross "CC=$native_cc"
    mkdir -p "$work/staged/bin"
    cp mpy-cross/build/mpy-cross "$work/staged/bin"
    [[ $variant == plain ]] || step patching add_probes
    if [[ ! $manifest ]]; then
        manifest=$work/manifest.py
        asyncio_manifest >"$manifest"
    fi
    step compiling "${make[@]}" -C ports/unix BUILD=build "FROZEN_MANIFEST=$manifest" \
        "MICROPY_MPYCROSS=$work/staged/bin/mpy-cross" "${flags[@]}"
    cp ports/unix/build/micropython "$work/staged/bin"
    mv "$work/staged" "$cached"
}

find_source micropython
install_cached "micropython-$variant" bin/micropython lib/micropython/evalsnoop-build
