# `trace`: its events, their order, and its formats.

# bats file_tags=cpython,core,agent
load ../../support/trace

# All of it but the bodies of the module and its classes, which run before the oracle's hook is set.
DIFFLIB=(-f 'difflib.py:*.*' -f ndiff -f '_*_ws' -f _calculate_ratio -f IS_CHARACTER_JUNK)
# Before 3.11 names are not qualified, and are told from those of classes by their first letter.
is_since 11 || DIFFLIB=(-f 'difflib.py:[_a-z]*' -f 'difflib.py:<[dglt]*' -f IS_CHARACTER_JUNK)

# agrees ORACLE SCENARIO JQ_CONDITION: out.jsonl has the oracle's events that meet the condition.
agrees() {
    local filter="map_values(map(select(.[0] | $3) | join(\" \")))"
    "$PLAIN_PYTHON" "$TARGETS/timeline.py" "$2" "$1" >oracle.json
    read_as hooks out.jsonl
    diff <(jq -S "$filter" oracle.json) <(jq -S "$filter" read.json)
}

# bats test_tags=needs:plain
@test "trace: calls and returns equal sys.setprofile's in threads, generators and library code" {
    trace mixed "${DIFFLIB[@]}" -o out.jsonl
    agrees profile mixed 'test("^c_") | not'
    holds oracle.json 'length == 4 and (.MainThread | length) > 300'
    read_as jsonl out.jsonl
    holds read.json '.lost == {} and .unseen == null'
}

# bats test_tags=needs:plain,stock
@test "trace: C calls equal sys.setprofile's; lines and exceptions equal sys.settrace's" {
    trace mixed "${DIFFLIB[@]}" --events -o out.jsonl
    agrees profile mixed '. != "line" and . != "exception"'
    holds oracle.json '.MainThread | any(. == ["c_exception", "divmod"])'
    agrees settrace mixed 'test("^c_") | not'
    holds oracle.json '[.MainThread[] | select(.[0] == "exception")] | length >= 5'
    trace plain --event exceptions -o out.jsonl
    lines_hold 'map(select(.depth).event) | unique == ["call", "exception", "return"]'
    lines_hold 'map(select(.raised).name) == ["t_fail", "t_pass_on"]'
}

@test "trace: text is indented by depth, and names the process and its threads" {
    trace plain >out.txt
    grep -q '^# PID [0-9]* (CPython 3.*timeline.py plain$' out.txt
    grep -q '^# TID [0-9]* of PID [0-9]*: MainThread$' out.txt
    diff <(sed -nE '/t_catch/,/t_catch/ { s/^.{21}//; s/ \(.*\)//; s/ [0-9.]+ .?s//; p }' out.txt) - <<'END'
-> t_catch #9
  -> t_pass_on #10
    -> t_fail #11
    <- t_fail #11 [raised]
  <- t_pass_on #10 [raised]
  -> t_leaf #12
  <- t_leaf #12
<- t_catch #9
END
}

# bats test_tags=micropython
@test "trace: events are written while the target still runs" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    mkfifo events
    exec {events}<>events
    start_tracer trace -f unit -p "$TARGET" -o events
    ask 1
    timeout "$PATIENCE" grep -q -e '<- unit' <&"$events"
    stop_tracer
}

@test "trace: --slower-than keeps the slow calls, with their durations" {
    take_priority
    truth=$(trace slow --slower-than 200ms -o out.jsonl)
    read_as jsonl out.jsonl
    lines_hold "map(select(.event == \"return\" and .name != \"t_leaf\")) | map(.name) == [\"t_sleep\", \"t_nap\"] and
        .[0].duration_ns >= $truth * 0.999 and .[0].duration_ns < $truth * 1.1 + 100e6"
    lines_hold 'all(.[] | select(.event == "return"); .duration_ns >= 200e6)'
    trace slow --slower-than 200ms -o out.trace.json
    read_as chrome out.trace.json
    holds out.trace.json '[.traceEvents[] | select(.name == "t_nap").ph] == ["b", "e"]'
}

# bats test_tags=micropython
@test "trace: calls that were open at the attach or at the end still pair up" {
    start_target "$PYTHON" "$TARGETS/mid_call.py"
    await ready
    start_tracer trace -f 'mid_call.py:*' -p "$TARGET" -o out.jsonl
    local first=$TRACER
    start_tracer trace -f 'mid_call.py:*' -p "$TARGET" -o out.trace.json
    ask
    stop_tracer_when_blocked
    stop_tracer "$first"
    read_as chrome out.trace.json
    read_as jsonl out.jsonl
    lines_hold 'map(select(.unseen == "before").name) - ["main", "<module>"] | sort == ["early_inner", "early_outer", "suspended"]'
    lines_hold 'map(select(.unseen == "open").name) - ["main", "<module>"] | sort == ["late", "suspended"]'
    lines_hold 'map(select(.name == "late").time_ns) | .[1] > .[0]'
    lines_hold 'map(select(.duration_ns and .name).name) == ["between"]'
}

@test "trace: a fork has its own calls, and ids are unique across processes" {
    trace forks -o out.jsonl >pids
    read -r parent child <pids
    read_as jsonl out.jsonl
    lines_hold "map(select(.event == \"call\")) | (map(select(.pid == $parent and .tid == $parent)) | length) == 5
        and (map(select(.pid == $child and .tid == $child)) | length) == 6"
}

