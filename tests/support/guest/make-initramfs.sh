#!/usr/bin/env bash
# Writes the guest's file system to standard output: busybox, and unchanged copies of what was built.
#   tests/support/guest/make-initramfs.sh BUILD KERNEL [PROGRAM...]
# GUEST_ADDITIONS may name a script that adds more to $root, with the functions here.
set -euo pipefail

build=$1
here=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# add_program FILE PLACE: with the libraries that it needs.
add_program() {
    install -D "$1" "$root$2"
    { ldd "$1" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | while read -r library; do
        [[ -e $root$library ]] || install -D "$library" "$root$library"
    done
}

# add_cpython PREFIX PLACE: with as much of its library as the targets import.
add_cpython() {
    local library
    library=lib/$(basename "$(realpath "$1/bin/python3")")
    add_program "$1/bin/python3" "$2/bin/python3"
    mkdir -p "$root$2/$library/lib-dynload"
    (cd "$1/$library" && shopt -s nullglob && tar -c --exclude '*.opt-?.pyc' ./*.py __pycache_[_] \
        collections encodings json re lib-dynload/{_json,math,select}.*) |
        tar -x -C "$root$2/$library"
}

chmod 755 "$root"
mkdir -p "$root"/{dev,proc,sys,tmp}
add_program "$(command -v busybox)" /bin/busybox
add_program "$(command -v setpriv)" /usr/bin/setpriv # busybox's cannot change the user
add_program "$(command -v script)" /usr/bin/script
add_program "$(PATH=$PATH:/usr/sbin command -v bpftool)" /usr/bin/bpftool
add_program "${EVALSNOOP:-$build/evalsnoop}" /usr/bin/evalsnoop
for program in "${@:3}"; do
    add_program "$program" "/usr/bin/${program##*/}"
done
add_cpython "$build/cpython-3.13" /opt/probed
add_cpython /usr /usr
install -D -m 644 -t "$root/targets" "$here"/../../targets/*.py "$here/../../vm/rounds.tiny"
install -D -m 644 -t "$root/targets/micropython" "$here"/../../targets/micropython/*.py
install -D -m 644 -t "$root/lib/terminfo/v" /lib/terminfo/v/vt100
install -m 644 "$2.overlay.ko" "$root/overlay.ko"
install -m 755 "$here/init.sh" "$root/init"
install -m 644 "$here/words.sh" "$root/words.sh"
# shellcheck source=/dev/null
[[ ! ${GUEST_ADDITIONS:-} ]] || source "$GUEST_ADDITIONS"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0)
