# allocs --peak. The test of the OOM killer is in kernels/kernels.bats, which has cgroups of its own.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/probes

# held FUNCTION [KEY] [FILE]: the sum of KEY over the stacks that pass through that function.
held() {
    jq --arg name "$1" ".frames as \$frames | [.stacks[] |
        select(any(\$frames[.frames[]]; .name == \$name)).${2:-peak_bytes}] | add // 0" "${3:-out.json}"
}

# megabytes FUNCTION...: what each held at the peak. A stray sample of small blocks does not show.
megabytes() {
    local name
    for name; do
        echo $(($(held "$name") / 1000000))
    done | xargs
}

within_a_tenth() {
    ((10 * $1 > 9 * $2 && 10 * $1 < 11 * $2)) || same "$1" "about $2"
}

# The stacks, the table of peaks and the history are each worked out in a way of their own.
adds_up() {
    holds out.json '([.stacks[].peak_bytes] | add) == ([.peaks[].peak_bytes] | add)'
    holds out.json '.levels as $levels | all(.peaks[]; .process as $process |
        .peak_bytes == ([$levels[] | select(.process == $process).held_bytes] | max))'
    nothing_lost
}

# bats test_tags=cpython,core,agent,gil,sanitized
@test "allocs --peak: a brief peak is found after it has passed, and after SIGKILL" {
    for ending in passing killed killed_at_the_top; do
        launch allocs --peak -- peaks.py $ending || same "$? ${ending%%_*}" "137 killed"
        same "$(megabytes early kept spike late)" "0 10 60 0"
        holds out.json '.peaks[0].resident_bytes | . > 6e7 and . < 1e8'
        holds out.json '.peaks[0].time_ns < .duration_ns and .live == [] and all(.stacks[]; .live_bytes == 0)'
        adds_up
    done
}

# bats test_tags=cpython,stock,gil
@test "allocs --peak: small blocks and a reallocated one are within 10%, beside --live" {
    launch allocs --peak --live -- peaks.py pieces >sizes
    read -r small large <sizes
    within_a_tenth "$(held crumbs)" "$small"
    within_a_tenth "$(held crumbs peak_count)" 60000
    within_a_tenth "$(held grown)" "$large"
    same "$(megabytes early) $(($(held grown live_bytes) / 1000000))" "0 0"
    holds out.json '.settings["sample-every"] == 32768'
    adds_up
}

# bats test_tags=cpython,stock-311
@test "allocs --peak: a parent, its fork and what that execs each have a peak of their own" {
    launch allocs --peak -- peaks.py family
    same "$(megabytes kept late spike)" "10 30 60"
    holds out.json '[.peaks[].peak_bytes / 1e7 | floor] == [6, 3, 1] and .peaks[0].pid == .peaks[1].pid'
    adds_up
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "each at its own peak"
    "$EVALSNOOP" report out.json --format csv --table peaks | cut -d , -f 1,5 | tr -d '\r' >peaks.csv
    same "$(<peaks.csv)" "$(jq -r '"peak_bytes,pid", (.peaks[] | "\(.peak_bytes),\(.pid)")' out.json)"
}

# bats test_tags=cpython,stock-311
@test "allocs --peak: in a running process only what comes after the attach counts, and it says when" {
    attach allocs --peak -- peaks.py attached
    run -1 "$EVALSNOOP" allocs --live -p "$TARGET"
    contains "$output" "only one can"
    tell
    await "done"
    stop_tracer_when_blocked
    same "$(megabytes early kept spike late)" "0 10 60 0"
    read -r before after <<<"$SAID"
    holds out.json ".peaks[0] | .time_unix_ns > $before - 1e6 and .time_unix_ns < $after + 1e6"
    holds out.json '.peaks[0].resident_bytes < 1e8'
    holds out.json '.levels | max_by(.time_ns).held_bytes >= 4e7 and min_by(.time_ns).resident_bytes > 1e6'
    adds_up
}

# bats test_tags=agent,gil,since:313
@test "allocs --peak: interpreters with GILs of their own have one peak" {
    launch allocs --peak -- peaks.py interpreters
    same "$(megabytes early late)" "0 30"
    holds out.json '[.stacks[].peak_bytes / 1e6 | floor] | max == 40'
    adds_up
}

@test "allocs --peak: each report of -i has the peak so far, and a long run has a bounded history" {
    start_target "$PYTHON" "$TARGETS/peaks.py" attached
    await ready
    start_tracer allocs --peak -i 100ms -p "$TARGET" >reports.txt
    ask
    has_three_reports() { (($(grep -c '57.2 MiB .* spike ' reports.txt) >= 3)); }
    eventually has_three_reports
    stop_tracer
    run -2 "$EVALSNOOP" allocs --peak -i 1s -o out.json -p "$TARGET"
    contains "$output" "each report of --peak is a snapshot"
    run -2 "$EVALSNOOP" allocs --peak --duty 1s/10s -p "$TARGET"
    contains "$output" "--peak must see every object freed"
    # Steps begin a millisecond long.
    "$EVALSNOOP" allocs --peak -d 1100ms -o out.json -p "$TARGET"
    holds out.json '(.levels | length | . > 1 and . <= 512) and .peaks[0].resident_bytes > 1e6'
}

@test "allocs --peak: the peak is the default weight of each format, in record too, and diff gates on it" {
    launch record --verbs allocs,calls --peak -- peaks.py passing
    jq '.parts[] | select(.verb == "allocs")' out.json >small.json
    spike=$(held spike peak_bytes small.json)
    "$EVALSNOOP" report small.json --format folded >stacks.folded
    grep -q ";spike (.*) $spike\$" stacks.folded
    run -1 grep ';early (.*) [0-9]\{7,\}$' stacks.folded
    "$EVALSNOOP" report small.json --format svg | grep -q 'Held at peak'
    "$EVALSNOOP" report small.json -o peak.pb.gz
    run -0 go tool pprof -unit B -top peak.pb.gz
    [[ $output =~ Type:\ peak_bytes.*\ ?${spike}B[^$'\n']*spike ]]
    "$EVALSNOOP" report small.json --format csv --table stacks | head -n 1 | grep -q ,peak_bytes,

    launch allocs --peak -- peaks.py pieces
    run -1 "$EVALSNOOP" diff small.json out.json --weight peak_bytes --fail-above 25
    run -0 "$EVALSNOOP" diff small.json out.json --weight peak_bytes --fail-above 75
    "$EVALSNOOP" report small.json out.json -o merged.json
    holds merged.json '(.peaks | length) == 2 and ([.stacks[].peak_bytes] | add) == ([.peaks[].peak_bytes] | add)'
}

# bats test_tags=check,unprobed
@test "without --peak, CSV and pprof have no columns for it" {
    requires go
    "$EVALSNOOP" report "$ROOT/tests/samples/allocs-live.v1.json" --format csv --table stacks >stacks.csv
    same "$(head -n 1 stacks.csv)" $'frames,live_bytes,live_count,bytes,count,samples,live_samples\r'
    "$EVALSNOOP" report "$ROOT/tests/samples/allocs-live.v1.json" -o heap.pb.gz
    run -0 go tool pprof -raw heap.pb.gz
    [[ $output == *inuse_space* && $output != *peak* ]]
}
