# Finding the interpreter, for sampling and for probes, wherever and however it is installed.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

# bats file_tags=cpython
load ../../support/helpers
load ../../support/sampling

FOUND=$TARGETS/found.py
PROBED_HOME=$BUILD/$INTERPRETER
SHARED_HOME=$BUILD/$INTERPRETER-shared # built by clang; see mk/variants.mk
STOCK_CONFIG=/usr/lib/python3.11/config-3.11-x86_64-linux-gnu

was_sampled() {
    shows 'samples(.path == "<module>;work;marker;spin") > 150 and dropped < 5'
}

was_counted() {
    holds calls.json '[.functions[] | select(.name == "marker") | .calls] == [1000]'
}

# trace_it stock|probed [PID]: lets the ready target work under `profile`, and under `calls` too.
trace_it() {
    local counter
    if [[ $1 == probed ]]; then
        start_tracer calls -o calls.json -p "${2:-$TARGET}"
        counter=$TRACER
    fi
    start_sampler -p "${2:-$TARGET}"
    tell
    await "done"
    stop_tracer
    was_sampled
    if [[ $1 == probed ]]; then
        stop_tracer "$counter"
        was_counted
    fi
    tell
}

# attach_to stock|probed COMMAND...
attach_to() {
    echo "attaching to ${*:2}"
    start_target "${@:2}" "$FOUND"
    await ready
    trace_it "$1"
}

# launch_it stock|probed COMMAND...
launch_it() {
    echo "launching ${*:2}"
    sample -- "${@:2}" "$FOUND" now
    was_sampled
    if [[ $1 == probed ]]; then
        "$EVALSNOOP" calls -o calls.json -- "${@:2}" "$FOUND" now
        was_counted
    fi
}

# build_host ARGUMENT...: makes ./server, stripped.
build_host() {
    cc -s -o server "$TARGETS/host.c" "$@" -lm -lz -lexpat
}

# bats test_tags=micropython
@test "a probed interpreter is sampled like any other, also while it is being counted" {
    sample -- "$PYTHON" "$TARGETS/split.py" 0.8
    shows_split
    attach_to probed "$PYTHON"
}

# bats test_tags=micropython
@test "in a mount namespace, the mapped file is traced and not the one at its path outside" {
    cp "$STOCK" python
    attach_to probed env PYTHONHOME="$PROBED_HOME" unshare --mount \
        sh -c 'mount --bind "$0" python && exec ./python "$1"' "$PYTHON"
    shows ".processes[0].runtime == \"$(runtime_of "$PYTHON")\""
}

# bats test_tags=micropython
@test "in a chroot, the mapped file is traced and not the one at its path outside" {
    cp "$STOCK" python
    mkdir root
    attach_to probed env PYTHONHOME="$PROBED_HOME" unshare --mount sh -c 'mount --rbind / root &&
        mount --bind "$0" "root$PWD/python" && exec chroot root "$PWD/python" "$1"' "$PYTHON"
}

# bats test_tags=micropython
@test "from one PID namespace into a deeper one, only the target counts, under the tracer's PID" {
    start_target unshare --pid --fork --mount-proc --kill-child sh -c \
        '"$0" "$2" 600 & exec unshare --pid --fork "$0" "$1"' "$PYTHON" "$FOUND" "$TARGETS/split.py"
    await ready
    outer=$(pgrep -P "$TARGET")
    read -r _ _ pid _ < <(grep NSpid "/proc/$(pgrep -f -P "$outer" found.py)/status")
    inside=(--target "$outer" --pid --mount --wd="$PWD" "$EVALSNOOP")
    EVALSNOOP=nsenter start_tracer "${inside[@]}" calls -o calls.json -p "$pid"
    counter=$TRACER
    EVALSNOOP=nsenter start_tracer "${inside[@]}" profile -F 1999 -o out.json -p "$pid"
    tell
    await "done"
    for outside in "$TRACER" "$counter"; do
        kill -INT "$(pgrep -P "$outside")"
        finish "$outside"
    done
    was_sampled
    was_counted
    shows "[.processes[].pid] == [$pid] and all(.stacks[]; .tid == $pid)"
    holds calls.json "[.processes[].pid] == [$pid]"
}

# bats test_tags=micropython
@test "an executable that was deleted or replaced after the start is traced as usual" {
    for change in "rm python" "cp --remove-destination $STOCK python"; do
        cp --remove-destination "$PYTHON" python
        start_target env PYTHONHOME="$PROBED_HOME" ./python "$FOUND"
        await ready
        $change
        trace_it probed
    done
}

