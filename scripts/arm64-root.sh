#!/usr/bin/env bash
# Prints the path of a cached tree of Debian's arm64 packages, unpacking it first if need be: those of
# scripts/packages/arm64-NAME.txt, with all that they depend on. Nothing is installed or run, and apt
# works on a state of its own, so the machine's is left as it is.
#   scripts/arm64-root.sh sysroot|guest|kernel|kernel-16k
set -euo pipefail

here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/debian-source.sh
source "$here/debian-source.sh"

SUITE=bookworm
name=${1:?usage: arm64-root.sh sysroot|guest|kernel|kernel-16k}
mapfile -t packages < <(sed 's/#.*//' "$here/packages/arm64-$name.txt" | xargs -n 1 | sort -u)
folder=$("$here/cache-dir.sh")/arm64
tree=$folder/$name-$(sha256sum <<<"$SUITE ${packages[*]}" | cut -c 1-8)
work=$tree.work

arm64_apt() {
    own_apt apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none \
        -o "Dir::State::status=$work/status" -o Debug::NoLocking=true "$@" >&2
}

download_packages() {
    mkdir -p "$work"/{lists,cache/archives}/partial
    touch "$work/status"
    list_suites deb signed-by=/usr/share/keyrings/debian-archive-keyring.gpg "$SUITE" &&
        arm64_apt update && arm64_apt install -y --download-only --no-install-recommends "${packages[@]}"
}

# unpack FILE: also notes the package's version and files, where dpkg-query --admindir finds them.
unpack() {
    local package database=$work/tree/var/lib/dpkg
    package=$(dpkg-deb --field "$1" Package)
    dpkg-deb --fsys-tarfile "$1" | tar -xv -C "$work/tree" --keep-directory-symlink --no-same-owner |
        sed 's|^\./$|/.|; s|^\.||; s|/$||' >"$database/info/$package.list"
    dpkg-deb --field "$1" Package Version Source Architecture Maintainer Description >>"$database/status"
    printf 'Status: install ok unpacked\n\n' >>"$database/status"
}

unpack_packages() {
    local file link
    mkdir -p "$work"/tree/{usr/{bin,lib,sbin},var/lib/dpkg/info}
    ln -s usr/{bin,lib,sbin} "$work/tree"
    for file in "$work"/cache/archives/*.deb; do
        unpack "$file"
    done
    # An absolute link would lead the linker to this machine's own libraries.
    find "$work/tree" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$work/tree$(readlink "$link")" "$link"
    done
}

if [[ ! -d $tree ]]; then
    mkdir -p "$folder"
    exec 9>"$tree.lock"
    flock 9
fi
if [[ ! -d $tree ]]; then
    echo "Fetching Debian's arm64 packages for the $name" >&2
    rm -rf "$work"
    trap 'rm -rf "$work"' EXIT
    if ! download_packages; then
        printf 'evalsnoop: %s\nhint: %s\n' "apt cannot fetch Debian's arm64 packages" \
            "use Debian, with a mirror that carries arm64; or build on an arm64 machine" >&2
        exit 1
    fi
    unpack_packages
    mv "$work/tree" "$tree"
fi
echo "$tree"
