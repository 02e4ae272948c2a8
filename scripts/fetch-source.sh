#!/usr/bin/env bash
# Prints the path of a tarball with the source of an interpreter in sources.txt.
#   scripts/fetch-source.sh NAME [TARBALL]
#
# A row that names an OLDEST version follows Debian, whose mirrors drop a package as soon as it is
# updated. The source is the newest package that apt's signed indexes vouch for, that can be fetched
# and that our hooks apply to, with Debian's fixes applied. That choice stands for a week. Where
# Debian offers nothing, the source is the upstream release with the pinned SHA-256.
#
# Any other row is pinned: only the tarball with that SHA-256 will do, wherever it comes from.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/debian-source.sh
source "$here/debian-source.sh"

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
DAYS_BETWEEN_LOOKS=7

die() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

name=${1:?usage: fetch-source.sh NAME [TARBALL]}
read -r _ debian oldest last_packaging_patch pinned upstream < <(awk -v name="$name" '$1 == name' "$here/sources.txt") ||
    die "no source is known for '$name'" "choose one of: $(awk '!/^#/ { print $1 }' "$here/sources.txt" | xargs)"
package=${debian#*/}
IFS=, read -ra suites <<<"${debian%/*}"

hash_of() {
    sha256sum <"$1" | cut -d ' ' -f 1
}

is_pinned() {
    [[ -f $1 && $(hash_of "$1") == "$pinned" ]]
}

is_older() {
    [[ $1 != "$2" ]] && printf '%s\n' "$1" "$2" | sort -CV
}

check_supplied() {
    local release
    [[ -f $1 ]] || die "there is no file $1" "give the path of the tarball, or leave it out"
    if [[ $oldest == - ]]; then
        is_pinned "$1" || die "$1 is not the source of $name that the patch is made for" \
            "its SHA-256 must be $pinned"
        return
    fi
    release=$(tar -xOf "$1" --wildcards '*/Include/patchlevel.h' 2>/dev/null |
        sed -n 's/^#define PY_VERSION  *"\(.*\)"/\1/p') || true
    [[ $release ]] || die "$1 is not a tarball of CPython's source" "give one such as Python-${name#*-}.N.tar.xz"
    [[ $release == "${name#*-}".* ]] || die "$1 is CPython $release, not ${name#*-}" \
        "give a tarball of ${name#*-}, or build that version"
}

# The cache keeps a tarball as NAME_VERSION_SHA256.tar, and the link NAME leads to the one in use.
keep() {
    local file
    file=${name}_$2_$(hash_of "$1").tar
    mv "$1" "$folder/$file" && ln -sfn "$file" "$folder/$name"
}

# Sets $kept to the version in use. It stays empty if that is damaged, or sources.txt has moved on.
find_kept() {
    local version hash
    kept=
    [[ -f $folder/$name ]] || return 0
    IFS=_ read -r _ version hash <<<"$(readlink "$folder/$name")"
    [[ $hash == "$(hash_of "$folder/$name").tar" ]] || return 0
    if [[ $version == pinned ]]; then
        [[ $hash != "$pinned.tar" ]] || kept=$version
    elif [[ $oldest != - ]] && ! is_older "$version" "$oldest"; then
        kept=$version
    fi
}

# The pinned checksum is what is trusted here: an older system may lack the suite's signing key.
pinned_from_debian() {
    read_indexes trusted=yes "${suites[@]}" && download "$package" &&
        is_pinned "$(original_tarball)" && keep "$(original_tarball)" pinned
}

pinned_from_upstream() {
    [[ $upstream != - ]] && curl -fsSL --retry 3 -o "$work/upstream" "$upstream" &&
        is_pinned "$work/upstream" && keep "$work/upstream" pinned
}

# take_version VERSION: keeps that package's source, with its fixes, unless our hooks do not apply.
take_version() {
    local tree=$work/$name patches=$work/package/debian/patches tarball fixes
    download "$package=$1" || return
    tarball=$(original_tarball)
    rm -rf "$tree" && mkdir "$tree" &&
        tar -xf "$tarball" -C "$tree" --strip-components 1 --no-same-owner &&
        tar -xf "$work/package"/*.debian.tar.* -C "$work/package" --no-same-owner &&
        fixes=$(fixes_in "$patches/series" "$1" "$last_packaging_patch") || return
    # shellcheck disable=SC2086  # the names have no blanks
    apply_fixes "$tree" "$patches" $fixes || return
    patch -d "$tree" -p1 --quiet --force --fuzz 0 --dry-run <"$here/../probes/${name/-//}/hooks.patch" || return
    if [[ $fixes ]]; then
        # The same source must give the same bytes, because builds are cached by them.
        tarball=$work/fixed.tar
        tar -c -C "$work" --sort=name --mtime=2020-01-01Z --owner=0 --group=0 --numeric-owner \
            --mode=u+w,go=u-w "$name" | gzip -1 -n >"$tarball" || return
    fi
    keep "$tarball" "$1"
}

newest_from_debian() {
    local version
    read_indexes "signed-by=$KEYRING" "${suites[@]}" || return
    for version in $(versions_of "$package"); do
        [[ $version != "$kept" ]] || return 0
        ! is_older "$version" "$oldest" || break
        [[ ${kept:-pinned} == pinned ]] || is_older "$kept" "$version" || break
        take_version "$version" && return
        echo "Passing over $package $version, which cannot be fetched or patched" >&3
    done
    return 1
}

fetch() {
    if [[ $oldest == - ]]; then
        pinned_from_debian || pinned_from_upstream
    else
        newest_from_debian || { [[ ! $kept ]] && pinned_from_upstream; }
    fi
}

is_due() {
    [[ $oldest != - && $(find "$folder/$name" -mtime "+$((DAYS_BETWEEN_LOOKS - 1))") ]]
}

if [[ ${2:-} ]]; then
    check_supplied "$2"
    realpath "$2"
    exit
fi

folder=$("$here/cache-dir.sh")/sources
mkdir -p "$folder"
# Twins that are built at once must get the same source.
exec 8<"$folder"
flock 8
find_kept
if [[ ! $kept ]] || is_due; then
    work=$(mktemp -d -p "$folder")
    trap 'rm -rf "$work"' EXIT
    echo "Fetching the source of $name" >&2
    if ! fetch 3>&2 >"$work/log" 2>&1; then
        if [[ ! $kept ]]; then
            cat "$work/log" >&2
            die "cannot fetch the source of $name" \
                "get the tarball with SHA-256 $pinned yourself, and give it as \`evalsnoop-build --tarball FILE\`, or in a checkout as TARBALL=FILE"
        fi
        echo "No newer source of $name can be had, so the cached one serves" >&2
    fi
    touch --no-dereference "$folder/$name"
fi
realpath "$folder/$name"