# bats test_tags=once,needs:shared
@test "a libpython that was deleted or replaced after the start is traced as usual" {
    build_host -DLOAD_LATE
    for change in "rm engine.so" "cp --remove-destination $STOCK_CONFIG/libpython3.11.so engine.so"; do
        cp --remove-destination "$SHARED_HOME/lib/libpython$VERSION.so" engine.so
        start_target env PYTHONHOME="$SHARED_HOME" ENGINE=./engine.so ./server "$FOUND"
        await ready
        $change
        trace_it probed
    done
}

# bats test_tags=micropython
@test "a stripped copy under another name is recognised, and the tracer runs none of it" {
    strip -o server "$PYTHON"
    launch_it probed env PYTHONHOME="$PROBED_HOME" ./server
    start_target env PYTHONHOME="$PROBED_HOME" ./server "$FOUND"
    await ready
    for verb in calls profile; do
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -f -y -o log -e trace=execve,execveat,mmap,ptrace \
            "$EVALSNOOP" $verb -d 10ms -o out.json -p "$TARGET"
        holds out.json ".processes[0].runtime == \"$(runtime_of "$PYTHON")\""
        same "$(grep -cE '^[0-9]+ +(execve|ptrace)|PROT_EXEC.*/server' log)" 1 # its own start
    done
}

@test "CPython linked into a stripped host, PIE or not, exporting its symbols or not" {
    for flags in "-pie -rdynamic" -pie "-no-pie -rdynamic" -no-pie; do
        # shellcheck disable=SC2086  # the flags are separate words
        build_host $flags "$STOCK_CONFIG/libpython3.11-pic.a"
        attach_to stock env PYTHONHOME=/usr ./server
        # shellcheck disable=SC2086
        build_host $flags "$PROBED_HOME/lib/libpython$VERSION.a"
        attach_to probed env PYTHONHOME="$PROBED_HOME" ./server
    done
}

# bats test_tags=once,needs:download
@test "a shared libpython of each stock version, renamed, stripped and loaded late" {
    build_host -DLOAD_LATE
    for release in 3.9 3.10 3.11 3.12 3.13 3.14 3.14t; do
        use_python "$release"
        strip -o engine.so "$CONDA/lib/libpython$release.so"
        launch_it stock env PYTHONHOME="$CONDA" ENGINE=./engine.so ./server
    done
}

# bats test_tags=once,needs:shared
@test "a shared, probed libpython from clang: in its own program, and in a host" {
    launch_it probed "$SHARED_HOME/bin/python3"
    attach_to probed "$SHARED_HOME/bin/python3"
    strip -o engine.so "$SHARED_HOME/lib/libpython$VERSION.so"
    build_host -DLOAD_LATE
    launch_it probed env PYTHONHOME="$SHARED_HOME" ENGINE=./engine.so ./server
    build_host -no-pie -L"$SHARED_HOME/lib" -Wl,-rpath,"$SHARED_HOME/lib" "-lpython$VERSION"
    attach_to probed env PYTHONHOME="$SHARED_HOME" ./server
}

# bats test_tags=micropython
@test "through a shell wrapper, a shim that searches, env, or a virtual environment" {
    make_venv
    printf '#!/bin/sh\n"%s" "$@"\nexit $?\n' "$PYTHON" >wrapper
    printf '#!/usr/bin/env bash\nexec "$(PATH=venv/bin command -v python)" "$@"\n' >shim
    chmod +x wrapper shim
    launch_it probed ./wrapper
    launch_it probed ./shim
    launch_it probed env PATH="$PWD/venv/bin" python
}

# bats test_tags=once
@test "a damaged interpreter file is refused or sampled, and never crashes the loader" {
    size=$(stat -L -c %s "$STOCK")
    for seed in 1 2 3 4 5 6; do
        cp --remove-destination "$STOCK" python
        # The section headers, which the kernel does not need, are at the end.
        "$STOCK" -c "import random, sys; random.seed($seed); sys.stdout.buffer.write(random.randbytes(300))" |
            dd of=python bs=1 seek=$((size - 320 * seed)) conv=notrunc status=none
        run timeout 60 "$EVALSNOOP" profile -F 1999 -o out.json -- ./python "$FOUND" now
        if ((status == 0)); then
            was_sampled
        else
            same "$status" 1
            contains "$output" "hint:"
        fi
    done
}
