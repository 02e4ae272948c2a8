# Following threads and children.

# bats file_tags=cpython,agent
load ../../support/probes

# bats test_tags=core,sanitized,stock,arm64
@test "forks before and after the attach have exact counts by PID, for every verb" {
    for verb in "${VERBS[@]}"; do
        attach "$verb" --per-process -- family.py forks
        tell
        await "done"
        stop_tracer
        read -r before after <<<"$SAID"
        same "$(rounds_in out.json "$TARGET") $(rounds_in out.json "$before") $(rounds_in out.json "$after")" \
            "500 1000 2000"
        holds out.json "[.processes[].pid] | sort == ([$TARGET, $before, $after] | sort)"
        nothing_lost
    done
}

# bats test_tags=core
@test "all three multiprocessing start methods" {
    for method in fork spawn forkserver; do
        attach calls --per-process -- family.py pool $method
        tell
        await "done"
        finish "$TRACER"
        read -r a b c <<<"$SAID"
        same "$(rounds_in out.json "$a") $(rounds_in out.json "$b") $(rounds_in out.json "$c")" \
            "1000 2000 3000"
        same "$(rounds_in out.json)" 6000
        nothing_lost
    done
}

@test "gunicorn's workers are counted as they are recycled" {
    use_gunicorn
    start_tracer calls --per-process -o out.json -- "$PYTHON" -m gunicorn --workers 2 \
        --max-requests 10 --bind "unix:$PWD/socket" --error-logfile log web:application
    eventually grep -qs "Listening at" log
    for _ in {1..50}; do
        curl -sf --max-time "$PATIENCE" --unix-socket socket http://localhost/
    done
    kill -TERM "$(pgrep -P "$TRACER")"
    finish "$TRACER"
    same "$(calls_of application)" 50
    same "$(rounds_in out.json)" 500
    holds out.json '[.functions[] | select(.name == "application").calls] | length >= 5 and max <= 10'
}

# bats test_tags=core,no-agent
@test "Python execs a shell that execs another build" {
    cp -R "$(dirname "$PYTHON")" bin
    ln -s "$(dirname "$PYTHON")/../lib" lib
    strip "$(realpath bin/python3)"
    launch calls --per-process -- family.py execs "$PWD/bin/python3"
    # shellcheck disable=SC2016
    holds out.json '(.processes | map({key: "\(.id)", value: .command}) | from_entries) as $command |
        [.functions[] | select(.name == "unit") | [.calls, ($command["\(.process)"] | test(" -c "))]] |
        sort == [[100, false], [200, true]]'
    holds out.json '[.processes[].pid] | length == 2 and .[0] == .[1]'
    nothing_lost
}

# bats test_tags=needs:cpython-311,needs:cpython-313,no-agent
@test "an exec into another version has that version's opcodes" {
    other=3.11
    [[ $VERSION != 3.11 ]] || other=3.13
    launch opcodes --per-process -- family.py execs "$BUILD/cpython-$other/bin/python3"
    # shellcheck disable=SC2016
    holds out.json '(.processes | map({"\(.id)": .runtime[8:12]}) | add) as $version |
        def of($name): [.opcodes[] | select(.name == $name) | {($version["\(.process)"]): .count}] | add;
        of("MATCH_MAPPING") == {"'"$VERSION"'": 100, "'$other'": 200} and
        (of("PRECALL") | keys) == ["3.11"] and (of("RETURN_CONST") | keys) == ["3.13"]'
    nothing_lost
}

# bats test_tags=no-agent
@test "an exec into a stock interpreter is counted, or without the agent reported as untraced" {
    launch calls -- family.py execs "$STOCK"
    same "$(rounds_in out.json)" 300
    nothing_lost

    printf '#!/bin/sh\nLD_PRELOAD= exec %s "$@"\n' "$STOCK" >bare
    chmod +x bare
    run -0 launch calls -- family.py execs "$PWD/bare"
    contains "$output" "stock CPython"
    same "$(rounds_in out.json)" 100
    holds out.json '.lost == {untraced_process: 1}'
}

@test "tracing goes on after an exec that fails" {
    launch calls -- family.py failed_exec
    same "$(rounds_in out.json)" 300
    nothing_lost
}

