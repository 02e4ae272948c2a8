# `make static`. The tests of Linux 6.1 in kernels.bats run this file too.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's, or jq's

# bats file_tags=unprobed,needs:static
load ../../support/serving

STATIC=$BUILD/static/evalsnoop

teardown() {
    terminal kill-server 2>/dev/null || true
    end_processes
}

# From here on $EVALSNOOP runs in root/, which has that file and the kernel's file systems alone.
use_empty_root() {
    mkdir -p root/{dev,proc,sys}
    cp "$STATIC" root
    EVALSNOOP=$PWD/confined
    cat >"$EVALSNOOP" <<'END'
#!/bin/sh
exec unshare --mount sh -ec 'for name in dev proc sys; do mount --rbind /$name "$0/$name"; done
    exec unshare --root "$0" /evalsnoop "$@"' "${0%/*}/root" "$@"
END
    chmod +x "$EVALSNOOP"
}

# observe WORD ARGUMENT...: records one step of the target into out.json.
observe() {
    start_tracer "${@:2}" -o /out.json -p "$TARGET"
    ask "$1"
    stop_tracer
    mv root/out.json .
}

@test "in an empty root, doctor passes, and every verb traces a stock Python" {
    use_empty_root
    "$EVALSNOOP" doctor --format json >doctor.json
    holds doctor.json '.ok and .checks[-1].name == "counting"'
    start_target "$STOCK" "$TARGETS/chores.py"
    await ready

    observe burn profile --native -F 999
    holds out.json '[.frames[].name] | index("burn") != null and index("_start") != null'
    tell poll
    observe stop calls --inject
    observe rounds record --verbs calls,opcodes,lines,allocs
    jq '.parts[]' out.json >parts.json
    same "$(jq 'select(.verb == "calls")' parts.json | calls_of unit -)" 1000
    same "$(jq 'select(.verb == "opcodes")' parts.json | rounds_in -)" 1000
    holds out.json '.parts | map({(.verb): .}) | add | any(.lines.lines[]; .count == 1000) and all(.lost == {})'
    observe collect gc
    holds out.json '[.generations[] | [.generation, .collections]] == [[1, 7]]'
    observe contend gil
    holds out.json 'any(.threads[]; .name == "hog")'
    observe rounds trace -f unit --format jsonl
    same "$(jq -s 'map(select(.event == "call")) | length' out.json)" 1000
    contains "$("$EVALSNOOP" dump -p "$TARGET")" "steps.py"

    start_server -p "$TARGET" -f unit
    ask rounds
    eventually reaches 'function_calls_total.*"unit"' 1000
    stop_tracer
}

@test "in an empty root, report and diff read UTF-16 of either order, and refuse half a character" {
    use_empty_root
    jq '.functions[0].name = "größe_𐐷"' "$ROOT/tests/samples/calls.v1.json" >root/plain
    "$EVALSNOOP" report /plain --format json >expected
    for order in LE BE; do
        printf '\xef\xbb\xbf' | cat - root/plain | iconv -f UTF-8 -t UTF-16$order >root/wide
        "$EVALSNOOP" report /wide --format json | cmp - expected
    done
    "$EVALSNOOP" diff /plain /wide
    printf '\xd8\x01' >>root/wide
    run -1 "$EVALSNOOP" report /wide
    contains "$output" "not valid UTF-16"
}

@test "in an empty root, top draws wide characters with no terminfo and no locale" {
    use_empty_root
    start_target "$STOCK" -c $'def 計算():\n print("ready", flush=True)\n while True: pass\n計算()'
    await ready
    terminal new-session -d -x 80 -y 24 "TERM=xterm-256color LC_ALL=en_GB.UTF-8 ${EVALSNOOP@Q} top -i 200ms -p $TARGET"
    is_drawn() { terminal capture-pane -p | grep -q "% .* 計算 (<string>:1)"; }
    eventually is_drawn
}

@test "a sudo user whom only a plug-in knows keeps home and groups, and no library is loaded" {
    mkdir users
    echo "remote:x:61234:61234::/home/far:/bin/sh" >users/passwd
    printf '%s\n' remote:x:61234: project:x:61235:remote >users/group
    printf '%s: extrausers files\n' passwd group >nsswitch.conf
    # With no HOME, GLib looks root up as well.
    run -0 env -u HOME SUDO_UID=61234 SUDO_GID=61234 unshare --mount sh -ec '
        mount --bind users /var/lib/extrausers; mount --bind nsswitch.conf /etc/nsswitch.conf
        strace -o opened -e trace=openat "$0" calls -o out.json -- "$1" -I -c "$2"' "$STATIC" "$STOCK" \
        'import os; print(os.environ["USER"], os.environ["HOME"], os.getuid(), sorted(os.getgroups()))'
    same "${lines[-1]}" "remote /home/far 61234 [61234, 61235]"
    grep -q /etc/passwd opened
    run -1 grep -E 'ld\.so\.cache|libnss|gconv/.*\.so' opened
}

@test "--licenses has the notice of every archive that the linker used, and the LGPL" {
    "$STATIC" --licenses >notices
    mapfile -t archives < <(grep -oP '^/\S+\.a(?=\()' "$BUILD/static-parts/link.map" | sort -u | xargs realpath)
    ((${#archives[@]} > 10))
    files=("$ROOT/LICENSE" /usr/share/common-licenses/{LGPL-2.1,LGPL-3,GPL-3})
    for package in $(dpkg-query --search "${archives[@]}" | cut -d : -f 1); do
        files+=("/usr/share/doc/$package/copyright")
    done
    "$STOCK" -c 'import sys
notices, *texts = (open(name, "rb").read() for name in sys.argv[1:])
sys.exit(" ".join(name for name, text in zip(sys.argv[2:], texts) if text not in notices) or 0)' notices "${files[@]}"
}
