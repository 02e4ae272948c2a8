#!/usr/bin/env bash
# Makes the manual's pictures, docs/page.png and docs/top.png, from new runs of the examples.
# `make pictures` installs what it needs and runs it, from the top of the checkout.
#   scripts/picture.sh EVALSNOOP
set -euo pipefail

evalsnoop=$(realpath "$1")
pictures=$PWD/docs
as_root=()
((EUID == 0)) || as_root=(sudo)
scratch=$(mktemp -d)
service=
trap '[[ ! $service ]] || kill "$service"; terminal kill-server 2>/dev/null; rm -rf "$scratch"' EXIT
cp examples/{shop,orders}.py "$scratch"
cd "$scratch"

terminal() {
    LC_ALL=C.UTF-8 "${as_root[@]}" tmux -u -f /dev/null -S "$scratch/tmux" "$@"
}

# photograph NAME WIDTH,HEIGHT: turns NAME.html into NAME.png, with few colours to keep it small.
photograph() {
    # Chromium's sandbox does not start as root, and the page is our own.
    chromium --headless --no-sandbox --user-data-dir="$scratch/profile" --hide-scrollbars \
        --disable-lcd-text --virtual-time-budget=5000 --window-size="$2" \
        --screenshot="$1.png" "file://$scratch/$1.html" 2>/dev/null
    pngquant --force --strip --nofs --output "$pictures/$1.png" 128 "$1.png"
}

record_page() {
    "${as_root[@]}" env PATH=/usr/bin "$evalsnoop" record -F 999 -o run.json -- python3 shop.py
    # The picture is published, so it names neither this host nor a folder on it.
    jq --arg folder "$(pwd -P)/" 'walk(if type == "string" then ltrimstr($folder) else . end)
        | (., .parts[]).host = ""' run.json | "$evalsnoop" report - -o page.html
}

# wait_for PATTERN: until the terminal shows it.
wait_for() {
    local deadline=$((SECONDS + 60))
    until terminal capture-pane -p | grep -E -- "$1" >/dev/null; do
        ((SECONDS < deadline)) || { echo "top never showed '$1'" >&2 && return 1; }
        sleep 0.2
    done
}

record_top() {
    mkfifo ready
    /usr/bin/python3 orders.py >ready &
    service=$!
    read -r _ <ready
    terminal new-session -d -x 100 -y 12 "$evalsnoop" top --inject -p "$service" -f 'orders.py:*'
    wait_for 'evalsnoop top'
    terminal send-keys 2
    wait_for '[0-9],[0-9]{3} .* handle'
    {
        echo '<meta charset="utf-8"><body style="margin: 12px; background: black; color: white">'
        echo '<style>span { padding: 1px 0 2px }</style>'
        echo '<pre style="margin: 0; font: 14px/18px DejaVu Sans Mono">'
        # aha misreads a return to the default colour in reversed text, so that is spelt as white.
        terminal capture-pane -p -e -N | sed 's/\[39m/[37m/g' | aha --no-header --black
    } >top.html
}

record_page
photograph page 1100,680
record_top
photograph top 868,240
