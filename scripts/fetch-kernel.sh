#!/usr/bin/env bash
# Prints the path of the newest Debian cloud kernel of a series that apt's lists know. It is
# downloaded and unpacked into the cache, and never installed. Its overlayfs is in PATH.overlay.ko.
#   scripts/fetch-kernel.sh 6.12
set -euo pipefail

series=${1:?usage: fetch-kernel.sh SERIES}
folder=$("$(dirname "$0")/cache-dir.sh")/kernels
mkdir -p "$folder"
work=$(mktemp -d -p "$folder")
trap 'rm -rf "$work"' EXIT
apt=(-o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)")

fetch_newest() {
    local package
    package=$(apt-cache "${apt[@]}" pkgnames "linux-image-$series." |
        grep -e '-cloud-amd64-unsigned$' | sort -V | tail -n 1) || return
    image=$folder/$package
    [[ ! -e $image || ! -e $image.overlay.ko ]] || return 0
    echo "Fetching $package" >&2
    (cd "$work" && apt-get -qq "${apt[@]}" download "$package") || return
    dpkg-deb --fsys-tarfile "$work/$package"_*.deb |
        tar -x -C "$work" --transform 's|.*/||' --wildcards '*/boot/vmlinuz-*' '*/overlay.ko*' &&
        xz -dcf "$work"/overlay.ko* >"$image.overlay.ko" && mv "$work"/vmlinuz-* "$image"
}

# Mirrors drop old kernels, so stale lists name some that are gone. The machine's own stay as they are.
refresh_lists() {
    mkdir -p "$work/lists/partial" "$work/cache"
    apt+=(-o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache")
    apt-get -qq "${apt[@]}" update >&2 || true
}

if ! fetch_newest && ! { refresh_lists && fetch_newest; }; then
    printf 'evalsnoop: %s\nhint: %s\n' "apt offers no cloud kernel of series $series" \
        "use Debian 12, with its security updates among apt's sources" >&2
    exit 1
fi
echo "$image"
