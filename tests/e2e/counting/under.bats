# -f for allocs, gc and gil: only what happens under the chosen functions counts.

load ../../support/probes

# allocated FILE TYPE SIZE COUNT OTHER_TYPE OTHER_SIZE: it has the requests of COUNT calls of
# inside() or of outside(), and none of the other's.
allocated() {
    holds "$1" "[.sizes[] | select(.max_bytes == $3 or .max_bytes == $6) | [.max_bytes, .count]] ==
        [[$3, $4]]"
    if ! has_agent || is_since 13; then
        holds "$1" "any(.types[]; .name == \"$2\") and all(.types[]; .name != \"$5\")"
    fi
}

# bats test_tags=core,cpython,micropython,agent,sanitized
@test "-f: allocs and gc count just what is under it, beside tracers with another pattern or none" {
    local held=()
    [[ -z $VERSION ]] || ! has_gil || held=(--live --peak)
    start_target "$PYTHON" "$TARGETS/under.py" everything
    await ready
    start_tracer allocs -o all.json -p "$TARGET"
    local all=$TRACER
    start_tracer allocs -f 'under.py:outside' -o other.json -p "$TARGET"
    local other=$TRACER
    start_tracer record --verbs calls,allocs,gc -f 'chosen_*' "${held[@]}" --sample-every 8K -o out.json -p "$TARGET"
    ask
    read -r inside outside <<<"$SAID"
    for pid in "$TRACER" "$other" "$all"; do
        stop_tracer "$pid"
    done
    for verb in calls allocs gc; do
        jq ".parts[] | select(.verb == \"$verb\")" out.json >$verb.json
    done

    allocated allocs.json Inside 16384 "$inside" Outside 32768
    allocated other.json Outside 32768 "$outside" Inside 16384
    holds all.json "[.sizes[] | select(.max_bytes == 16384 or .max_bytes == 32768).count] | add >=
        $inside + $outside"
    if ! has_agent || is_since 13; then
        same "$(figure types Inside count allocs.json)" $((2 * inside))
        same "$(figure types Inside count all.json)" $((2 * inside))
        same "$(figure types Outside count other.json)" "$outside"
        same "$(figure types Outside count all.json)" "$outside"
    fi
    # shellcheck disable=SC2016  # the variable is jq's
    local each='.frames as $frames | [.stacks[] | .frames |= map($frames[.].name)]'
    local is_under='.frames[0] == "[cut]" or any(.frames[]; startswith("chosen_"))'
    holds allocs.json "$each | all($is_under) and
        (map(select(.frames[-1] == \"inside\").bytes) | add >= 10000 * $inside)"
    holds gc.json "([.generations[].collections] | add) == $inside and
        ([.generations[].histogram[].count] | add) == $inside and
        ($each | all(.frames[-1] == \"inside\"))"
    holds calls.json '.functions | length > 3 and all(.name | startswith("chosen_"))'
    holds out.json '.lost | del(.stack_cut) == {}'
    if ((${#held[@]})); then
        holds allocs.json "$each | map(select(.frames[-1] == \"inside\")) |
            [(map(.live_bytes) | add), (map(.peak_bytes) | add) + 20000] | min >= 10000 * $inside"
    fi
    if ((${#held[@]})) && { ! has_agent || is_since 13; }; then
        same "$(figure live Inside count allocs.json)" $((inside - 1))
        same "$(figure live Renamed count allocs.json)" 1
        same "$(figure live Outside count allocs.json)" 0
    fi
}

# bats test_tags=cpython,agent,before:315,needs:download
@test "-f: each greenlet has a stack of its own" {
    use_package greenlet
    PYTHONPATH=$(echo "$CONDA"/lib/python3.*/site-packages | tr ' ' :) \
        attach record --verbs allocs,gc -f 'chosen_*' -- under.py switching
    ask
    stop_tracer
    same "$SAID" "3 3"
    jq '.parts[0]' out.json >allocs.json
    allocated allocs.json Inside 16384 3 Outside 32768
    holds out.json '[.parts[1].generations[].collections] | add == 3'
}

# bats test_tags=core,cpython,agent,gil
@test "gil -f: a wait counts by the waiter's stack, and a hold by the holder's" {
    attach gil -f 'chosen_*' -- under_gil.py turns
    ask
    stop_tracer
    holds out.json '[.threads[] | select(.name != "MainThread")] | length == 2 and
        all(.name == "in" and .waits >= 1 and .wait_ns > 1e8 and ([.histogram[].count] | add) == .waits)'
    # shellcheck disable=SC2016  # the variable is jq's
    holds out.json '.frames as $frames | ([.stacks[].blocking_ns] | add) > 1e8 and
        all(.stacks[]; any($frames[.frames[]]; .name == "chosen_call"))'
    holds out.json 'all(.threads[]; has("hold_ns") or has("holds") | not)'
    nothing_lost
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "Time held is unknown with -f"
}

has_waited() {
    [[ $(jq -s '[.[].threads[] | select(.name == "in").wait_ns] | add > 3e8' out.json) == true ]]
}

# bats test_tags=sanitized
@test "gil -f: waits and holds that never end are judged too" {
    for call in chosen_call plain_call; do
        rm -f out.json
        attach gil -f 'chosen_*' -i 200ms -- under_gil.py stuck
        tell $call
        eventually has_waited
        stop_tracer
        jq -s '{names: [.[].threads[] | select(.wait_ns > 5e7).name] | unique,
            waits: [.[].threads[] | select(.max_ns > 2e8).waits] | add,
            blocking_ns: [0, .[].stacks[].blocking_ns] | add}' out.json >sum.json
        holds sum.json '.names == ["in"] and .waits == 1'
        holds sum.json "(.blocking_ns > 2e8) == (\"$call\" == \"chosen_call\")"
    done
}

# bats test_tags=core,unprobed
@test "-f: a stock interpreter gets the agent for gc and gil, or the remedy is named" {
    "$EVALSNOOP" gc -f 'chosen_*' -o out.json -- "$STOCK" "$TARGETS/under.py" everything </dev/null >said
    holds out.json "[.generations[].collections] | add == $(awk '$1 == "done" { print $2 }' said)"
    start_target "$STOCK" "$TARGETS/under.py" everything
    await ready
    for verb in gc gil; do
        run -1 "$EVALSNOOP" $verb -f 'chosen_*' -p "$TARGET" -d 1
        contains "$output" "without the agent"
        contains "$output" "--inject"
    done
    run -2 "$EVALSNOOP" gil --no-probes -f 'chosen_*' -p "$TARGET"
    contains "$output" "-f does not go with --no-probes"
}