@test "trace: events that a process sends while the tracer finishes are not written twice" {
    start_target "$PYTHON" "$TARGETS/timeline.py" stragglers
    await ready
    mkfifo events
    exec {events}<>events
    start_tracer trace -f 't_*' -p "$TARGET" -o events --format jsonl
    tell
    await blocked
    await blocked
    kill -INT "$TRACER"
    # The pipe fills up, and so holds the tracer while it writes the open calls of the first child.
    timeout "$PATIENCE" sed -u '/"unseen":"open"/q' <&"$events" >out.jsonl
    tell
    await awake
    await awake
    timeout "$PATIENCE" sed '/"event":"end"/q' <&"$events" >>out.jsonl
    finish "$TRACER"
    same "$(jq -sc '[(map(select(.event == "call" and .name == "t_leaf")) | length), .[-1].lost]' out.jsonl)" '[4000,{}]'
    read_as jsonl out.jsonl
}

# bats test_tags=once,needs:plain,needs:download
@test "trace: Chrome JSON has thread names and async tracks, and speedscope reads it" {
    trace mixed -o out.trace.json.gz
    gunzip out.trace.json.gz
    read_as chrome out.trace.json
    holds out.trace.json '[.traceEvents[] | select(.ph == "b").name] | sort == ["t_gather", "t_task", "t_task", "t_task"]'
    use_speedscope
    read_as speedscope out.trace.json "$SPEEDSCOPE"
    "$PLAIN_PYTHON" "$TARGETS/timeline.py" mixed profile >oracle.json
    # shellcheck disable=SC2016  # jq's variable
    diff <(jq -S 'map_values(map(select(.[0] == "call" and (.[1] | test("^t_")))[1])) |
            (.MainThread | indices("t_gather")) as $at | .Task = (.MainThread[$at[0]:$at[-1] + 1] | sort) |
            .MainThread |= .[:$at[0]] + .[$at[-1] + 1:]' oracle.json) \
        <(jq -S '.shared.frames as $frames | .profiles |
            reduce .[] as $track ({}; .[$track.name | capture("(?<n>MainThread|worker-.|Task)").n] +=
                [$frames[$track.events[] | select(.type == "O").frame].name | split(" ")[0]]) |
            .Task |= sort' read.json)
}

@test "trace: on overflow, what is written and what is counted as lost add up" {
    overflow out.jsonl
    read_as jsonl out.jsonl
    holds read.json ".lost == {events: .in_gaps} and .seen + .in_gaps == $SENT"
    contains "$(cat <&"$TRACER_ERR")" "warning: lost"
}

# bats test_tags=once,sanitized
@test "trace: on overflow, Chrome JSON nests and says what is missing" {
    overflow out.trace.json
    read_as chrome out.trace.json
    holds read.json '.slices > 1000 and (.lost | add) > 0'
}

@test "trace: open calls beyond --max-entries are closed early, and counted" {
    trace crowd --max-entries 100 -o out.jsonl
    read_as jsonl out.jsonl
    lines_hold '(map(select(.unseen == "lost")) | length) == .[-1].lost.table_full and .[-1].lost.table_full >= 200'
}

@test "trace: a recording holds each call, and report shows it" {
    trace plain --events -o out.json
    holds out.json '.verb == "trace" and .lost == {} and
        ([.calls[] | select(.name == "t_recurse" and .kind == "function").depth] | sort) == [0, 1, 2, 3]'
    run -0 "$EVALSNOOP" report out.json -n 0
    contains "$output" "MainThread      t_fail (timeline.py:$(line_of timeline.py 'def t_fail')) [raised]"
    contains "$output" "!! ZeroDivisionError at line"
    trace slow -o out.json
    contains "$("$EVALSNOOP" report out.json --sort duration -n 2)" " t_sleep ("
    trace slow --max-entries 100 -o out.json
    holds out.json '(.calls | length) == 100 and .lost == {table_full: 902}'
}

# bats test_tags=sanitized
@test "trace: names stay harmless text in every format" {
    for format in text jsonl chrome pfw json; do
        trace awkward --format $format -o "out.$format"
        harmless "$(cat "out.$format")"
    done
    harmless "$("$EVALSNOOP" report out.json)"
    same "$(grep -c . out.text)" 5
    read_as chrome out.chrome
    read_as pfw out.pfw
    lines_hold 'map(select(.event == "call" or .event == "thread").name)[-2:] | unique ==
        ["t_\"\\\n\u001b[31m\u009b\u202e\ud83d\udc0d"]'
}

# bats test_tags=once
@test "trace: wrong options and outputs are refused before anything runs" {
    run -2 trace plain --events --slower-than 1ms
    contains "$output" "--events does not go with --slower-than"
    run -2 trace plain -i 1
    contains "$output" "use --format json"
    run -2 trace plain --format pprof
    contains "$output" "choose one of: text, jsonl, chrome, pfw"
    run -2 trace plain --event calls
    contains "$output" "lines, exceptions, c-calls"
    run -1 trace plain -o missing/out.jsonl
    contains "$output" "cannot write missing/out.jsonl"
    run -1 trace plain -o /dev/full
    contains "$output" "free some space"
    echo older >old.jsonl.gz
    for name in old.jsonl.gz new.jsonl; do
        run -1 "$EVALSNOOP" trace -o $name -- true
    done
    same "$(ls ./*.jsonl*) $(cat old.jsonl.gz)" "./old.jsonl.gz older"
}

# bats test_tags=once
@test "trace: a reader that leaves ends the tracing, and not the target" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    mkfifo events
    head -n 1 events >/dev/null 3>&- &
    local reader=$!
    start_tracer trace -f unit -p "$TARGET" -o events
    ask 1
    wait "$reader"
    ask 1
    status=0 && finish "$TRACER" || status=$?
    same "$status" 1
    ask 1
}
