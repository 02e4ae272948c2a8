#!/bin/sh
# After an upgrade, a service that is running moves to the new binary. None is started.
if [ "$1" = configure ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    systemctl try-restart evalsnoop.service || true
fi
