#!/usr/bin/env bash
# Builds a small, unpatched CPython 3.13 on musl, for the tests of the agent.
#   tests/support/build-musl-cpython.sh PREFIX
# Beside bin/python3 there are two that the agent must refuse, which differ only in their eval loop:
# python3-switch has no computed gotos, and python3-unoptimised keeps nothing in registers.
set -euo pipefail
# shellcheck source=scripts/build-common.sh
source "$(dirname "$(realpath "$0")")/../../scripts/build-common.sh"
here=$(realpath "$here/../../scripts")

script=$(realpath "$0") prefix=$(realpath -m "$1") tarball='' title="CPython 3.13 (musl)"

fingerprint() {
    gcc --version
    echo "$source_hash"
    cat "$script"
}

# link_as NAME FLAG...: the rest is compiled only once, and without optimisation, which is quicker.
link_as() {
    rm -f Python/ceval.o
    step "compiling the eval loop of $1" make Python/ceval.o "OPT=-DNDEBUG ${*:2}"
    step "compiling $1" make "-j$(nproc)" python
    cp python "$work/staged/bin/$1"
}

build() {
    unpack
    mkdir -p "$work/staged/"{bin,lib/python3.13/lib-dynload} Modules
    printf '%s\n' '*static*' 'select selectmodule.c' 'math mathmodule.c' \
        '_posixsubprocess _posixsubprocess.c' >Modules/Setup.local
    # gcc names the C library that it was built for, which configure would find to be the wrong one.
    sed -i 's/^MULTIARCH=.*print-multiarch.*/MULTIARCH=/; s/MULTIARCH=[$](.CC --print-multiarch.*)/MULTIARCH=/' configure
    step configuring ./configure CC=musl-gcc OPT='-DNDEBUG -O0' --without-mimalloc --disable-ipv6 \
        --with-pkg-config=no
    link_as python3-unoptimised -O0
    link_as python3-switch -O0 -DUSE_COMPUTED_GOTOS=0
    link_as python3 -O2
    rm -rf Lib/{test,idlelib,ensurepip,tkinter}
    cp -R Lib/. "$work/staged/lib/python3.13"
    step "writing its settings" make pybuilddir.txt
    cp "$(<pybuilddir.txt)"/_sysconfigdata*.py "$work/staged/lib/python3.13"
    mv "$work/staged" "$cached"
}

find_source cpython-3.13
install_cached cpython-3.13-musl bin/python3 lib/python3.13/evalsnoop-build
