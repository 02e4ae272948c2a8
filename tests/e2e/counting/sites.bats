# `opcodes --sites`, `--lines` and `-f`: each instruction's executions and misses.

# bats file_tags=cpython
load ../../support/probes

# The misses of mixed() in one scene of `loads`. Nothing specialises before 3.11.
MISSES=0
! is_since 11 || MISSES=$((20 * 53 + 7))

# loads_in FUNCTION [FILE]: prints the executions and the misses of its attribute load.
loads_in() {
    jq -rs --arg name "$1" '[.[] | .parts[]? // . | .sites[]? | select(.name == $name and .family == "LOAD_ATTR")] |
        "\(map(.count) | add) \(map(.misses) | add)"' "${2:-out.json}"
}

# bats test_tags=core,stock
@test "sites: a monomorphic and a polymorphic load differ as arithmetic says, and sum to plain opcodes" {
    attach opcodes --sites -- sites.py
    ask loads
    stop_tracer_when_blocked
    same "$(loads_in steady)" "2107 0"
    same "$(loads_in mixed)" "2107 $MISSES"
    holds out.json "[.sites[] | select(.name == \"mixed\" and .family == \"LOAD_ATTR\") |
        {offset, line, argument}] | unique == [$("$PYTHON" "$TARGETS/sites.py" describe) + {argument: \"side\"}]"
    holds out.json "[.sites[] | select(.name == \"general\").unspecialised] | add == $((MISSES ? 2107 : 0))"
    nothing_lost

    # Two tracers see the same run, with generators, exceptions and calls from C in it.
    "$EVALSNOOP" opcodes -o plain.json -- "$EVALSNOOP" opcodes --sites -o sites.json -- \
        "$PYTHON" "$TARGETS/opcode_oracle.py" 1 </dev/null
    diff <(jq -S '[.opcodes[] | {(.name): .count}] | add' plain.json) \
        <(jq -S 'reduce (.sites[] | select(.count > 0)) as $row ({}; .[$row.opcode] += $row.count)' sites.json)
    diff <(jq -S .opcodes plain.json) <(jq -S .opcodes sites.json)
}

# bats test_tags=agent
@test "sites: code that dies, threads, a fork and a kill lose no execution and no miss" {
    attach opcodes --sites -f 'brief*' -f threaded -f mixed -- sites.py
    ask lives
    ask threads
    ask fork
    stop_tracer
    for number in 1 2 3; do
        same "$(loads_in "brief$((number - 1))")" "$((100 * (100 + number))) $((MISSES ? 100 * number : 0))"
    done
    same "$(loads_in threaded)" "$((8 * 2107)) $((8 * MISSES))"
    holds out.json '[.sites[].name] | unique == ["brief0", "brief1", "brief2", "mixed", "threaded"]'
    nothing_lost

    launch opcodes -f mixed -- sites.py fork
    same "$(loads_in mixed)" "2112 $((MISSES ? MISSES + 5 : 0))"
    run -137 launch opcodes -f mixed -- sites.py die
    same "$(loads_in mixed)" "2107 $MISSES"
    nothing_lost
}

# bats test_tags=stock-311
@test "sites: two tracers select for themselves, in intervals and beside lines and calls" {
    start_target "$PYTHON" "$TARGETS/sites.py"
    await ready
    start_tracer opcodes -f steady -i 100ms -p "$TARGET" -o intervals.json
    first=$TRACER
    start_tracer record --verbs opcodes,lines,calls -f mixed -p "$TARGET" -o out.json
    ask loads
    stop_tracer
    stop_tracer "$first"
    same "$(loads_in steady intervals.json)" "2107 0"
    same "$(loads_in mixed intervals.json)" "null null"
    same "$(loads_in mixed)" "2107 $MISSES"
    holds out.json '.parts | map(.lines[]? | select(.count > 0).count) == [2107] and map(.functions[]?.calls) == [2107]'
}

# bats test_tags=once
@test "sites: nothing is lost when a lane's table starts anew, or in a very long function" {
    launch opcodes -f long -f mixed -- sites.py vast
    holds out.json '[.sites[] | select(.family == "STORE_ATTR")] | length == 4000 and
        all(.count == 1 and .argument == "a\((.line - 2) % 1000)") and
        (sort_by(.offset) | map(.line)) == [range(2; 4002)] and (map(.offset) | max) > 131072'
    same "$(loads_in mixed)" "2112 $((MISSES + 5))"
    nothing_lost
}

# bats test_tags=once,core,sanitized
@test "sites: the text ranks, explains and disassembles, and the files merge and compare" {
    launch opcodes --sites -f 'sites.py:*' -- sites.py loads
    line=$(($(line_of sites.py 'def mixed') + 1))
    run -0 "$EVALSNOOP" report out.json
    [[ $output =~ 1\.\ LOAD_ATTR\ side\ in\ general.*__getattr__.*2\.\ LOAD_ATTR\ side\ in\ mixed ]]
    contains "$output" "sites.py:$line)
        return shape.side
    50.7% slow: of 2,107 executions, 1,067 missed and 2 were not specialised.
    The objects here are of several classes"
    [[ $output != *"LOAD_ATTR side in steady"* ]]
    [[ $output =~ line\ $line:\ return\ shape.side[^a-z]*2,105\ +1,067\ +4\ +LOAD_ATTR_INSTANCE_VALUE\ side ]]
    run -0 "$EVALSNOOP" report --lines out.json
    [[ $output =~ 6,321\ +[0-9.]+%\ +1,067\ +2\ +mixed\ \([^\ ]*sites.py:$line\)\ +return\ shape.side ]]

    "$EVALSNOOP" report out.json out.json -o twice.json
    same "$(loads_in mixed twice.json)" "4214 2134"
    run -0 "$EVALSNOOP" diff --table sites --weight misses out.json twice.json
    [[ $output =~ 1,067\ +2,134 ]]
    "$EVALSNOOP" report out.json --table sites -o out.csv
    grep -q "mixed.,.*,$line,.*LOAD_ATTR_INSTANCE_VALUE.,2105,1067,0" out.csv
    "$EVALSNOOP" report out.json -o out.pystats
    grep -qx 'opcode\[LOAD_ATTR_INSTANCE_VALUE\].specialization.miss : 1067' out.pystats

    run -2 "$EVALSNOOP" opcodes --pairs -f mixed -- "$PYTHON" -c pass
    contains "$output" "cannot go with -f"
}

# bats test_tags=once,unprobed,needs:micropython
@test "sites: MicroPython is refused, with what it offers" {
    run -1 "$EVALSNOOP" opcodes --sites -- "$BUILD/micropython/bin/micropython" -c pass
    contains "$output" "has no probes for \`opcodes --sites"
    contains "$output" "it offers \`opcodes\`"
}
