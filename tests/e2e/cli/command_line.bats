# Launching, output files, and the message for each way of getting it wrong.

# bats file_tags=core
load ../../support/probes

# refused STATUS PART... -- ARGUMENT...: one message with a hint, and nothing on standard output.
refused() {
    local expected=$1 part parts=()
    shift
    while [[ $1 != -- ]]; do
        parts+=("$1")
        shift
    done
    run "-$expected" --separate-stderr "${PREFIX_COMMAND[@]}" "$EVALSNOOP" "${@:2}"
    # shellcheck disable=SC2154  # `run` sets it
    local message=$stderr
    same "$output" ""
    same "$(cut -d ' ' -f 1 <<<"$message" | xargs)" "evalsnoop: hint:"
    for part in "${parts[@]}"; do
        contains "$message" "$part"
    done
}

# bats test_tags=check
@test "a missing PID" {
    refused 1 "no such process" "evalsnoop list" -- calls -p 4194303
}

@test "a stock interpreter that runs without the agent" {
    start_target "$STOCK" "$TARGETS/work.py"
    await ready
    refused 1 "stock CPython 3." "opcodes --inject -p $TARGET" "evalsnoop prepare $STOCK" \
        "evalsnoop opcodes -- COMMAND" -- opcodes -p "$TARGET"
    refused 1 "lines --inject -p $TARGET" -- lines -p "$TARGET"
}

@test "a probed build cannot be free-threaded" {
    run -2 make -C "$ROOT" cpython-3.13 CONFIGURE_FLAGS=--disable-gil
    contains "$output" "cannot count exactly with --disable-gil"
}

@test "a process or a command that is not Python" {
    start_target sh -c 'echo ready; read -r line'
    await ready
    refused 1 "no Python interpreter in PID $TARGET (sh -c" -- calls -p "$TARGET"
    run -1 "$EVALSNOOP" calls -- true
    contains "$output" "no Python interpreter in true"
    refused 127 "no such command" -- calls -- no-such-program
}

# bats test_tags=cpython,micropython
@test "an unknown probe ABI" {
    objcopy --dump-section .evalsnoop=control "$PYTHON" python
    printf '\x63' | dd of=control bs=1 seek=8 conv=notrunc status=none
    objcopy --update-section .evalsnoop=control python
    refused 1 "probe ABI 99" "rebuild" -- calls -- ./python -c pass
}

@test "missing privileges" {
    PREFIX_COMMAND=(setpriv --bounding-set -all --inh-caps -all)
    refused 1 "privileges" "sudo" -- calls -- "$PYTHON" -c 'open("ran", "w")'
    [[ ! -e ran ]]
}

# bats test_tags=check,sanitized
@test "a mistyped verb, option or value, and a missing or double target" {
    refused 2 "did you mean \`evalsnoop opcodes\`" -- opcode -p 1
    refused 2 "did you mean --pairs" -- opcodes --piars -p 1
    refused 2 "500ms" -- calls -d 5x -p 1
    refused 2 "self, min, max, p50" -- calls --sort speed -p 1
    refused 2 "whole number" -- calls -p 12abc
    refused 2 "text" "json" -- calls --format yaml -p 1
    refused 2 "nothing to trace" -- calls
    refused 2 "-- COMMAND" -- calls python3 app.py
    refused 2 "more than one target" -- calls -p 1 -- "$PYTHON"
}

@test "an output that cannot be written is found before the command runs" {
    refused 1 "missing/out.json" "create the folder" -- \
        calls -o missing/out.json -- "$PYTHON" -c 'open("ran", "w")'
    refused 1 "Is a directory" -- calls -o . -- "$PYTHON" -c 'open("ran", "w")'
    [[ ! -e ran ]]
}

@test "a launched command keeps its streams, and the ready line comes first" {
    run -7 --separate-stderr "$EVALSNOOP" calls -o out.json -- \
        "$PYTHON" -c 'import sys; print(input()); print("oops", file=sys.stderr); sys.exit(7)' <<<hello
    same "$output" hello
    [[ $stderr == "evalsnoop: tracing"*$'\n'oops ]]
    holds out.json '.format_version == 1 and .verb == "calls" and .duration_ns > 0 and
        (.processes[0] | .pid > 0 and .runtime == "'"$(runtime_of "$PYTHON")"'" and (.command | contains("oops")))'
}

@test "-d reports on time, and the command runs on to its own end" {
    start_target "$EVALSNOOP" calls -d 1s -o out.json -- "$PYTHON" "$TARGETS/work.py"
    await ready
    eventually test -e out.json
    tell 5
    await "done"
    tell stop
    finish "$TARGET"
    holds out.json '.duration_ns >= 1e9 and all(.functions[]; .name != "unit")'
}

@test "SIGTERM ends tracing with a report, and is passed on to the command" {
    start_target "$EVALSNOOP" calls -o out.json -- "$PYTHON" "$TARGETS/work.py"
    await ready
    tell 77
    await "done"
    kill -TERM "$TARGET"
    finish "$TARGET" || code=$?
    same "$code $(rounds_in out.json)" "143 77"
}

@test "under sudo the command runs as the invoking user, who owns the output" {
    # In a mount namespace, where nobody can reach the interpreter wherever the checkout is.
    # shellcheck disable=SC2016
    run -0 env SUDO_UID=65534 SUDO_GID=65534 unshare --mount sh -c 'mount --bind "$1" /mnt &&
        "$0" calls -o out.json -- /mnt/bin/python3 -I -c "import os; print(os.getuid(), os.getgid())"' \
        "$EVALSNOOP" "$(dirname "$PYTHON")/.."
    same "${lines[-1]}" "65534 65534"
    same "$(stat -c %u:%g out.json)" 65534:65534
    holds out.json '(.functions | length) > 10 and .lost == {}'
}

# bats test_tags=sanitized
@test "list says which verbs a probed interpreter offers" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    "$EVALSNOOP" list --format json >out.json
    holds out.json ".processes[] | select(.pid == $TARGET) | .probes and .runtime == \"$(runtime_of "$PYTHON")\"
        and (.verbs | contains([\"opcodes\", \"allocs\", \"calls\"]))"
}

# bats test_tags=check
@test "every verb has help with examples" {
    for verb in $("$EVALSNOOP" --help | awk '/^  [a-z]/ { print $1 }'); do
        run -0 "$EVALSNOOP" "$verb" --help
        contains "${output#*Examples:}" "evalsnoop $verb"
    done
    [[ $verb ]]
}
