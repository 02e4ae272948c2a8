#!/bin/sh
# Runs a command in a mount namespace of its own, where box/root is a fresh overlay of a folder.
#   container.sh LOWER_FOLDER COMMAND...
# shellcheck disable=SC2016  # for the inner shell
mkdir -p box
exec unshare --mount sh -ec 'mount -t tmpfs none box
    mkdir box/upper box/work box/root
    mount -t overlay -o "lowerdir=$0,upperdir=$PWD/box/upper,workdir=$PWD/box/work" none box/root
    exec "$@"' "$@"
