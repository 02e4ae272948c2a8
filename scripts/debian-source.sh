#!/usr/bin/env bash
# Sourced by fetch-source.sh and arm64-root.sh: Debian's packages, from the mirrors that this machine uses.
# apt runs on a list and a state of its own, in $work, so the machine's are left as they are.
# shellcheck disable=SC2154  # $work is those scripts'

own_apt() {
    "$1" -q=2 -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=- \
        -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" -o Acquire::Retries=3 \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::AllowInsecureRepositories=false \
        -o APT::Get::AllowUnauthenticated=false "${@:2}"
}

mirror_labelled() {
    # shellcheck disable=SC2016  # this is apt's placeholder
    apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# list_suites deb|deb-src TRUST SUITE...: TRUST is the option that tells apt whom to believe.
list_suites() {
    local mirror security suite
    mirror=$(mirror_labelled Debian) security=$(mirror_labelled Debian-Security)
    [[ $mirror ]] || { echo "apt knows no mirror of Debian" >&2 && return 1; }
    for suite in "${@:3}"; do
        echo "$1 [$2] $mirror $suite main"
        [[ ! $security || $suite == sid ]] || echo "$1 [$2] $security $suite-security main"
    done >"$work/sources.list"
}

# read_indexes TRUST SUITE...: a suite that is gone, has no security updates or is badly signed is
# left out, and the others still serve.
read_indexes() {
    mkdir -p "$work/lists/partial" "$work/cache"
    list_suites deb-src "$@" || return
    own_apt apt-get update || true
}

# versions_of PACKAGE: newest first.
versions_of() {
    own_apt apt-cache showsrc --only-source "$1" | sed -n 's/^Version: //p' | sort -ruV
}

# download PACKAGE[=VERSION]: into an empty $work/package. apt checks the files against the index.
download() {
    rm -rf "$work/package" && mkdir "$work/package" &&
        (cd "$work/package" && own_apt apt-get source --download-only --only-source "$1")
}

# The tarball of the interpreter's own makers, in the package that was downloaded.
original_tarball() {
    find "$work/package" -name '*.orig.tar.*' -not -name '*.asc'
}

# fixes_in SERIES VERSION LAST_PACKAGING_PATCH: the patches that mend the interpreter, and not those
# that fit it into Debian. Many fixes have no CVE in their name. But a stable release's packaging is
# frozen, so all that its updates add to the series are fixes. Elsewhere only the name can tell.
fixes_in() {
    if [[ $2 == *[+~]deb*u* ]]; then
        awk -v last="$3" 'found && /^[^#]/ { print $1 } $1 == last { found = 1 } END { exit !found }' "$1"
    else
        awk '/^[^#]*CVE-/ { print $1 }' "$1"
    fi
}

# apply_fixes TREE FOLDER FIX...: also lists them in the tree's DEBIAN_FIXES.
apply_fixes() {
    local fix module public=()
    mapfile -t public < <(grep -Ls -e pycore_ -e Py_BUILD_CORE "$1"/Modules/*.c)
    for fix in "${@:3}"; do
        patch -d "$1" -p1 --quiet --force --no-backup-if-mismatch <"$2/$fix" || return
        echo "$fix" >>"$1/DEBIAN_FIXES"
    done
    # Debian links most modules into the interpreter, so a fix can use its private headers without
    # asking for them. A module that is built apart must ask.
    for module in "${public[@]}"; do
        ! grep -q '^#include "pycore_' "$module" || sed -i '1i #define Py_BUILD_CORE_MODULE 1' "$module"
    done
}
