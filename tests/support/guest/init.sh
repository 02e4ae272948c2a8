#!/bin/busybox sh
# The guest's first process. It runs the scripts that arrive on the second serial port, each ended
# by a line "@run", and answers with an archive of what they made. tracefs is not mounted.
# shellcheck shell=dash

export PATH=/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1
if [ $$ = 1 ]; then
    /bin/busybox --install -s /bin
    chmod 1777 /tmp
    # A guest that has systemd leaves the rest to it, and it runs this script again as a service.
    [ ! -e /lib/systemd/systemd ] || exec /lib/systemd/systemd
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount -t devtmpfs devtmpfs /dev
    mkdir /dev/pts
    mount -t devpts devpts /dev/pts
    ip link set lo up
fi

exec 3<>/dev/ttyS1
stty raw -echo <&3
echo @end >&3
script=
while IFS= read -r line <&3; do
    if [ "$line" != @run ]; then
        script="$script
$line"
        continue
    fi
    cd "$(mktemp -d)" && chmod 777 . || exit
    # In the foreground, since a background job would ignore SIGINT.
    sh -ec ". /words.sh; $script" </dev/null >guest.log 2>&1 3>&-
    echo $? >guest.status
    { find . -type f -exec tar -cz {} + | base64 && echo @end; } >&3
    script=
done
