# Code and threads go by the names that their users know.

# bats file_tags=cpython
load ../../support/probes
load ../../support/sampling

use_gevent() {
    use_package gevent
    # shellcheck disable=SC2153  # probes.bash sets it
    export PYTHONPATH=$CONDA/lib/python$VERSION/site-packages
}

# bats test_tags=stock,since:311
@test "calls: the generated methods of each class are rows of their own, and -f selects them" {
    launch calls -- names.py generated
    holds out.json '[.functions[] | select(.file | startswith("<generated")) | select(.calls > 6 and
        (.name | test("Order|Invoice|Point"))) | [.name, .file, .calls]] | sort == [
        ["Invoice.__init__", "<generated in __main__>", 500],
        ["Invoice.__repr__", "<generated in __main__>", 500],
        ["Order.__init__", "<generated in __main__>", 300],
        ["Point.__new__", "<generated in namedtuple_Point>", 7]]'
    # Code that functions of several names share takes none of them.
    same "$(calls_of 'wrap.<locals>.wrapper')" 2
    launch calls -f 'Order.*init*' -- names.py generated
    holds out.json '[.functions[] | [.name, .calls]] == [["Order.__init__", 300]]'
}

# bats test_tags=agent,since:311
@test "lines: each generated method has lines of its own, and -f selects it" {
    launch lines -f 'Order.*init*' -f Invoice.__init__ -f Point.__new__ -- names.py generated
    holds out.json '.lines | map(select(.count > 0) | [.file, .count]) | unique == [
        ["<Invoice.__init__, generated in __main__>", 500],
        ["<Order.__init__, generated in __main__>", 300],
        ["<Point.__new__, generated in namedtuple_Point>", 7]]'
}

# bats test_tags=once,needs:download
@test "profile: generated methods have the same names, from 3.11 on" {
    for version in debian 3.12 3.13 3.14t 3.15; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/names.py" generated_slowly
        # shellcheck disable=SC2016  # for jq
        shows '[("Order", "Invoice") as $class | samples(any(.frames[];
            .name == $class + ".__repr__" and .file == "<generated in __main__>"))] | min > 100'
    done
}

# bats test_tags=needs:download,agent,before:315,gil
@test "calls: under gevent, time switched out is in the total, and is no running or self time" {
    take_priority
    use_gevent
    for pattern in 'names.py:*' '*'; do
        launch calls -f "$pattern" -- names.py green
        function_holds fetch '.calls == 5 and .total_ns >= 0.49e9 and .running_ns < 0.1 * .total_ns'
        function_holds handle '.running_ns >= 0.05e9 and .total_ns - .running_ns >= 0.45e9 and
            .self_ns < 0.1 * .total_ns'
        # shellcheck disable=SC2016  # for jq
        holds out.json '.duration_ns as $whole | [.functions[].self_ns] | add <= $whole'
    done
}

# bats test_tags=needs:download
@test "profile: under gevent, the main thread is not named after a greenlet" {
    use_gevent
    sample -- "$PYTHON" "$TARGETS/names.py" green
    shows 'samples(within("spin")) > 100 and all(.stacks[]; .thread == "MainThread")'
}

# bats test_tags=agent,gil
@test "gil and trace: a thread that C starts has the kernel's name" {
    cc -shared -fPIC -o thread.so "$TARGETS/named_thread.c"
    launch gil -- names.py from_c "$PWD/thread.so"
    holds out.json '[.threads[].name] | sort == ["MainThread", "c-worker"]'
    launch trace -f '*called_back' -- names.py from_c "$PWD/thread.so"
    holds out.json '[.calls[].thread] == ["c-worker"]'
}

# bats test_tags=once,needs:download
@test "a thread keeps its name while it runs in a subinterpreter" {
    for version in probed 3.13 3.14; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/names.py" subinterpreter
        shows '[rows[] | select(.path == "<module>" and .samples > 20 and .frames[0].line == 3).thread] |
            unique == ["visitor"]'
    done
    launch gil -- names.py subinterpreter
    holds out.json '.threads | max_by(.hold_ns).name == "visitor"'
}
