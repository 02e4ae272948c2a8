#!/usr/bin/env bash
# Builds a probed CPython, or its unpatched twin, and installs it in a prefix.
#   scripts/build-cpython.sh [--plain] [--tarball FILE] VERSION PREFIX [CONFIGURE_FLAG...]
# CC, CFLAGS and the like are passed on. For a cross build, CROSS and SYSROOT are as in mk/arch.mk,
# and BUILD_PYTHON is a CPython of that version which runs here. Finished builds are cached by all that goes into them.
set -euo pipefail
# shellcheck source=scripts/build-common.sh
source "$(dirname "$(realpath "$0")")/build-common.sh"

read_options "$@"
set -- "${arguments[@]}"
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
    --prefix* | --exec-prefix*) die "$flag is not passed on to configure" "give the folder as PREFIX instead" ;;
    --disable-gil | --enable-experimental-jit* | --without-computed-gotos)
        [[ $variant == plain ]] || die "the probes cannot count exactly with $flag" \
            "leave it out; or trace a stock build, which may be free-threaded, through the agent"
        ;;
    esac
done

fingerprint() {
    printf '%s\n' "$variant" "$built_for" "${flags[@]}" "${CFLAGS:-}" "${CPPFLAGS:-}" "${LDFLAGS:-}"
    ${CC:-gcc} --version
    echo "$source_hash"
    [[ $variant == plain ]] || cat "$root"/include/evalsnoop/*.h "$root"/probes/runtime/*/*.[ch] \
        "$root"/probes/cpython/{*.{c,h,py,mk},common/*} "$root/probes/cpython/$version"/*
}

# configure cannot run a program for another processor, so it is told what it would find out.
prepare_to_cross_compile() {
    flags+=("--host=$CROSS" "--build=$(gcc -dumpmachine)" "--with-build-python=$BUILD_PYTHON"
        --with-computed-gotos --without-ensurepip ac_cv_buggy_getaddrinfo=no ac_cv_aligned_required=no
        ac_cv_file__dev_ptmx=yes ac_cv_file__dev_ptc=no PKG_CONFIG=pkg-config)
    export PKG_CONFIG_SYSROOT_DIR=$SYSROOT PKG_CONFIG_LIBDIR=$SYSROOT/usr/lib/$CROSS/pkgconfig
}

build() {
    unpack
    cat "$here/spare-lto.mk" >>Makefile.pre.in
    # CPython's own tests are most of its library, and are compiled when they are run.
    sed -i "s#-x 'bad_coding|#&python$version/test/|#" Makefile.pre.in
    # A background job ignores SIGINT, and one of the tests that a PGO build trains on needs it.
    local make=(env --default-signal=INT make "-j$(nproc)")
    if [[ $variant == probed ]]; then
        "$here/add-probes.sh" "$version" . ||
            die "the probes do not fit the source in $tarball" \
                "give a tarball of another release of $version; on Debian, the default is one that they fit"
        make+=("MACHDEP_OBJS=$(printf '%s\n' evalsnoop/{cpython,runtime/*}/*.c | sed 's/c$/o/' | xargs)"
            "EVALSNOOP_CFLAGS=${WERROR:+-Werror}")
    fi
    # Debian does not mend the copy of expat in the source, since it uses the system's.
    [[ ! -e DEBIAN_FIXES ]] || flags=(--with-system-expat "${flags[@]}")
    # Debug information for lines alone takes much less time to make than that for variables.
    [[ ${CFLAGS:-} || ${flags[*]} == *CFLAGS* || ${flags[*]} == *pydebug* ]] || flags+=(CFLAGS_NODIST=-g1)
    [[ ! ${CROSS:-} ]] || prepare_to_cross_compile
    step configuring ./configure "--prefix=$built_for" "${flags[@]}"
    step "compiling, which takes a few minutes" "${make[@]}"
    [[ ${CROSS:-} ]] ||
        step "checking its modules" env "LD_LIBRARY_PATH=$PWD" ./python -c 'import ctypes, pyexpat, sqlite3, ssl, zlib'
    step installing "${make[@]}" install "DESTDIR=$work/staged"
    mv "$work/staged$built_for" "$cached"
}

# Scripts and build settings name the prefix that the interpreter was configured for. 3.11's pip
# also names a `python` that is not installed.
relocate() {
    (cd "$cached" && grep -rlIZF "$built_for" bin lib/pkgconfig lib/python*/{config-*,_sysconfigdata*}) |
        (cd "$prefix" && xargs -0 sed -i -e "s|$built_for|$prefix|g" -e '1s|^#!.*/bin/python$|&3|')
}

# An earlier release in the prefix came with another pip, whose files have just been replaced.
forget_replaced_packages() {
    local packages=lib/python$version/site-packages record
    for record in "$cached/$packages"/*.dist-info; do
        record=${record##*/}
        [[ ! -d $cached/$packages/$record ]] || find "$prefix/$packages" -maxdepth 1 \
            -name "${record%%-*}-*.dist-info" -not -name "$record" -exec rm -r {} +
    done
}

settle_in() {
    relocate
    forget_replaced_packages
}

find_source "cpython-$version"
install_cached "cpython-$version-$variant" bin/python3 "lib/python$version/evalsnoop-build" settle_in