# bats test_tags=core,no-agent
@test "children of an attached process count from their first bytecode, with no environment" {
    "$EVALSNOOP" calls -o alone.json -- "$PYTHON" -c pass
    attach calls -- family.py subprocesses
    tell
    finish "$TRACER"
    same "$(rounds_in out.json)" 3210
    same "$(calls_of _setup)" "$(calls_of _setup alone.json)"
    holds alone.json 'any(.functions[]; .name == "_setup")'
    holds out.json '.processes | length == 3'
    nothing_lost
}

# bats test_tags=no-agent
@test "an interpreter that ends before it has started, as python -V does, is not said to be late" {
    # The dynamic linker blocks on the pipe, so the child is found and can never be armed.
    mkfifo library
    start_target "$PYTHON" -c 'import subprocess, sys
print("ready", flush=True), input()
child = subprocess.Popen([sys.executable, "-V"], env={"LD_PRELOAD": "./library"})
print("started", child.pid, flush=True), input()
child.kill(), child.wait()'
    await ready
    start_tracer calls -i 10ms --format json -o parts.json -p "$TARGET"
    tell
    await started
    eventually grep -qs "\"pid\":$SAID," parts.json
    tell
    finish "$TRACER"
    "$EVALSNOOP" report parts.json -o out.json
    nothing_lost

    # A launched one may also end before it is found at all.
    for _ in {1..5}; do
        run "$EVALSNOOP" calls -- "$PYTHON" -V
        contains "$output" "Python $VERSION"
        [[ $output != *late_attach* && $output != *"could be attached"* ]]
    done
}

# bats test_tags=no-agent
@test "a host that handles SIGURG is sent none, and a start that was missed is reported" {
    cc -shared -fPIC -o urgent.so "$TARGETS/urgent.c"
    start_target "$PYTHON" -c 'import subprocess, sys
print("ready", flush=True), input()
child = subprocess.run([sys.executable, "-c", "pass"], env={"LD_PRELOAD": "./urgent.so"})
print("done", child.returncode, flush=True), input()'
    await ready
    start_tracer calls -o out.json -p "$TARGET"
    kill -STOP "$TRACER"
    ask
    same "$SAID" 0
    kill -CONT "$TRACER"
    stop_tracer
    holds out.json '.lost == {late_attach: 1}'
}

@test "--no-children leaves forked and exec'd children out" {
    echo | launch calls --no-children -- family.py subprocesses
    same "$(rounds_in out.json)" 3000
    holds out.json '(.processes | length) == 1 and .lost == {}'
}

@test "tracers that launch each other all count from the first bytecode" {
    for _ in {1..5}; do
        "$EVALSNOOP" calls -o outer.json -- "$EVALSNOOP" allocs -o middle.json -- \
            "$EVALSNOOP" calls -o inner.json -- "$PYTHON" -S -c pass
        nothing_lost outer.json
        nothing_lost middle.json
        same "$(jq '[.functions[].calls] | add' outer.json)" "$(jq '[.functions[].calls] | add' inner.json)"
    done
}

@test "an interpreter does not wait for a tracer that has finished" {
    # shellcheck disable=SC2016  # for the launched shell
    start_target "$EVALSNOOP" calls -d 100ms -o out.json -- \
        sh -c 'read -r _; strace -e trace=futex -o naps "$0" -S -c pass' "$PYTHON"
    eventually grep -qx evalsnoop-done "/proc/$TARGET/comm"
    tell
    finish "$TARGET" || true
    grep -q 'exited with 0' naps
    run -1 grep FUTEX_WAIT_PRIVATE naps
}

# bats test_tags=core
@test "a child that outlives the command is followed to its end" {
    launch calls -- family.py orphan
    same "$(rounds_in out.json)" 700
}

# bats test_tags=micropython,core
@test "a shell wrapper, env and a virtual environment are traced from the first bytecode" {
    make_venv
    printf '#!/bin/sh\nenv "%s" "$@"\n' "$PWD/venv/bin/python" >wrapper
    chmod +x wrapper
    export PYTHONHASHSEED=0
    "$EVALSNOOP" opcodes -o direct.json -- "$PWD/venv/bin/python" -c pass
    "$EVALSNOOP" opcodes -o wrapped.json -- ./wrapper -c pass
    holds wrapped.json ".opcodes == $(jq -c .opcodes direct.json) and .lost == {}"
}

