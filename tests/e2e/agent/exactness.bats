# What the agent must work out for itself, where a probed build has a hook.

# bats file_tags=stock
load ../../support/probes

@test "agent: a call that C code's handling of an exception ends is timed to that moment" {
    launch calls -f 'unseen.py:*__getattr__' -- unseen.py swallowed
    holds out.json '.functions | length == 1 and (.[0] | .calls == 5 and .min_ns < 10e6)'
}

@test "agent: a very long traceback is freed without overflowing the stack" {
    ulimit -s 1024
    launch calls -- unseen.py reraised
    same "$(calls_of unit)" 7
}

@test "agent: a generator that five threads take turns at is one call" {
    launch calls -- unseen.py across_threads
    function_holds passed_round '[.calls, .resumes, .open_at_start, .open_at_end] == [50, 200, 0, 0]'
}

@test "agent: a generator's call ends when it is closed, though it is not freed" {
    start_target "$EVALSNOOP" calls -f held -o out.json -- "$PYTHON" "$TARGETS/unseen.py" closed_and_kept
    await "done"
    kill -KILL "$(pgrep -P "$TARGET")"
    finish "$TARGET" || true
    function_holds held '.calls == 1 and .open_at_end == 0 and .max_ns < 0.3e9'
}

@test "agent: so does one that is closed through another, through a wrapper or through its frame" {
    launch calls -- unseen.py closed_indirectly
    function_holds held '[.calls, .open_at_end] == [40, 0]'
    function_holds awaited '[.calls, .open_at_end] == [20, 0]'
    function_holds streamed '[.calls, .open_at_end] == [20, 0]'
}

@test "agent: a function that changes the instrumentation and raises into C is counted each time" {
    launch calls -- unseen.py instrumented_and_repeated
    holds out.json '[.functions[] | select(.name | endswith("failing")).calls] == [100]'
}

@test "agent: a call that the limit on recursion refuses is no call" {
    began=$(launch calls -- unseen.py overflowing)
    same "$(calls_of endless)" "$began"
}

# bats test_tags=needs:download,before:315
@test "agent: the calls of greenlets that are killed all end" {
    use_package greenlet
    PYTHONPATH=$CONDA/lib/python$VERSION/site-packages launch calls -- unseen.py killed_greenlets
    for name in doomed waiting; do
        function_holds $name '[.calls, .open_at_start, .open_at_end] == [30, 0, 0]'
    done
}

@test "agent: an instruction that really runs twice in a row counts twice" {
    for rounds in 100 200; do
        attach opcodes --base -- unseen.py same_place $rounds
        ask
        stop_tracer_when_blocked
        jq '[.opcodes[] | select(.name | test("^RETURN_(VALUE|CONST)$")).count] | add' out.json >returns$rounds
    done
    same $(($(<returns200) - $(<returns100))) $((100 * 101))
}

# bats test_tags=gil,no-asan
@test "agent: the interpreter's own statistics of its allocator are whole under allocs" {
    run -0 "$EVALSNOOP" allocs -o out.json -- "$PYTHON" -c 'import sys; sys._debugmallocstats()'
    contains "$output" "arenas allocated total"
    nothing_lost
}

@test "agent: tracemalloc may be running first, and stop and start as it likes" {
    attach allocs -- unseen.py tracemalloc_first
    ask
    stop_tracer
    holds out.json '[.sizes[] | select(.max_bytes == 131072).count] == [400] and .lost == {}'
    if is_since 13; then
        same "$(figure types Widget count)" 400
    else
        holds out.json '(.types // []) == []'
    fi
}

@test "agent: while it counts, no page is writable and executable, and the interpreter's are as they were" {
    protections() { awk -v file="$(readlink "/proc/$1/exe")" '$6 == file { print $2 }' "/proc/$1/maps" | uniq; }
    start_target "$PLAIN_PYTHON" "$TARGETS/work.py"
    await ready
    usual=$(protections "$TARGET")
    attach record --verbs opcodes,allocs,calls -- work.py
    ask 1000
    same "$(protections "$TARGET")" "$usual"
    run -1 grep ' .wx' "/proc/$TARGET/maps"
}

# on_both VERB ARGUMENT...: traces unseen.py on the probed 3.13, and on its twin through the agent.
on_both() {
    "$PLAIN_PYTHON" -m venv --without-pip agent
    "$PYTHON" -m venv --without-pip probed
    "$EVALSNOOP" prepare agent/bin/python3
    for provider in probed agent; do
        PYTHONHASHSEED=0 PYTHON=$provider/bin/python3 attach "$1" -- unseen.py "${@:2}"
        ask
        stop_tracer_when_blocked
        nothing_lost
        mv out.json $provider.json
    done
    rm -r agent probed
}

# bats test_tags=once,needs:plain
@test "agent: stock and probed 3.13 count the same opcodes, pairs, calls and objects" {
    on_both opcodes mixed
    holds agent.json '(.opcodes | length) > 100 and ([.opcodes[].count] | add) > 3e6'
    for filter in '.opcodes | map([.name, .count])' '.pairs | map([.first, .second, .count])'; do
        diff <(jq -c "$filter | sort[]" probed.json) <(jq -c "$filter | sort[]" agent.json)
    done
    on_both calls mixed
    filter='.functions | map([.name, .line, .calls, .primitive_calls, .resumes]) | sort[]'
    diff <(jq -c "$filter" probed.json) <(jq -c "$filter" agent.json)
    on_both allocs mixed
    filter='.types | map([.name, .count, .bytes]) | sort[]'
    diff <(jq -c "$filter" probed.json) <(jq -c "$filter" agent.json)
}

# bats test_tags=once,needs:download
@test "agent: its table of layouts is what the interpreters' headers give" {
    use_conda python=3.13
    "$ROOT/scripts/derive-layouts.sh" probe | diff - "$ROOT/probes/cpython/common/layouts.inc"
}
