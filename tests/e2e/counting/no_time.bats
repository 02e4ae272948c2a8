# `calls --no-time`: counts and callers, with no clock. recordings/no_time.bats shows its recordings.

load ../../support/probes

# counts FILE: all that a recording of calls has besides times, in one order.
counts() {
    jq -S '(.parts[]? // . | select(.verb == "calls")) | {functions, edges} | map_values(
        map(with_entries(select(.key | test("_ns$|histogram") | not))) | sort)' "$1"
}

has_no_times() {
    holds "$1" '[(.parts[]? // .) | select(.verb == "calls") | .functions[], .edges[] | keys[]] |
        length > 0 and all(test("_ns$|histogram") | not)'
}

# bats test_tags=cpython,micropython,stock,core
@test "with and without times, counts equal those that a random program of four threads keeps" {
    for flag in "" --no-time "--no-time -f node? -f run"; do
        read -ra flags <<<"$flag"
        launch calls "${flags[@]}" -- random_calls.py 4 >truth.json
        jq -S 'def pairs(key): map(select(.name | startswith("node")) | {(key): [.calls, .primitive_calls]});
            {counts: ((.functions | pairs(.name)) + (.edges | pairs("\(.caller_name) > \(.name)")) | add),
             resumes: [.functions[] | select(.resumes > 0 and (.name | startswith("node"))) |
                {(.name): .resumes}] | add}' out.json >ours.json
        holds truth.json '(.counts | length) == 73 and (.resumes | length) == 3'
        diff <(jq -S . truth.json) ours.json
        nothing_lost
    done
    has_no_times out.json
}

# bats test_tags=cpython,stock-311
@test "calls --no-time: beside a tracer that times, each has the same counts, open calls too" {
    attach calls --no-time -- mid_call.py
    untimed=$TRACER
    start_tracer calls -p "$TARGET" -o timed.json
    ask
    is_in "0 0x0" "$TARGET"
    stop_tracer
    stop_tracer "$untimed"
    diff <(counts timed.json) <(counts out.json)
    function_holds suspended '[.calls, .open_at_start, .open_at_end] == [0, 1, 1]'
    has_no_times out.json
    holds timed.json '.functions[] | select(.name == "between") | .total_ns > 0'
}

@test "calls --no-time: exceptions and dropped generators pair up, in record and beside trace" {
    launch calls -f 'semantics.py:*' -- semantics.py exits
    counts out.json >timed
    function_holds guarded '.calls == 60'
    for verbs in calls,gc calls,trace; do
        launch record --verbs $verbs --no-time -f 'semantics.py:*' -- semantics.py exits
        diff timed <(counts out.json)
        has_no_times out.json
    done
    holds out.json '.parts[1].calls | length > 0 and any(.duration_ns > 0)'
}

# bats test_tags=cpython,stock-311
@test "calls --no-time: a killed process loses nothing, and its running calls are open" {
    attach calls --no-time -- work.py
    ask 5000
    is_in "0 0x0" "$TARGET"
    kill -KILL "$TARGET"
    finish "$TRACER"
    function_holds unit '[.calls, .open_at_end] == [5000, 0]'
    function_holds step '[.calls, .open_at_start, .open_at_end] == [0, 1, 1]'
    nothing_lost
}

@test "calls --no-time: --callers and --duty work while tracing" {
    run -0 "$EVALSNOOP" calls --no-time --callers -f inner -- "$PYTHON" "$TARGETS/semantics.py" exits
    [[ $output =~ \ 10\ +[0-9.]+%\ +called\ by\ middle ]]
    launch calls --no-time --duty 1s/2s -- semantics.py exits
    has_no_times out.json
}
