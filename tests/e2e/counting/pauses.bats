# gc and gil through our own probes.

# bats file_tags=cpython,core,agent
load ../../support/probes

# The name of the innermost frame of the stack with the most of a figure.
culprit() {
    jq -r ".frames[(.stacks | max_by(.$1)).frames[-1]].name" out.json
}

# bats test_tags=stock
@test "gc: collections and objects equal gc.get_stats(), and the longest pause has its stack" {
    take_priority
    attach gc -- pauses.py collections
    tell
    await "done"
    stop_tracer
    holds out.json "[.generations | sort_by(.generation)[] | {collections, collected}] == $SAID"
    holds out.json '.generations | all(.total_ns >= .max_ns and .max_ns > 0 and
        ([.histogram[].count] | add) == .collections)'
    same "$(culprit max_ns)" full_collection
    if has_gil; then # with none, CPython collects far less often
        holds out.json '.generations | max_by(.collections).collections > 100'
        same "$(culprit collections)" make_cycles
    fi
    nothing_lost
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "Pauses of generation 2"
    contains "${output#*longest pauses}" "full_collection ("
}

# bats test_tags=sanitized,stock,gil
@test "gil: a planted hog comes top, with threads named and numbered as the kernel has them" {
    take_priority
    attach gil -- pauses.py contention
    tell
    await "done"
    stop_tracer
    read -r hog polite <<<"$SAID"
    same "$(culprit blocking_ns)" hog
    holds out.json ".threads | max_by(.hold_ns) | .name == \"hog\" and .tid == $hog and .pid == $TARGET
        and .hold_ns > 0.95e9"
    holds out.json ".threads[] | select(.tid == $polite) | .name == \"polite\" and .waits > 5 and
        .wait_ns > 0.3e9 and ([.histogram[].count] | add) == .waits"
    holds out.json "any(.threads[]; .name == \"MainThread\" and .tid == $TARGET)"
    # Only one thread holds it at a time.
    holds out.json '([.threads[].hold_ns] | add) <= .duration_ns'
    nothing_lost
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "Length of waits"
    contains "${output#*while other threads waited}" "hog ("
}

# bats test_tags=gil
@test "gil: a thread that never lets go has its hold counted, and nobody waits" {
    take_priority
    start_target "$PYTHON" -c $'print("ready", flush=True)\nwhile True: pass'
    await ready
    "$EVALSNOOP" gil -p "$TARGET" -d 1s -o out.json
    holds out.json '.stacks == [] and (.threads | length == 1 and .[0].waits == 0 and .[0].hold_ns > 0.5e9)'
}

# bats test_tags=gil
@test "gil follows children" {
    launch gil -- family.py orphan
    holds out.json '[.threads[].pid] | unique | length == 2'
}

@test "gc follows children" {
    "$EVALSNOOP" gc --per-process -o out.json -- "$PYTHON" -c 'import gc, os
gc.disable(); child = os.fork(); [gc.collect(1) for _ in range(30 if child else 50)]; os._exit(0)'
    holds out.json '[.generations[] | select(.generation == 1).collections] | sort == [30, 50]'
}

# bats test_tags=gil
@test "gil: short holds are all counted, and their sampled stacks share out the time as it was held" {
    take_priority
    attach gil -- short_holds.py
    tell
    await "done"
    stop_tracer
    holds out.json '[.threads[] | select(.name != "MainThread").holds] | length == 4 and all(. > 20000)'
    # shellcheck disable=SC2016  # for jq
    holds out.json '.frames as $frames |
        def blocking($name): [.stacks[] | select($frames[.frames[-1]].name == $name).blocking_ns] | add;
        blocking("heavy") > 1.5 * blocking("light") and blocking("light") > 0 and
        blocking("heavy") + blocking("light") <= ([.threads[].hold_ns] | add)'
    nothing_lost
}

# Waits until the culprit is in its read(), and each other thread has gone to sleep in futex().
await_stuck() {
    local task
    await stuck
    for task in "/proc/$TARGET"/task/*; do
        eventually grep -qE '^(0|202) ' "$task/syscall"
    done
}

# stuck_for_long: out.json has one wait of the victim, which lasted all but the start of the run,
# and the culprit's stack for all of it.
stuck_for_long() {
    # shellcheck disable=SC2016  # for jq
    holds out.json '.duration_ns as $whole | .frames as $frames |
        (.threads[] | select(.name == "victim")) as $victim |
        (.threads[] | select(.name == "culprit").hold_ns) as $held |
        [.stacks[] | select(.thread == "culprit" and $frames[.frames[-1]].line == '"$(
        line_of stuck.py 'HOLDING.read(0, word')"').blocking_ns] | add |
        [., $held, $victim.max_ns, $victim.wait_ns] | min > 1e9 and max <= $whole and
        max - min < 0.1 * max and ([$victim.histogram[].count] | add) == $victim.waits'
    nothing_lost
}

# Waits until the interval reports in parts.json add up to over a second of the victim's waiting.
await_long_wait() {
    eventually jq -es '[.[].threads[] | select(.name == "victim").wait_ns] | add > 1.1e9' parts.json
}

# bats test_tags=gil
@test "gil: a wait behind a call into C counts while it is open, and once when it ends" {
    take_priority
    for ending in stop_tracer "tell" "kill -KILL"; do
        start_target "$PYTHON" "$TARGETS/stuck.py" behind_c
        await ready
        rm -f parts.json
        start_tracer gil -p "$TARGET" -i 100ms -o parts.json
        tell
        await_stuck
        await_long_wait
        case $ending in
        tell) ask ;;
        kill*) kill -KILL "$TARGET" ;;
        esac
        if [[ $ending == kill* ]]; then finish "$TRACER"; else stop_tracer; fi
        "$EVALSNOOP" report parts.json -o out.json
        stuck_for_long
    done
}

# bats test_tags=gil
@test "gil: a process that is stuck before the attach shows who waits for whom" {
    take_priority
    for ending in stop_tracer tell; do
        start_target "$PYTHON" "$TARGETS/stuck.py" behind_c
        await ready
        tell
        await_stuck
        rm -f parts.json
        start_tracer gil -p "$TARGET" -i 100ms -o parts.json
        await_long_wait
        [[ $ending == stop_tracer ]] || ask
        stop_tracer
        "$EVALSNOOP" report parts.json -o out.json
        stuck_for_long
    done
}

# bats test_tags=gil
@test "gil: a wait is counted if the process is killed before the tracer has looked" {
    attach gil -- stuck.py behind_c
    kill -STOP "$TRACER"
    tell
    await_stuck
    kill -KILL "$TARGET"
    finish "$TARGET" || true
    kill -CONT "$TRACER"
    finish "$TRACER"
    holds out.json '.threads[] | select(.name == "victim") | .waits > 0 and .wait_ns > 0'
    holds out.json '.threads[] | select(.name == "victim") | .waits >= .holds'
}

# bats test_tags=once
@test "gil: under --duty, one long wait does not become many short ones" {
    take_priority
    start_target "$PYTHON" "$TARGETS/stuck.py" behind_c
    await ready
    tell
    await_stuck
    "$EVALSNOOP" gil -p "$TARGET" -d 1500ms --duty 100ms/300ms -o out.json
    holds out.json '.threads[] | select(.name == "victim") | .waits == 0 and .wait_ns > 0.7e9'
}
