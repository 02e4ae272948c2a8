# `gil` on a stock interpreter with no agent, timed from the kernel.

# bats file_tags=agent,gil,needs:plain
# shellcheck disable=SC2030,SC2031  # each test sets its own variables
load ../../support/serving

# watch PYTHON [OPTION...]: starts targets/gil_waits.py, and attaches to it.
watch() {
    # shellcheck disable=SC2153  # it is no misspelling
    start_target "$1" "$TARGETS/gil_waits.py"
    await ready
    start_tracer gil "${@:2}" -p "$TARGET" -o out.json
}

# has_planted TRUTH: out.json has the long waits that the victim timed itself, and blames the hog's
# line for them. The victim's figure also takes in its waits for a CPU, which it says too.
has_planted() {
    # shellcheck disable=SC2016  # for jq
    holds out.json "$1"' as $truth | .frames as $frames |
        def near: . > 0.95 * $truth.ns - $truth.delay and . < 1.05 * $truth.ns + $truth.delay;
        (.threads[] | select(.tid == $truth.victim)) as $victim |
        [.stacks[] | select(.tid == $truth.hog and .thread == "hog" and
            $frames[.frames[-1]].line == '"$(line_of gil_waits.py HOLDING.usleep)"')] as $holds |
        $victim.name == "victim" and ($victim.wait_ns | near) and
        ([$victim.histogram[] | select(.min_ns > 30e6).count] | add) == $truth.waits and
        ([$victim.histogram[].count] | add) == $victim.waits and
        ($holds | map(.blocking_ns) | add | near) and
        ($holds | map(.holds) | add | . >= $truth.waits and . < 2 * $truth.waits)'
    nothing_lost
}

by_agent() {
    has_planted "$1"
    holds out.json '(.processes | all(.agent and (has("unprobed") | not))) and (has("note") | not) and
        any(.threads[]; .name == "hog" and .hold_ns > 0.3e9)'
}

# bats test_tags=stock
@test "gil, stock: waits equal those that the target timed, with the holder's line, and nothing is loaded" {
    take_priority
    watch "$PLAIN_PYTHON"
    ask planted
    run -1 grep -E 'evalsnoop\.agent|agent\.so|preload\.so|memfd:|uprobes' "/proc/$TARGET/maps"
    stop_tracer
    has_planted "$SAID"
}

@test "gil, stock: other locks are not taken for the GIL, and a bystander's waits are left out" {
    watch "$PLAIN_PYTHON"
    ask other_locks
    "$PLAIN_PYTHON" "$TARGETS/gil_waits.py" planted
    stop_tracer
    holds out.json '.threads == [] and .stacks == [] and .lost == {}'
}

# bats test_tags=arm64
@test "gil, stock: a forked child is timed" {
    take_priority
    watch "$PLAIN_PYTHON"
    tell forked
    await child
    read -r child truth <<<"$SAID"
    await "done"
    stop_tracer
    has_planted "$truth"
    holds out.json "(.processes | length) == 2 and all(.threads[]; .pid == $child)"
}

# bats test_tags=once,sanitized
@test "gil, stock: the total wait is within 5% of the probed build's, on the very same run" {
    take_priority
    for job in spinners writers; do
        "$EVALSNOOP" gil -o probed.json -- "$EVALSNOOP" gil --no-probes -o out.json -- \
            "$PYTHON" "$TARGETS/gil_waits.py" $job
        for figure in wait_ns waits; do
            truth=$(jq "[.threads[].$figure] | add" probed.json)
            bound=$([[ $figure == waits ]] && echo 0.15 || echo 0.05)
            holds out.json "([.threads[].$figure] | add) / $truth - 1 | fabs < $bound"
        done
        nothing_lost
    done
}

# bats test_tags=once,sanitized
@test "gil, stock: time held is unknown and not zero, also beside a probed interpreter" {
    start_target "$PYTHON" -c 'import subprocess, sys
for python in input("ready\n") and sys.argv[2:]:
    subprocess.run([python, sys.argv[1], "spinners"])
input("done\n")' "$TARGETS/gil_waits.py" "$PLAIN_PYTHON" "$PYTHON"
    await ready
    start_tracer gil -p "$TARGET" -o out.json
    ask
    stop_tracer
    # shellcheck disable=SC2016  # for jq
    holds out.json '[.processes[] | select(.unprobed).pid] as $plain | ($plain | length) == 1 and
        ([.threads[] | select(.name | startswith("spinner"))] | length == 6 and
            all(.waits > 0 and has("hold_ns") == (.pid != $plain[0]) and has("holds") == has("hold_ns")))
        and (.note | contains("unknown for the processes without probes"))'
    run -0 "$EVALSNOOP" report out.json
    same "$(grep -cE '^ +- .* spinner [0-9]$' <<<"$output")" 3
    contains "$output" "Time held is unknown"
    same "$("$EVALSNOOP" report out.json --format csv | grep -c 'spinner.*,,,')" 3
}

