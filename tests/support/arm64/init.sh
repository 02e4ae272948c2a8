#!/boot/busybox sh
# The first process of the arm64 guest. It mounts the host's folders, and runs the command that
# run.sh has left in /boot on the virtual console. Its status goes to the kernel's console.
# shellcheck shell=dash
set -e

# share TAG FOLDER
share() {
    /boot/busybox mkdir -p "$2"
    /boot/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 "$1" "$2"
}

for module in /boot/*.ko; do
    [ ! -s "$module" ] || /boot/busybox insmod "$module"
done
share system /usr
export PATH=/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp /var/tmp /dev/shm
busybox ip link set lo up
echo -1 >/proc/sys/kernel/sched_rt_runtime_us # one test needs a thread that is never preempted
share checkout "$(cat /boot/checkout)"
share cache "$(cat /boot/cache)"

# The command's output is a pipe, so that it does not take itself to be on a terminal.
exec 3<>/dev/hvc0
stty raw -echo <&3
{ bash /boot/command <&3 2>&1 3>&- && echo "@status 0" >&2 || echo "@status $?" >&2; } | cat >&3
stty sane <&3 # waits until all is sent
busybox poweroff -f
