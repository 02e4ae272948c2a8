# bats file_tags=cpython
load probes

@test "opcodes: a loop's counts and pairs are what arithmetic says" {
    attach opcodes -- work.py
    tell 123456
    await "done"
    stop_tracer
    same "$(figure opcodes UNARY_INVERT count)" 123456
    holds out.json '[.pairs[] | select(.second == "UNARY_INVERT")] ==
        [{first: "LOAD_FAST", second: "UNARY_INVERT", count: 123456}]'
    holds out.json '([.opcodes[].count] | add) == ([.pairs[].count] | add) + 1'
    nothing_lost
}

@test "opcodes: every family's count equals that of sys.monitoring" {
    "$PLAIN_PYTHON" "$TARGETS/opcode_oracle.py" monitor >oracle.json
    for with_program in 0 1; do
        attach opcodes --base -- opcode_oracle.py $with_program
        tell
        await "done"
        stop_tracer_when_blocked
        jq '[.opcodes[] | {(.name): .count}] | add' out.json >"run$with_program.json"
    done
    # sys.monitoring sees no instruction of the interpreter's own frames, nor a generator's prologue.
    jq -n --slurpfile a run0.json --slurpfile b run1.json '
        $b[0] | with_entries(.value -= ($a[0][.key] // 0)) |
        .RETURN_VALUE -= (.EXIT_INIT_CHECK // 0) | .POP_TOP -= .RETURN_GENERATOR |
        del(.INTERPRETER_EXIT, .EXIT_INIT_CHECK, .RETURN_GENERATOR) |
        with_entries(select(.value != 0))' >ours.json
    holds oracle.json 'length > 30'
    diff <(jq -S . oracle.json) <(jq -S . ours.json)
}

@test "opcodes: specialised opcodes have their own names, and --base folds them" {
    program='for i in range(100000): i * i'
    "$EVALSNOOP" opcodes -o own.json -- "$PYTHON" -S -c "$program"
    "$EVALSNOOP" opcodes --base -o base.json -- "$PYTHON" -S -c "$program"
    holds own.json '.opcodes[] | select(.name == "BINARY_OP_MULTIPLY_INT") |
        .family == "BINARY_OP" and .count > 99000'
    holds base.json 'all(.opcodes[]; .name == .family) and all(.pairs[]; .first != "FOR_ITER_RANGE")'
    same "$(figure opcodes BINARY_OP count base.json)" \
        "$(jq '[.opcodes[] | select(.family == "BINARY_OP").count] | add' own.json)"
}

@test "opcodes: the text has shares and bars, and pairs on request" {
    run -0 "$EVALSNOOP" opcodes --pairs -n 3 -- "$PYTHON" -c 'for i in range(1000000): pass'
    [[ $output =~ JUMP_BACKWARD\ +1,00[0-9],[0-9]{3}\ +[0-9.]+%\ +█+ ]]
    [[ $output =~ FIRST\ +SECOND ]]
    contains "$output" "more; -n 0 shows all"
}

@test "opcodes: attaches to a loop that never calls or blocks" {
    start_target "$PYTHON" -c $'print("ready", flush=True)\nwhile True: pass'
    await ready
    "$EVALSNOOP" opcodes -p "$TARGET" -d 300ms -o out.json
    holds out.json '.opcodes[] | select(.name == "JUMP_BACKWARD").count > 1000'
    nothing_lost
}
