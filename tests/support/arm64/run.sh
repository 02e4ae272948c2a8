#!/usr/bin/env bash
# Runs a command as root on Debian's arm64 kernel, under software emulation and with no network
# device, and returns its status. Input, output and errors are the command's.
#   tests/support/arm64/run.sh COMMAND...
#
# The guest sees this checkout and the cache under their own paths, and cannot change them. It keeps
# what it has read of them, until `echo 3 >/proc/sys/vm/drop_caches`.
# GUEST_CPU=max,pauth-impdef=on adds pointer authentication and landing pads, at a cost in speed.
# GUEST_KERNEL=kernel-16k chooses a newer kernel, with pages of 16 KB.
#
# While the guest works, its clocks advance by 4 ns for each instruction, so a busy host does not upset
# what it times. GUEST_ICOUNT=shift=0,sleep=off makes that 1 ns, and skips the time that it is idle.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../../..")
cache=$("$root/scripts/cache-dir.sh")
system=$("$root/scripts/arm64-root.sh" guest)
kernel=$("$root/scripts/arm64-root.sh" "${GUEST_KERNEL:-kernel}")
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT

# Debian leaves this to an install script. Without it, each start of Python takes many seconds.
compile_library() {
    [[ ! -e $system/usr/lib/python3.11/__pycache__ ]] || return 0
    /usr/bin/python3 -m compileall -q -s "$system" -p / "$system/usr/lib/python3.11" >&2
}

# The kernel's modules are numbered in the order that they must be loaded in. One that is built in
# leaves an empty file.
add_modules() {
    local name number=10
    for name in virtio_mmio virtio_console netfs fscache 9pnet 9pnet_virtio 9p overlay; do
        find "$kernel/usr/lib/modules" -name "$name.ko*" -exec xz -dcf {} + >"$1/$number.ko"
        number=$((number + 1))
    done
}

make_initramfs() {
    local tree=$work/tree
    mkdir -p "$tree"/{boot,dev,proc,root,run,sys,tmp,usr,var/tmp}
    ln -s usr/{bin,lib,sbin} "$tree"
    cp -R "$system/etc" "$tree"
    cp "$system/usr/share/base-passwd/passwd.master" "$tree/etc/passwd"
    cp "$system/usr/share/base-passwd/group.master" "$tree/etc/group"
    cp "$system/usr/bin/busybox" "$tree/boot"
    cp "$here/init.sh" "$tree/init"
    add_modules "$tree/boot"
    printf '%s\n' "$root" >"$tree/boot/checkout"
    printf '%s\n' "$cache" >"$tree/boot/cache"
    printf '%q ' env -C "$root" "EVALSNOOP_CACHE=$cache" "$@" >"$tree/boot/command"
    (cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0)
}

# share TAG FOLDER
share() {
    devices+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,readonly=on,multidevs=remap"
        -device "virtio-9p-device,fsdev=$1,mount_tag=$1")
}

compile_library
make_initramfs "$@" >"$work/initramfs"
devices=(-device virtio-serial-device -chardev "stdio,id=io,signal=on" -device "virtconsole,chardev=io")
share system "$system/usr"
share checkout "$root"
share cache "$cache"
# The options of the kernel, and the single thread, are as in ../guest.bash.
qemu-system-aarch64 -machine virt -cpu "${GUEST_CPU:-neoverse-n1}" -accel tcg,thread=single -smp 2 -m 2048 \
    -icount "${GUEST_ICOUNT:-shift=2}" \
    -nodefaults -nic none -display none -no-reboot -serial "file:$work/console" "${devices[@]}" \
    -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initramfs" \
    -append 'console=ttyAMA0 quiet panic=-1 oops=panic mitigations=off init_on_alloc=0 nowatchdog cryptomgr.notests' <&0 &
wait $!

if [[ $(<"$work/console") =~ @status\ ([0-9]+) ]]; then
    exit "${BASH_REMATCH[1]}"
fi
echo "the guest has died" >&2
tail -n 60 "$work/console" >&2
exit 1
