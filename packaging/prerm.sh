#!/bin/sh
set -e

# The package never starts the service, but must not leave it running without its files.
if [ "$1" = remove ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    deb-systemd-invoke stop evalsnoop.service || true
fi
