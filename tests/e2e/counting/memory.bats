# allocs --stacks and --live.

# bats file_tags=cpython,core
load ../../support/probes

# at MARK KEY: the sum of KEY over the stacks that pass through the line with that mark.
at() {
    local line
    line=$(line_of memory.py "# line: $1")
    jq "[.frames | to_entries[] | select(.value.line == $line and (.value.file | endswith(\"memory.py\"))).key]
        as \$marked | [.stacks[] | select(any(.frames[]; IN(\$marked[]))).$2] | add // 0" out.json
}

within_a_tenth() {
    ((10 * $1 > 9 * $2 && 10 * $1 < 11 * $2)) || same "$1" "about $2"
}

@test "allocs --stacks: bytes and requests by line are within 10%, and large buffers are exact" {
    launch allocs --stacks --sample-every 32K -- memory.py volumes
    header=$("$PYTHON" -c 'import sys; print(sys.getsizeof(b""))')
    within_a_tenth "$(at small bytes)" $((1000000 * (100 + header)))
    within_a_tenth "$(at small count)" 1000000
    within_a_tenth "$(at medium bytes)" $((10000 * (30000 + header)))
    same "$(at large bytes)" $((20 * (5000000 + header)))
    same "$(at large count)" 20
    nothing_lost
}

# bats test_tags=once,sanitized
@test "allocs --stacks: a table by line, folded stacks, and a heap profile" {
    launch allocs --live -- memory.py volumes
    holds out.json '.settings["sample-every"] == 524288'
    run -0 "$EVALSNOOP" report out.json
    [[ ${output#*Where memory was allocated} =~ MiB\ +[0-9.]+%\ +~[0-9,]+\ +[0-9]+\ +medium\ \(.*volumes: ]]
    "$EVALSNOOP" report out.json --format folded --weight bytes | grep -q ';volumes (.*;large (.*) 100000660$'
    "$EVALSNOOP" report out.json -o heap.pb.gz
    run -0 go tool pprof -sample_index alloc_space -unit B -top heap.pb.gz
    [[ $output =~ 100000660B[^$'\n']*large ]]
    run -2 "$EVALSNOOP" allocs --format folded -- "$PYTHON" -c pass
    contains "$output" "add --stacks"
}

# bats test_tags=sanitized
@test "allocs --live: a planted leak comes top, exactly by type and closely by stack" {
    attach allocs --live --sample-every 8K -- memory.py leak
    run -1 "$EVALSNOOP" allocs --live -p "$TARGET"
    contains "$output" "only one can"
    tell
    await "done"
    stop_tracer_when_blocked
    same "$(figure live Session count) $(figure live Renamed count)" "9999 1"
    same "$(figure live bytearray count)" 10000
    same "$(figure types Session count)" 30000
    holds out.json '.live[0].name == "Session" or .live[0].name == "bytearray"'
    holds out.json 'all(.live[]; .count < 50 or (.name | IN("Session", "bytearray")))'
    within_a_tenth "$(at leak live_bytes)" $((10000 * (2001 + 56)))
    same "$(at medium live_bytes)" 0
    run -0 "$EVALSNOOP" report out.json -n 1
    contains "${output%Where memory was allocated*}" "Session.__init__"
    nothing_lost
}

@test "allocs --live: numbers and strings that die in specialised code are not left live" {
    attach allocs --live -- memory.py arithmetic
    tell
    await "done"
    stop_tracer_when_blocked
    holds out.json '[.live[] | select(.name | IN("float", "int", "str")).count] |
        length == 3 and all(. >= 1000 and . < 1010)'
}

@test "allocs --stacks: stacks 100, 2,000 and 20,000 deep keep their leaf, and cuts are counted" {
    launch allocs --stacks -- semantics.py deep_allocations
    # shellcheck disable=SC2016
    holds out.json '.frames as $frames | [.stacks[] | select(.bytes >= 1e8) | .names = [$frames[.frames[]].name] |
        select(.names[-1] == "hoard") | {(.names[0]): (.bytes / 1e8 | floor)}] | add ==
        {"<module>": 1, "[cut]": 2}'
    holds out.json '.lost | keys == ["stack_cut"]'
}

@test "allocs --live: a launched program's leak is seen before the interpreter cleans up" {
    printf '\n\n' | launch allocs --live -- memory.py leak
    same "$(figure live Session count)" 9999
}

# bats test_tags=needs:download
@test "allocs --live: sees the buffers of numpy" {
    use_conda "python=$VERSION" numpy
    LD_LIBRARY_PATH=$CONDA/lib PYTHONPATH=$CONDA/lib/python$VERSION/site-packages \
        launch allocs --live -- memory.py arrays
    within_a_tenth "$(at array live_bytes)" 40000000
    holds out.json '[.stacks[].live_bytes] | max == 40000000'
}

@test "allocs --live: works beside the target's own tracemalloc" {
    launch allocs --live -- semantics.py own_tracemalloc
    same "$(figure types Widget count) $(figure live Widget count)" "1000 0"
}

# observe_live SCRIPT ARGUMENT...: follows what a target allocates between "ready" and "done".
observe_live() {
    attach allocs --live -- "$@"
    tell
    await "done"
    stop_tracer_when_blocked
}

@test "allocs --live: an object that its finaliser revives is live, at its own size" {
    observe_live revival.py
    same "$(figure types Phoenix count) $(figure live Phoenix count)" "300 100"
    same "$((3 * $(figure live Phoenix bytes)))" "$(figure types Phoenix bytes)"
}

@test "allocs --live: under a limit on address space it takes little, and is exact" {
    for case in few absurd; do
        observe_live tight.py 16 $case
        same "$(figure live Kept count)" 1000
        nothing_lost
    done
}

@test "allocs --live: under a limit it leaves room for what does not go through the allocator" {
    observe_live tight.py 256 then_a_mapping
    holds out.json '.lost | keys == ["target_memory"]'
    same "$(figure types Kept count)" 2097152
}

@test "allocs --live: when there is no room for both, the program gets it and the loss is counted" {
    for case in many then_a_large_one; do
        observe_live tight.py 64 $case
        holds out.json '.lost | keys == ["target_memory"]'
        holds out.json '[.types[] | select(.name == "Kept").count] | . == [1048576] or . == [524288]'
    done
}
