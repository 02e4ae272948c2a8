# What make-initramfs.sh adds for service.bats: this system's own systemd and dpkg, the package in
# $PACKAGE, and two Python services.
# shellcheck disable=SC2154  # $root is that script's

# add_unit NAME: from standard input.
add_unit() {
    install -D -m 644 /dev/stdin "$root/etc/systemd/system/$1"
}

# add_service NAME USER PYTHON SETTING...: runs chores.py, on pipes in /run.
add_service() {
    add_unit "$1.service" <<END
[Service]
User=$2
ExecStart=$3 /targets/chores.py
StandardInput=file:/run/$1.in
StandardOutput=file:/run/$1.out
$(printf '%s\n' "${@:4}")
END
}

for program in /lib/systemd/systemd /usr/bin/{systemctl,dpkg,dpkg-deb,dpkg-split,tar,perl}; do
    add_program "$program" "$program"
done
# Later releases start each service through this.
[[ ! -e /usr/lib/systemd/systemd-executor ]] || add_program /usr/lib/systemd/systemd-executor{,}
install -t "$root/usr/bin" /usr/bin/deb-systemd-{helper,invoke}
cp -R --parents /usr/lib/*/perl-base "$root"
ln -s true "$root/bin/ldconfig" # dpkg looks for it, and has no use for it here

# The package brings the binary. The libraries that it depends on are here already.
rm "$root/usr/bin/evalsnoop"
cp "$PACKAGE" "$root/evalsnoop.deb"
mkdir -p "$root"/{etc/default,home,root,run,var/{lib/dpkg,log,tmp}}
touch "$root"/{etc/{machine-id,os-release},var/lib/dpkg/status}
printf '%s\n' root:x:0:0::/root:/bin/sh shop:x:1000:1000::/home/shop:/bin/sh \
    mail:x:1001:1001::/:/bin/sh >"$root/etc/passwd"
printf '%s\n' root:x:0: shop:x:1000: mail:x:1001: >"$root/etc/group"

for target in sysinit basic multi-user; do
    add_unit $target.target <<<$'[Unit]\nDescription=Nothing to start'
done
add_unit default.target <<<$'[Unit]\nWants=guest.service multi-user.target'
add_unit guest.service <<<$'[Service]\nExecStart=/init\nIgnoreSIGPIPE=no'
# There is no journal.
add_unit service.d/log.conf <<<$'[Service]\nStandardError=append:/var/log/%N.log'

add_service shop shop /home/shop/venv/bin/python3 PrivateTmp=yes ProtectSystem=strict
add_service mail mail /usr/bin/python3 PrivateTmp=yes ProtectSystem=strict ProtectHome=yes \
    PrivateDevices=yes PrivateUsers=yes ProtectProc=invisible NoNewPrivileges=yes \
    MemoryDenyWriteExecute=yes SystemCallFilter=@system-service
