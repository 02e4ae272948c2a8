#!/usr/bin/env bash
# Prints the path of the verified source tarball of an interpreter in sources.txt.
#   scripts/fetch-source.sh NAME [TARBALL]
# It is looked for at TARBALL, in the cache, in Debian's source package, and upstream, in that order.
set -euo pipefail
here=$(dirname "$0")

die() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

name=${1:?usage: fetch-source.sh NAME [TARBALL]}
read -r _ debian sha256 upstream < <(awk -v name="$name" '$1 == name' "$here/sources.txt") ||
    die "no source is known for '$name'" "choose one of: $(awk '!/^#/ { print $1 }' "$here/sources.txt" | xargs)"

is_genuine() {
    [[ -f $1 && $(sha256sum <"$1") == "$sha256 "* ]]
}

# apt runs on a list and a state of its own, so the machine's are left as they are. The pinned
# checksum is what is trusted here: an older system may lack the suite's signing key.
from_debian() {
    local mirror tarball
    # shellcheck disable=SC2016  # these are apt's placeholders
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ $mirror ]] || return 1
    mkdir -p "$work/lists/partial" "$work/cache"
    echo "deb-src [trusted=yes] $mirror ${debian%/*} main" >"$work/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-
        -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" -o Acquire::Retries=3
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update &&
        (cd "$work" && "${apt[@]}" source --download-only --tar-only "${debian#*/}") || return 1
    for tarball in "$work"/*.orig.tar.*; do
        is_genuine "$tarball" && mv "$tarball" "$cached" && return
    done
    return 1
}

from_upstream() {
    [[ $upstream != - ]] && curl -fsSL --retry 3 -o "$work/upstream" "$upstream" &&
        is_genuine "$work/upstream" && mv "$work/upstream" "$cached"
}

if [[ ${2:-} ]]; then
    [[ -f $2 ]] || die "there is no file $2" "give the path of the tarball, or leave it out"
    is_genuine "$2" || die "$2 is not the source of $name that the patch is made for" \
        "its SHA-256 must be $sha256"
    realpath "$2"
    exit
fi

folder=$("$here/cache-dir.sh")/sources
cached=$folder/$name-${sha256:0:12}.tar
if ! is_genuine "$cached"; then
    mkdir -p "$folder"
    work=$(mktemp -d -p "$folder")
    trap 'rm -rf "$work"' EXIT
    echo "Fetching the source of $name" >&2
    if ! { from_debian || from_upstream; } >"$work/log" 2>&1; then
        cat "$work/log" >&2
        die "cannot fetch the source of $name" \
            "get the tarball with SHA-256 $sha256 yourself, and pass TARBALL=PATH to make"
    fi
fi
echo "$cached"
