# allocs --stacks and --live.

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

has_types() {
    ! has_agent || is_since 13
}

says_why_no_objects() {
    holds out.json ".live == [] and (.note | contains(\"$1\"))"
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "$1"
    [[ $output != *"still alive"* ]]
}

# bats test_tags=cpython,core,stock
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

# bats test_tags=once,sanitized,core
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

# bats test_tags=cpython,sanitized,core,stock,gil
@test "allocs --live: a planted leak comes top, exactly by type and closely by stack" {
    attach allocs --live --sample-every 8K -- memory.py leak
    run -1 "$EVALSNOOP" allocs --live -p "$TARGET"
    contains "$output" "only one can"
    tell
    await "done"
    stop_tracer_when_blocked
    within_a_tenth "$(at leak live_bytes)" $((10000 * (2001 + 56)))
    same "$(at medium live_bytes)" 0
    run -0 "$EVALSNOOP" report out.json -n 1
    contains "${output%Where memory was allocated*}" "__init__"
    nothing_lost
    if ! has_types; then
        says_why_no_objects "before 3.13 has no hook"
        return
    fi
    same "$(figure live Session count) $(figure live Renamed count)" "9999 1"
    same "$(figure live bytearray count)" 10000
    same "$(figure types Session count)" 30000
    # From 3.15 a bytearray keeps its data in a bytes object.
    local leaked='"Session", "bytearray"'
    ! is_since 15 || leaked+=', "bytes"'
    holds out.json ".live[0].name | IN($leaked)"
    holds out.json "all(.live[]; .count < 50 or (.name | IN($leaked)))"
}

# bats test_tags=cpython,core,stock,gil,since:313
@test "allocs --live: numbers and strings that die in specialised code are not left live" {
    attach allocs --live -- memory.py arithmetic
    tell
    await "done"
    stop_tracer_when_blocked
    holds out.json '[.live[] | select(.name | IN("float", "int", "str")).count] |
        length == 3 and all(. >= 1000 and . < 1010)'
}

# bats test_tags=cpython,core,agent
@test "allocs --stacks: stacks 100, 2,000 and 20,000 deep keep their leaf, and cuts are counted" {
    launch allocs --stacks -- semantics.py deep_allocations
    # shellcheck disable=SC2016
    holds out.json '.frames as $frames | [.stacks[] | select(.bytes >= 1e8) | .names = [$frames[.frames[]].name] |
        select(.names[-1] == "hoard") | {(.names[0]): (.bytes / 1e8 | floor)}] | add ==
        {"<module>": 1, "[cut]": 2}'
    holds out.json '.lost | keys == ["stack_cut"]'
}

# bats test_tags=cpython,core,stock,gil
@test "allocs --live: a launched program's leak is seen before the interpreter cleans up" {
    printf '\n\n' | launch allocs --live --sample-every 8K -- memory.py leak
    ! has_types || same "$(figure live Session count)" 9999
    within_a_tenth "$(at leak live_bytes)" $((10000 * (2001 + 56)))
}

# bats test_tags=cpython,needs:download,core,stock-311,gil
@test "allocs --live: sees the buffers of numpy" {
    use_conda "python=$VERSION" numpy
    LD_LIBRARY_PATH=$CONDA/lib PYTHONPATH=$CONDA/lib/python$VERSION/site-packages \
        launch allocs --live -- memory.py arrays
    within_a_tenth "$(at array live_bytes)" 40000000
    holds out.json '[.stacks[].live_bytes] | max == 40000000'
}

# bats test_tags=cpython,core,agent,gil,since:313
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

# bats test_tags=cpython,core,agent,gil,since:313
@test "allocs --live: an object that its finaliser revives is live, at its own size" {
    observe_live revival.py
    same "$(figure types Phoenix count) $(figure live Phoenix count)" "300 100"
    same "$((3 * $(figure live Phoenix bytes)))" "$(figure types Phoenix bytes)"
}

