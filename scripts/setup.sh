#!/usr/bin/env bash
# Installs the Debian packages of the named groups: build, test, test-long, lint, bench or pictures.
# A group is the file scripts/packages/GROUP.txt. Nothing happens if all are there.
set -euo pipefail

lists=()
for group in "$@"; do
    lists+=("$(dirname "$0")/packages/$group.txt")
done
mapfile -t wanted < <(sed 's/#.*//' "${lists[@]}" | xargs -n 1 | sort -u)

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that the equivalents of these are installed:" >&2
    echo "  ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
        missing+=("$package")
    fi
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# A broken third-party source must not stop the install of Debian's own packages.
"${apt[@]}" update || echo "apt-get update reported a problem; trying the install anyway" >&2
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