# bats test_tags=micropython,stock,arm64
@test "all threads count while the main one sleeps, and a bystander is left alone" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    bystander=$TARGET bystander_in=$TARGET_IN bystander_out=$TARGET_OUT
    for verb in "${VERBS[@]}"; do
        attach "$verb" -- family.py threads
        TARGET_IN=$bystander_in tell 7777
        TARGET_OUT=$bystander_out await "done"
        same "$(armed "$bystander")" "semaphores=2 hooks=off"
        tell
        await "done"
        stop_tracer
        same "$(rounds_in out.json)" 300000
        holds out.json "[.processes[].pid] == [$TARGET] and .lost == {}"
    done
}

# bats test_tags=micropython,needs:plain
@test "os._exit, an uncaught exception and Ctrl-C lose nothing, and the status is passed on" {
    for ending in os_exit exception interrupt; do
        run ! "$PLAIN_PYTHON" "$TARGETS/family.py" ends $ending
        run "-$status" launch calls -- family.py ends $ending
        same "$(rounds_in out.json)" 1234
        nothing_lost
    done
}

# bats test_tags=micropython
@test "what was reported of an idle target is not counted again when it is killed" {
    attach calls -i 50ms -- work.py
    tell 5000
    await "done"
    has_reported_all() { [[ -e out.json && $(rounds_in out.json) == 5000 ]]; }
    eventually has_reported_all
    kill -KILL "$TARGET"
    finish "$TRACER"
    same "$(rounds_in out.json)" 5000
    same "$(jq -c .lost out.json | sort -u)" "{}"
    attach calls -- work.py
    kill -STOP "$TRACER" # so that it has read nothing
    tell 700
    await "done"
    kill -KILL "$TARGET"
    finish "$TARGET" || true
    kill -CONT "$TRACER"
    finish "$TRACER"
    same "$(rounds_in out.json)" 700
    nothing_lost
}

# bats test_tags=micropython
@test "10,000 short threads" {
    launch calls -- family.py short_threads
    same "$(rounds_in out.json)" 30000
    nothing_lost
}

# bats test_tags=since:313
@test "1,000 short processes" {
    launch allocs --per-process -- family.py short_processes
    holds out.json '[.types[] | select(.name == "Widget")] |
        length == 1000 and all(.count == 3) and (map(.pid) | unique | length) == 1000'
    nothing_lost
}

@test "workers that come and go between reports are counted once" {
    for verb in "${VERBS[@]}"; do
        launch "$verb" -i 10ms -- family.py churn
        same "$(rounds_in out.json)" 600000
        same "$(jq -c .lost out.json | sort -u)" "{}"
    done
}

@test "a reused PID is a new process" {
    unshare --pid --fork --mount-proc \
        "$EVALSNOOP" calls --per-process -o out.json -- "$PYTHON" "$TARGETS/family.py" reused_pid
    holds out.json '[.functions[] | select(.name == "unit")] |
        map(.pid) == [500, 500] and (map(.calls) | sort) == [10, 20] and .[0].process != .[1].process'
}

# bats test_tags=stock,since:310
@test "subinterpreters are counted exactly, with their own GILs where there are such" {
    for verb in "${VERBS[@]}"; do
        launch "$verb" -- semantics.py subinterpreters
        same "$(rounds_in out.json)" 1800000
        nothing_lost
    done
}

# bats test_tags=stock,since:310
@test "the target's own settrace, monitoring, cProfile and tracemalloc work beside each verb" {
    tools=(settrace cprofile tracemalloc)
    ! is_since 12 || tools+=(monitoring)
    for tool in "${tools[@]}"; do
        for verb in "${VERBS[@]}"; do
            launch "$verb" -- semantics.py "own_$tool"
            same "$(rounds_in out.json)" 1000
        done
        function_holds unit '.open_at_start + .open_at_end == 0'
    done
}
