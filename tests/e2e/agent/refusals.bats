# An interpreter that the agent cannot be sure of is refused with the cause, and runs unharmed.

# bats file_tags=unprobed
load ../../support/probes

# is_refused CAUSE COMMAND...: behind a shell, so that it is the agent that finds out.
is_refused() {
    run -1 "$EVALSNOOP" opcodes -o out.json -- sh -c '"$@" -c "print(6 * 7)"' _ "${@:2}"
    contains "$output" 42
    contains "$output" "$1"
    contains "$output" "hint:"
    [[ ! -e out.json ]]
}

# bats test_tags=needs:musl
@test "refused: a build without computed gotos, and one that keeps its place in no register" {
    is_refused "computed gotos" "$BUILD/cpython-musl/bin/python3-switch"
    is_refused "next instruction" "$BUILD/cpython-musl/bin/python3-unoptimised"
}

# bats test_tags=needs:download
@test "refused: a version that is not known" {
    use_conda python=3.8
    is_refused "3.8" "$CONDA/bin/python3"
}

# bats test_tags=needs:download
@test "refused: the JIT when it is on, and not when it is only built in" {
    for release in 3.13 3.14 3.15; do
        use_conda "python=$release"
        is_refused JIT env PYTHON_JIT=1 "$CONDA/bin/python3"
        PYTHON_JIT=1 "$EVALSNOOP" opcodes -o ignored.json -- "$CONDA/bin/python3" -I -c pass
        nothing_lost ignored.json
    done
}

# bats test_tags=needs:download
@test "refused: a JIT that the environment no longer shows is noticed when it first runs" {
    use_conda python=3.14
    start_target env PYTHON_JIT=1 PYTHONPATH="$TARGETS" "$CONDA/bin/python3" -c '
import os, work
del os.environ["PYTHON_JIT"]
work.serve(spin=True)'
    await ready
    run "$EVALSNOOP" opcodes --inject -p "$TARGET" -d 300ms
    contains "$output" JIT
    ask 5
    run -1 "$EVALSNOOP" opcodes -p "$TARGET" -d 10ms
    contains "$output" JIT
}

# bats test_tags=needs:stock-311
@test "a hook that other code takes out of the allocator is reported, and the target is refused from then on" {
    PYTHON=$BUILD/stock-3.11/bin/python3 attach allocs -- unseen.py unhooked
    ask
    stop_tracer
    holds out.json '.lost != {}'
    run -1 "$EVALSNOOP" allocs -p "$TARGET" -d 10ms
    contains "$output" allocator
}
