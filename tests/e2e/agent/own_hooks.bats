# The agent listens where a program's own hooks do, and neither disturbs the other.

# bats file_tags=stock
load ../../support/trace

@test "agent: gc.callbacks stays the program's own, and emptying it hides no collection" {
    # With another verb, so that Debian's Python is not seen through its own probes alone.
    attach record --verbs gc,calls -- own_hooks.py callbacks
    ask
    stop_tracer
    tell
    finish "$TARGET"
    holds out.json '.parts[0].generations[] | select(.generation == 1).collections == 21'
}

@test "agent: exceptions are traced while the program sets and clears its own hooks" {
    "$EVALSNOOP" trace -f 't_*' --event exceptions -o out.jsonl -- "$PYTHON" "$TARGETS/own_hooks.py" debuggers
    lines_hold 'map(select(.event == "exception")) | length == 14'
}

@test "agent: an exception is traced in a frame that was running before the attach" {
    start_target "$PYTHON" "$TARGETS/own_hooks.py" t_running
    await ready
    start_tracer trace -f t_running --event exceptions -o out.jsonl -p "$TARGET"
    ask
    stop_tracer
    lines_hold "map(select(.event == \"exception\").line) == [$(line_of own_hooks.py '{}[0]')]"
}

@test "agent: a generator expression is one call" {
    attach calls -f '*<genexpr>' -- own_hooks.py endings
    ask
    stop_tracer
    holds out.json '[.functions[] | [.calls, .resumes, .open_at_end]] == [[100, 100, 0]]'
}

# bats test_tags=since:310
@test "agent: what gc.callbacks holds is finalised at the end" {
    launch record --verbs gc,calls -- own_hooks.py logging_callback
    grep -q "^stop {'generation': 2" gc.log
}

@test "agent: daemon threads that wait for the GIL at shutdown do no harm" {
    PYTHONMALLOC=debug "$PYTHON" "$TARGETS/own_hooks.py" daemons
    PYTHONMALLOC=debug launch record --verbs calls,gc -- own_hooks.py daemons
}

# bats test_tags=since:313,gil
@test "agent: allocs --live goes on under -X tracemalloc" {
    PYTHONTRACEMALLOC=1 launch allocs --live -- work.py <<<300
    same "$(rounds_in out.json)" 300
    nothing_lost
}