# ASan's own allocator does not fit within such limits.
# bats test_tags=cpython,core,agent,gil,since:313,no-asan
@test "allocs --live: under a limit on address space it takes little, and is exact" {
    for case in few absurd; do
        observe_live tight.py 16 $case
        same "$(figure live Kept count)" 1000
        nothing_lost
    done
}

# bats test_tags=cpython,core,agent,gil,since:313,no-asan
@test "allocs --live: under a limit it leaves room for what does not go through the allocator" {
    observe_live tight.py 256 then_a_mapping
    holds out.json '.lost | keys == ["target_memory"]'
    same "$(figure types Kept count)" 2097152
}

# bats test_tags=cpython,core,agent,gil,since:313,no-asan
@test "allocs --live: when there is no room for both, the program gets it and the loss is counted" {
    for case in many then_a_large_one; do
        observe_live tight.py 64 $case
        holds out.json '.lost | keys == ["target_memory"]'
        holds out.json '[.types[] | select(.name == "Kept").count] | . == [1048576] or . == [524288]'
    done
}

# as_the_target_says: it has written how many objects of some types it has kept.
as_the_target_says() {
    holds out.json "(.live | map({(.name): .count}) | add) as \$live |
        $(<kept.json) | to_entries | all((\$live[.key] // 0) - .value | . >= 0 and . <= $1)" || {
        jq -c '.live[] | [.name, .count]' out.json | cat kept.json - >&2
        return 1
    }
    nothing_lost
}

# bats test_tags=cpython,stock,gil,since:313
@test "allocs --live: long chains that the trashcan frees are not left live" {
    observe_live lives.py chains
    as_the_target_says 2
}

# bats test_tags=once,needs:download
@test "allocs --live: nor on a stock release whose trashcan tells no tracer" {
    use_conda python=3.14.0
    "$CONDA/bin/python3" -m venv --without-pip venv
    "$EVALSNOOP" prepare venv/bin/python3
    PYTHON=$PWD/venv/bin/python3 observe_live lives.py chains
    as_the_target_says 2
}

# bats test_tags=cpython,stock,gil,since:313
@test "allocs --live: objects that are resized, revived or given another class are counted once" {
    observe_live lives.py changes
    as_the_target_says 2
}

# build_extension: makes the module `outsider`, which needs no headers of Python's.
build_extension() {
    "${CC:-cc}" -shared -fPIC -o outsider.so "$TARGETS/outsider.c"
}

# bats test_tags=stock,gil,since:313
@test "allocs --live: another reference tracer comes and goes, and both see everything" {
    build_extension
    observe_live lives.py other_tracer
    as_the_target_says 2
}

# bats test_tags=stock-314
@test "allocs --live: a reference tracer that comes unnoticed ends the counting, and that is said" {
    build_extension
    observe_live lives.py unseen_tracer
    holds out.json '.lost | keys == ["agent_unhooked"]'
}

# bats test_tags=once,needs:download
@test "allocs --live: a stock release that hides deaths gives stacks, and says why no objects" {
    use_conda python=3.13.1
    printf '\n\n' | PYTHON=$CONDA/bin/python3 launch allocs --live --sample-every 8K -- memory.py leak
    says_why_no_objects "before 3.13.3 has no hook"
    same "$(figure types Session count)" 35000
    within_a_tenth "$(at leak live_bytes)" $((10000 * (2001 + 56)))
}

# bats test_tags=cpython,agent
@test "allocs --stacks: threads that make and free types at once keep their counts and lines" {
    launch allocs --stacks -- memory.py threads
    same "$(at parallel count)" $((4 * 50))
    nothing_lost
    ! has_types || holds out.json '[.types[] | select(.name | startswith("Made"))] |
        length == 4 * 50 and all(.count == 100 + (.name[4:] | tonumber))'
}

# bats test_tags=agent,gil
@test "allocs --live: buffers that an extension declares without the GIL keep their line" {
    build_extension
    observe_live memory.py buffers
    same "$(at buffer bytes) $(at buffer live_bytes)" "10000000 4000000"
    nothing_lost
}
