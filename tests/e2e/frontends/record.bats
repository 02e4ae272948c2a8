# `record`: several verbs in one run. recordings/parts.bats has the reading of its files.

# bats file_tags=core
load ../../support/probes

# part VERB [FILE]: writes that part to VERB.json, without evalsnoop's help.
part() {
    jq -c --arg verb "$1" '.parts[] | select(.verb == $verb)' "${2:-out.json}" >"$1.json"
}

# all_count ROUNDS: each of the parts opcodes, allocs and calls shows so many rounds of work.py.
all_count() {
    local verb
    for verb in "${VERBS[@]}"; do
        part "$verb"
        same "$verb $(rounds_in "$verb.json")" "$verb $1"
    done
}

# bats test_tags=cpython,micropython,stock,sanitized
@test "record: every verb at once is exact, in one slot" {
    local chosen=opcodes,allocs,calls,trace,lines,gc,profile,gil
    if [[ $INTERPRETER == micropython ]]; then # it has no GIL, and cannot narrow opcodes
        chosen=allocs,calls,trace,lines,gc,profile VERBS=(allocs calls)
    fi
    has_gil || chosen=${chosen%,gil}
    attach record --verbs "$chosen" -f unit -- work.py
    local recorder=$TRACER
    for other in 1 2 3; do
        start_tracer opcodes -o "other$other.json" -p "$TARGET"
    done
    run -1 "$EVALSNOOP" calls -p "$TARGET"
    contains "$output" "already has 4 tracers"
    ask 700
    stop_tracer "$recorder"

    holds out.json ".verb == \"record\" and ([.parts[].verb] | join(\",\")) == \"$chosen\" and
        .processes[0].pid == $TARGET and all(.parts[]; .format_version == 1 and .duration_ns > 0 and
        .processes[0].pid == $TARGET and .settings.pid == $TARGET and (.lost | del(.stack_unseen)) == {})"
    all_count 700
    part trace
    holds trace.json '(.calls | length) == 700 and all(.calls[]; .name == "unit")'
    part lines
    holds lines.json "any(.lines[]; .line == $(line_of work.py '    return ~') and .count == 700)"
}

# bats test_tags=cpython-313,agent
@test "record: each part is what its verb records by itself" {
    export PYTHONHASHSEED=0
    launch record --verbs allocs,lines,calls,trace,gc,profile -- semantics.py exits
    mv out.json whole.json
    local keys='del(.exit_status, .start_unix_ns) | [keys, .settings, .lost]'
    for verb in calls lines allocs; do
        launch $verb -- semantics.py exits
        part $verb whole.json
        same "$(jq -cS "$keys" $verb.json)" "$(jq -cS "$keys" out.json)"
    done
    local counts='[.functions[] | [.name, .file, .line, .calls, .primitive_calls, .resumes]] + [.edges[] |
        [.caller_name, .name, .line, .calls]] | sort'
    launch calls -- semantics.py exits
    holds out.json '.functions | length > 50'
    diff <(jq "$counts" out.json) <(jq "$counts" calls.json)
}

# bats test_tags=cpython,micropython
@test "record: a busy program is sampled while it is counted" {
    attach record --verbs calls,profile -F 999 -- work.py
    ask 2000000
    stop_tracer
    part calls
    part profile
    same "$(rounds_in calls.json)" 2000000
    holds profile.json '.settings.frequency == 999 and ([.stacks[].samples] | add) > 20 and
        any(.frames[]; .name == "rounds")'
}

@test "record: the default set goes to one page, one text or one file, with the command's status" {
    local program='import gc, sys; gc.collect(); sum(i for i in range(10**6)); sys.exit(3)'
    run -3 "$EVALSNOOP" record -o out.json -- "$PYTHON" -c "$program"
    holds out.json '[.parts[].verb] == ["profile", "calls", "allocs", "gc"] and .lost == {} and
        .exit_status == 3 and all(.parts[]; .exit_status == 3) and
        (.parts[3].generations[] | select(.generation == 2) | .collections >= 1)'
    run -3 "$EVALSNOOP" record --sort self -- "$PYTHON" -c "$program"
    same "$(grep -c 'exited with status 3' <<<"$output")" 1
    same "$(grep -o '^## [a-z]*' <<<"$output" | xargs)" "## profile ## calls ## allocs ## gc"
    run -3 "$EVALSNOOP" record -o page.html -- "$PYTHON" -c "$program"
    same "$(grep -c '<script type="application/json" id="recording' page.html)" 4
}

@test "record: intervals add up, and a killed process is counted to its end" {
    attach record --verbs opcodes,allocs,calls -i 50ms -- work.py
    ask 300
    eventually awk 'END { exit NR < 3 }' out.json
    ask 400
    kill -KILL "$TARGET"
    finish "$TRACER"
    mv out.json intervals.json
    "$EVALSNOOP" report intervals.json -o out.json
    holds out.json '.lost == {} and .exit_status == 137'
    all_count 700
}