start_stuck() {
    start_target "$PLAIN_PYTHON" "$TARGETS/stuck.py" behind_c
    await ready
}

# Lets it go on until the culprit is in its read(), and each other thread is asleep in futex().
get_stuck() {
    local task
    tell
    await stuck
    for task in "/proc/$TARGET"/task/*; do
        eventually grep -qE '^(0|202) ' "$task/syscall"
    done
}

await_long_wait() {
    eventually jq -es '[.[].threads[] | select(.name == "victim").wait_ns] | add > 0.5e9' parts.json
}

# The intervals add up to one long wait of the victim, and the culprit's stack for as long.
stuck_for_long() {
    "$EVALSNOOP" report parts.json -o out.json
    # shellcheck disable=SC2016  # for jq
    holds out.json '.duration_ns as $whole | .frames as $frames |
        (.threads[] | select(.name == "victim")) as $victim |
        [.stacks[] | select(.thread == "culprit" and $frames[.frames[-1]].line == '"$(
        line_of stuck.py 'HOLDING.read(0, word')"').blocking_ns] | add |
        [., $victim.max_ns, $victim.wait_ns] | min > 0.4e9 and max <= $whole and
        max - min < 0.2 * max and ([$victim.histogram[] | select(.min_ns > 0.3e9).count] | add) == 1'
    nothing_lost
}

@test "gil, stock: a wait counts while it is open, and once when it ends" {
    take_priority
    for ending in stop_tracer tell kill; do
        start_stuck
        rm -f parts.json
        start_tracer gil -p "$TARGET" -i 100ms -o parts.json
        get_stuck
        await_long_wait
        case $ending in
        tell) ask ;;
        kill) kill -KILL "$TARGET" ;;
        esac
        if [[ $ending == kill ]]; then finish "$TRACER"; else stop_tracer; fi
        stuck_for_long
    done
}

@test "gil, stock: a wait from before the attach is found, even if it never times out" {
    take_priority
    start_target "$PLAIN_PYTHON" "$TARGETS/gil_waits.py"
    await ready
    tell jammed
    await stuck
    eventually grep -qs '^202 ' "/proc/$TARGET"/task/*/syscall
    "$EVALSNOOP" gil -p "$TARGET" -d 300ms -o out.json
    # shellcheck disable=SC2016  # for jq
    holds out.json '.duration_ns as $whole | .lost == {} and
        (.threads | length == 1 and (.[0] | .name == "victim" and .waits == 1)) and
        ([.threads[0].wait_ns, .stacks[0].blocking_ns] | min > 0.28e9 and max <= $whole) and
        .stacks[0].thread == "MainThread" and .frames[.stacks[0].frames[-1]].name == "jammed"'
}

# bats test_tags=once
@test "gil, stock: a wait is counted if the process is killed before the tracer has looked" {
    start_stuck
    start_tracer gil -p "$TARGET" -o out.json
    kill -STOP "$TRACER"
    get_stuck
    kill -KILL "$TARGET"
    finish "$TARGET" || true
    kill -CONT "$TRACER"
    finish "$TRACER"
    holds out.json '([.threads[].wait_ns] | add) > 0 and any(.frames[]; .name == "[killed]")'
}

# bats test_tags=once
@test "gil, stock: under --duty, one long wait does not become many short ones" {
    take_priority
    start_stuck
    get_stuck
    "$EVALSNOOP" gil -p "$TARGET" -d 1500ms --duty 100ms/300ms -o out.json
    holds out.json '.threads[] | select(.name == "victim") | .waits == 0 and .wait_ns > 0.7e9 and
        (has("hold_ns") | not)'
}

# bats test_tags=since:313
@test "gil, stock: a subinterpreter's own GIL is timed" {
    take_priority
    watch "$PLAIN_PYTHON"
    ask subinterpreter
    stop_tracer
    # Two threads spin for 0.3 s, and take turns of at least 5 ms.
    holds out.json '.threads | length == 2 and all(.waits > 5 and .p50_ns > 4.5e6) and
        (map(.wait_ns) | add) < 0.4e9'
}

