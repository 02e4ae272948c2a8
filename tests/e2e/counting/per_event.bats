# The per-event USDT probes, read by bpftrace while evalsnoop counts the same run.

# bats file_tags=cpython,agent
load ../../support/probes

# beside SCRIPT VERB [TARGET...]: leaves bpftrace's maps in maps.json, and ours in out.json.
beside() {
    local line bpftrace
    attach "$2" -- "${@:3}"
    mkfifo bpftrace.out
    # BEGIN runs before the probes are attached, and an interval after.
    bpftrace -f json -B none -p "$TARGET" -e "$1
        interval:ms:20 { printf(\"attached\"); }" >bpftrace.out 3>&- &
    bpftrace=$!
    STARTED+=("$bpftrace")
    exec {FROM_BPFTRACE}<bpftrace.out
    while read -r -t "$PATIENCE" -u "$FROM_BPFTRACE" line && [[ $line != *printf* ]]; do :; done
    contains "$line" printf
    tell 300
    await "done"
    stop_tracer_when_blocked
    kill -INT "$bpftrace"
    jq -s '[.[] | select(.type == "map" or .type == "hist").data] | add' <&"$FROM_BPFTRACE" >maps.json
    finish "$bpftrace"
    rm bpftrace.out
}

example() {
    cat "$ROOT/examples/bpftrace/$1.bt"
}

# same_as_ours MAP FILTER: the filter makes an object of counts from our recording.
same_as_ours() {
    holds maps.json ".[\"@$1\"] | length > 2"
    diff <(jq -S ".[\"@$1\"]" maps.json) <(jq -S "$2" out.json)
}

@test "bpftrace counts the same calls" {
    beside "$(example calls)" calls cprofile_oracle.py
    # shellcheck disable=SC2016
    same_as_ours calls 'reduce (.functions[] | select(.calls + .open_at_end > 0)) as $f
        ({}; .[$f.name[:63]] += $f.calls + $f.open_at_end)'
}

# bats test_tags=since:313
@test "bpftrace counts the same objects and bytes" {
    beside "$(example allocs)" allocs allocations.py
    same_as_ours objects '[.types[] | {(.name): .count}] | add'
    same_as_ours bytes '[.types[] | {(.name): .bytes}] | add'
}

# bats test_tags=micropython
@test "bpftrace counts the same opcodes and lines" {
    beside "$(example steps)" opcodes work.py
    same_as_ours opcodes '[.opcodes[] | {(.name): .count}] | add'
    holds maps.json ".[\"@lines\"][\"unit,$(line_of work.py 'return ~number')\"] == 300"
}

@test "bpftrace pairs calls with returns, and sees exceptions" {
    # shellcheck disable=SC2016
    beside "$(example latency | sed 's/str($1)/"risky"/; /^END/,$d') $(example exceptions)" calls opcode_oracle.py 1
    holds maps.json '[.["@microseconds"][].count] | add == 3000'
    holds maps.json '.["@exceptions"]["ValueError,risky"] == 429'
}

# Debian's Python has probes of these names itself.
# bats test_tags=no-debian
@test "python:function__entry and function__return fire as CPython documents them" {
    beside 'usdt:*:python:function__entry /str(arg1) == "area" || str(arg1) == "countdown"/
            { @entries[str(arg1)] = count(); @file[str(arg0, 6)] = count(); @line[arg2] = count(); }
        usdt:*:python:function__return /str(arg1) == "area" || str(arg1) == "countdown"/
            { @returns[str(arg1)] = count(); }' opcodes opcode_oracle.py 1
    # A generator of three values runs four times.
    holds maps.json '.["@entries"] == {area: 3000, countdown: (429 * 4)} and .["@returns"] == .["@entries"]'
    holds maps.json ".[\"@file\"] | keys == [\"${TARGETS:0:5}\"] or keys == [\"${TARGETS:0:6}\"]"
    holds maps.json ".[\"@line\"][\"$(line_of opcode_oracle.py '@property')\"] == 3000"
}

@test "bpftrace sees a return for each call, whether an exception or close() ends it" {
    # shellcheck disable=SC2016
    beside 'usdt:*:evalsnoop:call { @calls[str(arg1)] = count(); }
        usdt:*:evalsnoop:return { @returns[str(arg1)] = count(); }' opcodes own_hooks.py endings
    holds maps.json '[.["@calls", "@returns"] | with_entries(.key |= sub(".*[.]"; "")) |
        .t_fail, .__getattr__, .counting] | unique == [100]'
}
