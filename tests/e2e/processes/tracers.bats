# Attaching, detaching, and sharing a process.

# bats file_tags=cpython,core,agent
load ../../support/probes

# bats test_tags=micropython,stock
@test "each verb attaches to a busy process, is exact, and leaves it as it was" {
    start_target "$PYTHON" "$TARGETS/work.py" spin
    await ready
    for verb in "${VERBS[@]}"; do
        start_tracer "$verb" -p "$TARGET" -o out.json
        tell 200000
        await "done"
        same "$(armed "$TARGET")" "semaphores=2 hooks=on"
        stop_tracer
        same "$(rounds_in out.json)" 200000
        nothing_lost
        tell 1
        await "done"
        same "$(armed "$TARGET")" "semaphores=0 hooks=off"
    done
}

# bats test_tags=micropython
@test "an idle process can miss a detach and an attach" {
    attach calls -- work.py
    tell 300
    await "done"
    stop_tracer
    start_tracer calls -p "$TARGET" -o unused.json
    kill -KILL "$TRACER"
    start_tracer calls -p "$TARGET" -o second.json
    tell 40
    await "done"
    stop_tracer
    same "$(rounds_in out.json) $(rounds_in second.json)" "300 40"
}

# bats test_tags=micropython
@test "intervals add up to the exact total" {
    for verb in "${VERBS[@]}"; do
        attach "$verb" -i 10ms -- work.py spin
        for _ in {1..5}; do
            tell 400000
            await "done"
        done
        stop_tracer
        same "$(rounds_in out.json)" 2000000
        jq -s . out.json >all.json
        holds all.json 'length > 3 and all(.lost == {})'
    done
    holds all.json '([.[].functions[].histogram[].count] | add) == ([.[].functions[].calls] | add)'
}

# bats test_tags=stock,arm64
@test "two tracers: one is killed, the other is exact, and full speed returns in the child too" {
    attach calls -f unit -- family.py with_child
    survivor=$TRACER
    start_tracer calls -p "$TARGET" -o killed.json
    tell
    await forked
    child=$SAID
    tell 10000
    await "done"
    same "$(armed "$child")" "semaphores=3 hooks=on"
    kill -KILL "$TRACER"
    finish "$TRACER" || true
    tell 20000
    await "done"
    stop_tracer "$survivor"
    holds out.json '[.functions[] | [.name, .calls]] == [["unit", 60000]] and .lost == {}'
    tell 1
    await "done"
    same "$(armed "$TARGET")" "semaphores=0 hooks=off"
    same "$(armed "$child")" "semaphores=0 hooks=off"
}

# bats test_tags=micropython
@test "a busy loop notices by itself that its only tracer was killed" {
    for case in {opcodes,allocs,calls}':while True: (lambda: [])()' {opcodes,lines}':while a < 2: pass'; do
        [[ $case != lines* ]] || ! has_agent || continue
        start_target env PYTHONUNBUFFERED=1 "$PYTHON" -c $'a = 1; print("ready")\n'"${case#*:}"
        await ready
        start_tracer "${case%%:*}" -p "$TARGET"
        eventually is_armed '*hooks=on'
        kill -KILL "$TRACER"
        eventually is_armed "semaphores=0 hooks=off"
        kill -KILL "$TARGET"
    done
}

@test "four tracers share a process, a fifth is refused, and a dead one's place is free" {
    attach opcodes -- work.py
    tracers=("$TRACER")
    tell 1000
    await "done"
    for verb in opcodes allocs calls; do
        start_tracer "$verb" -p "$TARGET" -o "$verb.json"
        tracers+=("$TRACER")
    done
    run -1 "$EVALSNOOP" calls -p "$TARGET" -d 1
    contains "$output" "already has 4 tracers"
    contains "$output" "${tracers[2]}"
    # The limit is for each process, not for each binary.
    "$EVALSNOOP" calls -o other.json -- "$PYTHON" "$TARGETS/family.py" orphan
    same "$(rounds_in other.json)" 700
    tell 2000
    await "done"
    for pid in "${tracers[@]:1}"; do
        stop_tracer "$pid"
    done
    for verb in "${VERBS[@]}"; do
        same "$(rounds_in "$verb.json")" 2000
    done
    for verb in opcodes allocs calls; do
        start_tracer "$verb" -p "$TARGET"
    done
    kill -KILL "$TRACER"
    finish "$TRACER" || true
    "$EVALSNOOP" calls -p "$TARGET" -d 10ms
    stop_tracer "${tracers[0]}"
    same "$(rounds_in out.json)" 3000
}

@test "the target runs on, and stays exact, while its tracer is stopped" {
    attach calls -- family.py with_child
    kill -STOP "$TRACER"
    tell
    await forked
    tell 500000
    await "done"
    kill -CONT "$TRACER"
    stop_tracer
    same "$(rounds_in out.json)" 1000000
}

@test "a bystander that starts under Valgrind is not tripped by the probes" {
    attach calls -- work.py
    valgrind -q --tool=none "$PYTHON" -S -c pass
}

@test "what is flushed while the tracer is ending counts once" {
    start_target "$PYTHON" "$TARGETS/wakers.py"
    await ready
    for _ in {1..6}; do
        start_tracer calls -f unit -p "$TARGET" -o out.json
        ask "$TRACER"
        finish "$TRACER"
        nothing_lost
        same "$(rounds_in out.json)" 1000
    done
}
