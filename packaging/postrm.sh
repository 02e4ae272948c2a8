#!/bin/sh
set -e

# Removal disables the service too, so that a later install opens no port by itself.
if [ "$1" = remove ] && command -v deb-systemd-helper >/dev/null; then
    deb-systemd-helper purge evalsnoop.service >/dev/null || true
fi
if [ "$1" = remove ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
fi
