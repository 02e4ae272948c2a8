# Processes that end without sending what they hold.
# bats file_tags=cpython,agent
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/probes

# rounds_by_line FILE: how often the last line of unit() ran, as {PID: count}.
rounds_by_line() {
    jq -c "[.lines[] | select(.line == $(line_of work.py 'return ~number') and
        (.file | endswith(\"/work.py\"))) | {\"\(.pid)\": .count}] | add" "$1"
}

@test "endings: nothing is lost to any signal, or to _exit or exec from C" {
    ulimit -c 0
    for ending in by_signal\ SIG{KILL,TERM,SEGV,ABRT} c_exit c_exec among_threads; do
        echo "$ending"
        # shellcheck disable=SC2086  # a name and its argument
        run "$EVALSNOOP" opcodes -o opcodes.json -- "$EVALSNOOP" allocs -o allocs.json -- \
            "$EVALSNOOP" calls -o calls.json -- "$PYTHON" "$TARGETS/endings.py" $ending
        for verb in "${VERBS[@]}"; do
            same "$(rounds_in "$verb.json")" 1234
            nothing_lost "$verb.json"
            rm "$verb.json"
        done
    done
}

# bats test_tags=arm64
@test "endings: lines and a trace are whole after SIGKILL" {
    run -137 "$EVALSNOOP" lines --per-process -f unit -o lines.json -- "$EVALSNOOP" trace -f unit -o trace.json -- \
        "$PYTHON" "$TARGETS/endings.py" by_signal SIGKILL
    same "$(rounds_by_line lines.json | jq -c '[.[]]')" "[1234]"
    holds trace.json '(.calls | length) == 1234 and .lost == {}'
    nothing_lost lines.json
}

@test "endings: the workers that a Pool terminates are exact" {
    launch calls -f unit -- endings.py pools
    same "$(calls_of unit)" 120000
    nothing_lost
}

@test "endings: wherever the kill lands, only the round under way is in doubt" {
    tracers=() commands=(opcodes allocs "calls -f unit")
    has_agent || commands+=("lines -f unit")
    for verb in "${commands[@]}"; do
        # shellcheck disable=SC2206  # a verb and its options
        tracers+=("$EVALSNOOP" $verb --per-process -o "${verb%% *}.json" --)
    done
    "${tracers[@]}" "$PYTHON" "$TARGETS/endings.py" at_random >truth
    same "$(wc -l <truth)" 24
    has_agent || by_line=$(rounds_by_line lines.json)
    while read -r pid rounds; do
        for counted in $(has_agent || jq ".[\"$pid\"]" <<<"$by_line") \
            $(for verb in "${VERBS[@]}"; do rounds_in "$verb.json" "$pid"; done); do
            ((counted == rounds || counted == rounds + 1)) || same "$counted" "$rounds"
        done
    done < <(jq -r '"\(.pid) \(.rounds)"' truth)
    for verb in "${commands[@]}"; do
        nothing_lost "${verb%% *}.json"
    done
}