# bats test_tags=once
@test "gil, stock: threads in another PID namespace have the tracer's ids" {
    take_priority
    start_target unshare --pid --fork --mount-proc "$PLAIN_PYTHON" "$TARGETS/stuck.py" behind_c
    await ready
    TARGET=$(pgrep -P "$TARGET")
    start_tracer gil -p "$TARGET" -i 100ms -o parts.json
    get_stuck
    await_long_wait
    stop_tracer
    stuck_for_long
    [[ -d /proc/$TARGET/task/$(jq '.threads[] | select(.name == "victim").tid' out.json) ]]
}

# bats test_tags=once,needs:musl
@test "gil, stock: musl's condition variables are recognised" {
    take_priority
    watch "$BUILD/cpython-musl/bin/python3"
    ask spinners
    stop_tracer
    # While three threads spin for 0.4 s, at most two are waiting, and turns last at least 5 ms.
    holds out.json '[.threads[] | select(.name | startswith("spinner"))] | length == 3 and
        all(.waits > 5 and .p50_ns > 4.5e6) and (map(.wait_ns) | add | . > 0.3e9 and . < 1e9) and
        (map(.waits) | add) < 110'
    holds out.json '.frames[(.stacks | max_by(.blocking_ns)).frames[-1]].name == "spin"'
}

# bats test_tags=once,needs:download
@test "gil, free-threaded: there is none, unless it is turned on at the start or by an extension" {
    take_priority
    use_conda python-freethreading=3.14
    local FREE=$CONDA/bin/python3
    run -0 "$EVALSNOOP" gil -- "$FREE" "$TARGETS/gil_waits.py" spinners
    contains "$output" "There is no GIL to wait for"
    [[ $output != *"waits for the GIL"* ]]

    # Behind `env` it gets the agent, which has no probes for the GIL there.
    truth=$("$EVALSNOOP" gil -o out.json -- env PYTHON_GIL=1 "$FREE" "$TARGETS/gil_waits.py" planted)
    has_planted "$truth"
    truth=$(PYTHON_GIL=1 "$EVALSNOOP" gil -o out.json -- "$FREE" "$TARGETS/gil_waits.py" planted)
    has_planted "$truth"

    cc -shared -fPIC -I "$CONDA/include/python3.14t" -o needs_gil.so -xc - <<'EOF'
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "needs_gil"};
PyMODINIT_FUNC PyInit_needs_gil(void) { return PyModuleDef_Init(&module); }
EOF
    watch "$FREE" -i 100ms
    eventually jq -es 'any(.processes[0].no_gil)' out.json
    ask turn_on
    ask planted
    stop_tracer
    mv out.json parts.json
    "$EVALSNOOP" report parts.json -o out.json
    has_planted "$SAID"
    holds out.json '.processes[0] | has("no_gil") | not'
}

# bats test_tags=since:315
@test "gil, stock: the agent is preferred, whether launched, prepared or injected, and nothing counts twice" {
    take_priority
    truth=$("$EVALSNOOP" gil -o out.json -- "$PLAIN_PYTHON" "$TARGETS/gil_waits.py" planted)
    by_agent "$truth"

    watch "$PYTHON"
    ask planted
    stop_tracer
    by_agent "$SAID"

    # This one is timed from the kernel until it runs bytecode, and is handed over then.
    start_target "$PLAIN_PYTHON" "$TARGETS/gil_waits.py"
    await ready
    "$EVALSNOOP" gil --inject -p "$TARGET" -o out.json 2>messages 3>&- &
    TRACER=$! STARTED+=("$!")
    eventually eval 'ask other_locks && grep -q "evalsnoop: tracing" messages'
    ask planted
    stop_tracer
    by_agent "$SAID"
}

# bats test_tags=once
@test "gil, stock: serve and record time an unprepared process, and load nothing into it" {
    start_target "$PLAIN_PYTHON" "$TARGETS/gil_waits.py"
    await ready
    start_tracer record --verbs gil,profile -p "$TARGET" -o both.json
    local recorder=$TRACER
    start_server -p "$TARGET"
    ask planted
    stop_tracer "$recorder"
    jq '.parts[] | select(.verb == "gil")' both.json >out.json
    has_planted "$SAID"
    # shellcheck disable=SC2016  # for eval
    eventually eval 'scrape && awk "BEGIN { exit !($(metric gil_wait_seconds_sum) > 0.2) }"'
    run -1 grep '^evalsnoop_gil_held' metrics
    run -1 grep -E 'evalsnoop\.agent|agent\.so|memfd:' "/proc/$TARGET/maps"
}
