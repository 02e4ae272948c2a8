# Counts stay exact with very many functions, and with many threads.

# bats file_tags=cpython,agent
load ../../support/serving

# each_was_called FUNCTIONS TIMES: as targets/multitude.py says, so many times over.
each_was_called() {
    holds out.json ".lost == {} and ([.functions[] | select(.name | startswith(\"f\")) |
        select(.calls == $2 * (1 + (.name[1:] | tonumber) % 3) and .open_at_end == 0)] | length) == $1"
}

@test "calls: 200,000 functions are counted exactly, with no option" {
    attach calls -f 'f[0-9]*' -- multitude.py 200000 0
    tell
    await "done"
    stop_tracer_when_blocked
    each_was_called 200000 1
}

@test "calls: 60,000 functions that are named and sent while the loader is stopped are all kept" {
    attach calls -f 'f[0-9]*' -- multitude.py 60000 0
    kill -STOP "$TRACER"
    tell
    await "done"
    kill -KILL "$TARGET"
    finish "$TARGET" || true
    kill -CONT "$TRACER"
    finish "$TRACER"
    each_was_called 60000 1
}

# bats test_tags=no-agent
@test "serve: 5,000 functions are counted exactly, with no option" {
    start_target "$PYTHON" "$TARGETS/multitude.py" 5001 0
    await ready
    start_server -p "$TARGET" -f 'f[0-9]*'
    tell
    await "done"
    eventually reaches function_calls_total 10002
    same "$(metric 'lost_total.*source="exact"')" 0
}

@test "calls: a batch that is sent in several messages is counted exactly" {
    launch calls -f 'f[0-9]*' -- multitude.py 9000 0 </dev/null
    each_was_called 9000 1
}

@test "calls: 200 threads are counted exactly, and a call in another thread is no recursion" {
    launch calls -f 'f[0-9]*' -f nest -f run -- multitude.py 300 200 </dev/null
    function_holds nest '.calls == 200 * 6 and .primitive_calls == 200 * 4'
    each_was_called 300 200
}

# bats test_tags=since:310
@test "opcodes, allocs: 200 threads are counted exactly" {
    "$EVALSNOOP" opcodes -o opcodes.json -- "$EVALSNOOP" allocs -o allocs.json -- \
        "$PYTHON" "$TARGETS/multitude.py" 300 200 </dev/null
    same "$(figure opcodes "$ROUND_OPCODE" count opcodes.json)" $((200 * 600))
    if has_agent && ! is_since 13; then
        holds allocs.json '([.sizes[].count] | add) >= 200 * 600 and .lost == {}'
    else
        same "$(figure types Token count allocs.json)" $((200 * 600))
    fi
}
