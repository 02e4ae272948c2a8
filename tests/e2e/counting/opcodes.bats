# `opcodes`: counts and pairs.

# bats file_tags=cpython,core,stock
load ../../support/probes

# bats test_tags=arm64
@test "opcodes: a loop's counts and pairs are what arithmetic says" {
    attach opcodes -- work.py
    tell 123456
    await "done"
    stop_tracer
    same "$(figure opcodes UNARY_INVERT count)" 123456
    load=LOAD_FAST
    ! is_since 14 || load=LOAD_FAST_BORROW
    holds out.json '[.pairs[] | select(.second == "UNARY_INVERT")] ==
        [{first: "'$load'", second: "UNARY_INVERT", count: 123456}]'
    holds out.json '([.opcodes[].count] | add) == ([.pairs[].count] | add) + 1'
    nothing_lost
}

# count_program [VERB]: writes the counts of opcode_oracle.py's program to ours.json, as the difference
# between a run with it and a run without. VERB traces the same runs.
count_program() {
    local with_program
    for with_program in 0 1; do
        start_target "$PYTHON" "$TARGETS/opcode_oracle.py" $with_program
        await ready
        [[ ! ${1:-} ]] || start_tracer "$1" -p "$TARGET" -o beside.json
        start_tracer opcodes -p "$TARGET" -o "run$with_program.json"
        tell
        await "done"
        stop_tracer_when_blocked
    done
    # The oracle sees no instruction of the interpreter's own frames, nor a generator's prologue.
    # It sees both halves of a pair such as LOAD_FAST__LOAD_CONST.
    jq -nS --slurpfile a run0.json --slurpfile b run1.json '
        def counts: reduce .[0].opcodes[] as $row ({};
            .[$row.family] += $row.count | .[$row.name | split("__")[1:][]] += $row.count);
        ($a | counts) as $before | $b | counts | with_entries(.value -= ($before[.key] // 0)) |
        .RETURN_VALUE -= (.EXIT_INIT_CHECK // 0) | .POP_TOP -= (.RETURN_GENERATOR // 0) |
        del(.INTERPRETER_EXIT, .EXIT_INIT_CHECK, .RETURN_GENERATOR) |
        with_entries(select(.value != 0))' >ours.json
}

# bats test_tags=needs:plain
@test "opcodes: every family's count equals that of sys.monitoring or sys.settrace" {
    "$PLAIN_PYTHON" "$TARGETS/opcode_oracle.py" oracle | jq -S . >oracle.json
    holds oracle.json 'length > 25'
    if ! has_agent; then
        count_program lines
        diff oracle.json ours.json
    fi
    # Unless lines are counted, 3.11 does most of these as a part of the instruction before.
    unfused=.
    [[ $VERSION != 3.11 ]] || unfused='del(.CALL, .POP_JUMP_FORWARD_IF_FALSE)'
    # From 3.14 a branch steps over this marker, unless it is monitored.
    ! is_since 14 || unfused='del(.NOT_TAKEN)'
    count_program
    diff <(jq "$unfused" oracle.json) <(jq "$unfused" ours.json)
}

# bats test_tags=since:311
@test "opcodes: specialised opcodes have their own names, and --base folds them" {
    program='for i in range(100000): i * i'
    "$EVALSNOOP" opcodes -o own.json -- "$PYTHON" -S -c "$program"
    "$EVALSNOOP" opcodes --base -o base.json -- "$PYTHON" -S -c "$program"
    holds own.json '.opcodes[] | select(.name == "BINARY_OP_MULTIPLY_INT") |
        .family == "BINARY_OP" and .count > 99000'
    holds base.json 'all(.opcodes[]; .name == .family) and all(.pairs[]; .first != "BINARY_OP_MULTIPLY_INT")'
    same "$(figure opcodes BINARY_OP count base.json)" \
        "$(jq '[.opcodes[] | select(.family == "BINARY_OP").count] | add' own.json)"
}

# bats test_tags=sanitized
@test "opcodes: the text has shares and bars, and pairs on request" {
    run -0 "$EVALSNOOP" opcodes --pairs -n 3 -- "$PYTHON" -c 'for i in range(1000000): pass'
    [[ $output =~ STORE_NAME\ +1,00[0-9],[0-9]{3}\ +[0-9.]+%\ +█+ ]]
    [[ $output =~ FIRST\ +SECOND ]]
    contains "$output" "more; -n 0 shows all"
}

# bats test_tags=micropython
@test "opcodes: attaches to a loop that never calls or blocks" {
    start_target env PYTHONUNBUFFERED=1 "$PYTHON" -c $'print("ready")\nwhile True: pass'
    await ready
    "$EVALSNOOP" opcodes -p "$TARGET" -d 300ms -o out.json
    holds out.json 'any(.opcodes[]; (.name | test("JUMP")) and .count > 1000)'
    nothing_lost
}
