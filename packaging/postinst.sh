#!/bin/sh
set -e
[ "$1" = configure ] || exit 0

# This enables nothing. It notes the links that `systemctl enable` would make, for postrm to remove.
deb-systemd-helper update-state evalsnoop.service >/dev/null || true

# After an upgrade, a service that is running moves to the new binary. None is started.
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    deb-systemd-invoke try-restart evalsnoop.service || true
fi
