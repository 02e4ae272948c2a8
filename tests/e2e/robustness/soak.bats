# A short form of `make soak`, and what a long run must not do to a target's memory.

load ../../support/probes

# bats test_tags=cpython-313,stock-314
@test "a third of 21 overlapping tracers are killed; the target is unharmed, and serve exact" {
    run -0 /usr/bin/python3 "$ROOT/tests/support/soak" "$EVALSNOOP" "$PYTHON" --cycles 21 --seed 1 3>&-
    contains "$output" "21 cycles, 7 ended by SIGKILL"
}

# visit SIGNAL: a tracer of all that takes memory in the target sees it work, and gets the signal.
visit() {
    # shellcheck disable=SC2046  # it may be no word
    start_tracer record --verbs "$(every_verb)" --sites --pairs --stacks $(with_gil --live) --slowest 2 \
        -o out.json -p "$TARGET"
    ask 100
    kill "-$1" "$TRACER"
    wait "$TRACER" || true
    eventually eval 'ask 1 && is_armed "semaphores=0 hooks=off"'
    ask weigh
}

# bats test_tags=cpython,agent
@test "a tracer that has gone, even by SIGKILL, leaves no page behind that the first one did not" {
    # With these settings, all that is mapped besides malloc()'s one heap is fixed, or the runtime's.
    ! has_gil || export PYTHONMALLOC=malloc
    MALLOC_ARENA_MAX=1 start_target "$PYTHON" "$TARGETS/weighed.py"
    await ready
    visit INT
    local used mapped
    read -r used mapped <<<"$SAID"
    visit KILL
    visit INT
    same "${SAID#* }" "$mapped"
    ((${SAID% *} - used < 32768)) # the interpreter's caches settle slowly
}
