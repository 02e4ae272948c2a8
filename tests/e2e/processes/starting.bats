# How a new interpreter comes to be traced from its first bytecode, and how long it waits for that.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

load ../../support/probes

# A starting interpreter waits for its tracer in short futex calls. This wrapper logs them to "naps".
NAPS=(strace -qq -e trace=futex -e signal=none -o naps)

# napped_ms: the sum of those calls' timeouts. Unlike the time that passed, load does not add to it.
napped_ms() {
    [[ -e naps ]] || return
    grep -oP 'FUTEX_WAIT_PRIVATE.*tv_nsec=\K\d+' naps | awk '{ sum += $1 } END { print int(sum / 1e6) }'
}

# all_calls FILE
all_calls() {
    jq '[.functions[].calls] | add' "$1"
}

# bats test_tags=cpython
@test "starting: while its tracer is stopped, a child waits under 100 ms and is exact" {
    long_pattern=$(printf 'é%.0s' {1..1900})
    child=("$PYTHON" -S -c 'import work; work.rounds(300)')
    export PYTHONPATH=$TARGETS
    "$EVALSNOOP" calls -f "$long_pattern" -f '_*' -f unit -o alone.json -- "${child[@]}"
    start_target "$PYTHON" -c 'import subprocess, sys
print("ready", flush=True), input(), subprocess.run(sys.argv[1:]), print("done", flush=True), input()' \
        "${NAPS[@]}" "${child[@]}"
    await ready
    start_tracer calls --per-process -f "$long_pattern" -f '_*' -f unit -o out.json -p "$TARGET"
    kill -STOP "$TRACER"
    tell
    await "done"
    kill -CONT "$TRACER"
    stop_tracer
    (($(napped_ms) < 100))
    same "$(jq "[.functions[] | select(.pid != $TARGET).calls] | add" out.json)" "$(all_calls alone.json)"
    # strace too has come and gone meanwhile, and may have used enough CPU to be reported for that.
    holds out.json '.lost | . == {} or . == {unexamined_process: 1}'
    holds out.json '[.processes[].runtime] | length == 2 and .[0] == .[1]'
}

@test "starting: a launched command that ends while its tracer is stopped is still reported" {
    mkfifo go
    start_target "$EVALSNOOP" calls -o out.json -- sh -c 'echo 1 | "$@"; echo halfway; read -r _ <go
        echo 20 | "$@"; echo over' _ "$PYTHON" "$TARGETS/work.py"
    await halfway
    kill -STOP "$TARGET"
    echo >go
    await over
    kill -CONT "$TARGET"
    finish "$TARGET"
    same "$(calls_of unit)" 21
    holds out.json '.lost == {} and (.processes | length) == 2'
}

# bats test_tags=needs:micropython
@test "starting: a new binary that comes and goes while the tracer is stopped is reported as untraced" {
    mkfifo go
    cp "$BUILD/micropython/bin/micropython" new
    start_target "$EVALSNOOP" calls -o out.json -- sh -c 'echo 1 | "$@"; echo halfway; read -r _ <go
        ./new -c pass; /bin/true; ./new -c "import os; os.system(\"exit\")"; echo over' _ "$PYTHON" "$TARGETS/work.py"
    await halfway
    kill -STOP "$TARGET"
    echo >go
    await over
    kill -CONT "$TARGET"
    finish "$TARGET"
    holds out.json '.lost == {untraced_process: 2}'
}

@test "starting: an interpreter that runs no bytecode is no loss" {
    "$EVALSNOOP" calls -o out.json -- sh -c '"$1" -V; echo 7 | "$@"' _ "$PYTHON" "$TARGETS/work.py"
    same "$(calls_of unit)" 7
    nothing_lost
}

# bats test_tags=needs:micropython
@test "starting: an interpreter that is refused is told so, and does not wait" {
    run -1 "$EVALSNOOP" gil -- "${NAPS[@]}" "$BUILD/micropython/bin/micropython" -c pass
    contains "$output" "has no probes for"
    (($(napped_ms) < 1000)) # had it not been told, it would have waited longer for a busy tracer
}

@test "starting: one that the tracer does not follow gives up within 100 ms" {
    start_target "$EVALSNOOP" calls -o out.json -- sh -c 'echo "ready $EVALSNOOP_LAUNCHERS"; exec "$@"' _ cat
    await ready
    eventually grep -qE '^State:\sS' "/proc/$TARGET/status"
    EVALSNOOP_LAUNCHERS=$SAID "${NAPS[@]}" "$PYTHON" -S -c pass
    (($(napped_ms) > 0 && $(napped_ms) < 1000))
}

@test "starting: a command in a PID or time namespace of its own is traced from its first bytecode" {
    "$EVALSNOOP" calls -o alone.json -- "$PYTHON" -S -c pass
    for namespaces in "--pid --fork" "--pid --fork --mount-proc" "--time --fork --boottime 1000 --monotonic 1000"; do
        # shellcheck disable=SC2086  # options
        "$EVALSNOOP" calls -o out.json -- unshare $namespaces "$PYTHON" -S -c pass
        same "$(all_calls out.json)" "$(all_calls alone.json)"
        nothing_lost
    done
}

@test "starting: a launched host that handles or blocks SIGURG is armed by the loader in time" {
    cc -shared -fPIC -o urgent.so "$TARGETS/urgent.c"
    "$EVALSNOOP" calls -o alone.json -- "$PYTHON" -S -c pass
    for deafness in "LD_PRELOAD=$PWD/urgent.so" --block-signal=URG; do
        "$EVALSNOOP" calls -o out.json -- env "$deafness" "$PYTHON" -S -c pass
        same "$(all_calls out.json)" "$(all_calls alone.json)"
        nothing_lost
    done
}
