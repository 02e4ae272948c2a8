#!/usr/bin/env bash
# Makes docs/page.png, the README's picture, from a new recording of the example. It needs Debian's
# chromium and jq. Run it from the top of the checkout.
#   scripts/picture.sh EVALSNOOP
set -euo pipefail

evalsnoop=$(realpath "$1")
picture=$PWD/docs/page.png
as_root=()
((EUID == 0)) || as_root=(sudo)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp examples/shop.py "$scratch"
cd "$scratch"

"${as_root[@]}" env PATH=/usr/bin "$evalsnoop" record --verbs profile,calls,opcodes,allocs -F 999 \
    -o run.json -- python3 shop.py
# The picture is published, so it names neither this host nor a folder on it.
jq --arg folder "$(pwd -P)/" 'walk(if type == "string" then ltrimstr($folder) else . end)
    | (., .parts[]).host = ""' run.json | "$evalsnoop" report - -o page.html

# Chromium's sandbox does not start as root, and the page is our own.
chromium --headless --no-sandbox --user-data-dir="$scratch/profile" --hide-scrollbars \
    --disable-lcd-text --virtual-time-budget=5000 --window-size=1100,620 \
    --screenshot="$picture" "file://$scratch/page.html" 2>/dev/null