@test "record: under --duty the probes are estimates, and the sampler runs on" {
    attach record --verbs calls,profile --duty 50ms/200ms -d 1 -- work.py spin
    finish "$TRACER"
    holds out.json '.parts[0].lost.duty_off_ms > 0 and .lost == .parts[0].lost and .parts[1].lost == {}'
}

# bats test_tags=sanitized
@test "record: on a stock interpreter the default set is what that offers" {
    "$EVALSNOOP" record -o out.json -- "$STOCK" -c 'import gc; gc.collect()'
    holds out.json '[.parts[].verb] == ["profile", "calls", "allocs", "gc"] and .lost == {} and
        (.parts[1].functions | length) > 0 and (.parts[3].generations | length) > 0'

    run -0 "$EVALSNOOP" record -o out.json -- env -u LD_PRELOAD "$STOCK" -c 'import gc; sum(range(10**8)); gc.collect()'
    contains "$output" "warning: for calls, allocs: cannot trace PID"
    contains "$output" "is a stock CPython"
    holds out.json '[.parts[].verb] == ["profile", "gc"] and .lost.untraced_process == null and (.parts[1].generations | length) > 0'

    run -1 "$EVALSNOOP" record --verbs profile,lines -o out.json -- env -u LD_PRELOAD "$STOCK" -c 'sum(range(10**7))'
    contains "$output" "is a stock CPython"
    holds out.json '(.parts[0].stacks | length) > 0 and .parts[1].lost == {untraced_process: 1} and .lost == .parts[1].lost'
}

@test "record: a stock child without the agent is a loss to the parts that lack it" {
    "$EVALSNOOP" record -o out.json -- sh -c "echo 5 | $PYTHON $TARGETS/work.py; LD_PRELOAD= $STOCK -c 'sum(range(10**7))'"
    holds out.json '[.parts[] | [.verb, (.processes | length), .lost.untraced_process // 0]] ==
        [["profile", 2, 0], ["calls", 1, 1], ["allocs", 1, 1], ["gc", 2, 0]] and .lost.untraced_process == 1'
}

@test "record: a part that begins in a later interval still tells of the process that it missed" {
    cat >until_omitted.py <<'END'
import time
while not any(line.endswith("\n") and '"verb":"calls"' not in line for line in open("intervals.json")):
    time.sleep(0.02)
END
    touch intervals.json
    "$EVALSNOOP" record -i 100ms -o intervals.json -- sh -c "LD_PRELOAD= $STOCK until_omitted.py; echo 5 | $PYTHON $TARGETS/work.py"
    run -0 "$EVALSNOOP" report intervals.json -o out.json
    contains "$output" "recordings have a part calls"
    holds out.json '.lost.untraced_process == 1 and (.parts[] | select(.verb == "calls") | .lost.untraced_process == 1)'
    "$EVALSNOOP" report intervals.json --part calls -o calls.json
    same "$(rounds_in calls.json)" 5
}

@test "record: events that a trace drops are no loss to the calls beside it" {
    attach record --verbs calls,trace -f unit -- work.py
    kill -STOP "$TRACER"
    ask 1000000
    kill -CONT "$TRACER"
    stop_tracer
    holds out.json '.parts[0].lost == {} and .parts[1].lost.events > 0 and .lost == .parts[1].lost'
    part calls
    same "$(rounds_in calls.json)" 1000000
}

@test "record: under --duty a full table is a loss to its own part alone" {
    attach record --verbs calls,opcodes --max-entries 4 -f unit --duty 60s/120s -- work.py
    ask 10
    stop_tracer
    holds out.json '.parts[0].lost == {} and .parts[1].lost.table_full > 0 and .lost == .parts[1].lost'
}

# bats test_tags=needs:micropython
@test "record: an interpreter that has only some of a verb's probes is refused, and not miscounted" {
    run -1 "$EVALSNOOP" record --verbs calls,allocs --live -o out.json -- \
        sh -c "$BUILD/micropython/bin/micropython -c 'import time; time.sleep(0.2)'"
    contains "$output" "has no probes for \`allocs --live\`"
    [[ ! -e out.json ]]
}

# bats test_tags=check
@test "record: wrong usage is named, with the remedy" {
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086  # the options are words
        run -2 "$EVALSNOOP" record $options -p 1
        contains "$output" "$message"
    done <<'END'
--verbs calls,cals|--verbs cannot name 'cals'
--verbs calls,|choose from: opcodes, allocs
--verbs calls --live|it is an option of allocs; add such a verb to --verbs
--sort speed|--sort cannot be 'speed'
-o run.trace.json|cannot be written as .trace.json
-o cpu.svg|`evalsnoop report --part VERB`
--live --duty 1s/10s|cannot go with --duty
-i 1 -o page.html|html cannot hold a report for each interval
END
}
