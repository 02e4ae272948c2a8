#!/bin/sh
# The package never starts the service, but must not leave it running without its files.
if [ "$1" = remove ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    systemctl disable --now evalsnoop.service || true
fi
