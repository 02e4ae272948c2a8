# One file under many names: overlay mounts of one image, copy-up, bind mounts, links and btrfs.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

load ../../support/serving

CONTAINER=("$TARGETS/container.sh" "$BUILD/$INTERPRETER")
INSIDE=box/root/bin/python3

# start_container: runs work.py in one, as $TARGET.
start_container() {
    start_target "${CONTAINER[@]}" $INSIDE "$TARGETS/work.py"
    await ready
}

copy_up() {
    chmod 751 "/proc/$TARGET/root$PWD/$INSIDE"
}

# uprobes_of PID: how many a tracer has attached.
uprobes_of() {
    cat "/proc/$1"/fdinfo/* | grep -c '^link_type:.perf'
}

@test "containers: 200 of one image that start at once are exact, with one attachment" {
    mkfifo gate
    start_target "$EVALSNOOP" calls --per-process -f unit -o out.json -- sh -c '
        for _ in $(seq 200); do (echo 1000; cat gate) | "$@" & done; wait' _ \
        "${CONTAINER[@]}" $INSIDE -S "$TARGETS/work.py"
    exec {gate}<>gate
    for _ in {1..200}; do await "done"; done
    same "$(uprobes_of "$TARGET")" 2
    exec {gate}>&-
    finish "$TARGET"
    holds out.json '[.functions[].calls] | length == 200 and all(. == 1000)'
    holds out.json '.lost == {} and (.processes | length) == 200'
}

# bats test_tags=cpython
@test "containers: every counting verb is exact over three of them" {
    for verb in "${VERBS[@]}" lines trace; do
        "$EVALSNOOP" "$verb" -o "$verb.json" -- sh -c 'for _ in 1 2 3; do echo 1000 | "$@" & done; wait' _ \
            "${CONTAINER[@]}" $INSIDE -S "$TARGETS/work.py" >/dev/null
        nothing_lost "$verb.json"
    done
    for verb in "${VERBS[@]}"; do
        same "$(rounds_in "$verb.json")" 3000
    done
    holds lines.json "[.lines[] | select(.line == $(line_of work.py 'return ~number') and
        (.file | endswith(\"/work.py\"))).count] == [3000]"
    same "$(jq '[.calls[] | select(.name == "unit")] | length' trace.json)" 3000
}

@test "containers: a stock interpreter's collections count once, before and after a copy-up" {
    # The three share one input. Each reads one byte of the "go\n" that `tell` writes.
    program='import gc, os, signal; gc.disable(); os.write(1, b"ready\n"), os.read(0, 1)
[gc.collect(1) for _ in range(7)], os.write(1, b"done\n"), signal.pause()'
    start_target bash -c 'for _ in 1 2 3; do "$@" <&0 & done; wait' _ \
        "$TARGETS/container.sh" /usr $INSIDE -S -c "$program"
    for _ in 1 2 3; do await ready; done
    TARGET=$(pgrep -P "$TARGET" | head -n 1) copy_up
    start_tracer gc -o out.json -p "$TARGET"
    tell go
    for _ in 1 2 3; do await "done"; done
    stop_tracer
    holds out.json '[.generations[] | [.generation, .collections]] == [[1, 21]] and .lost == {}'
}

# bats test_tags=needs:micropython
@test "containers: an interpreter that is overwritten in place is let go of, and attached to afresh" {
    cp "$BUILD/micropython/bin/micropython" one
    PYTHONHOME=$BUILD/$INTERPRETER start_target "$EVALSNOOP" calls -f beat -o out.json -- sh -c \
        './one -c "$2"; cp "$1" one; echo copied; read -r _; ./one -c "$2"; ./one -c "$2"' _ \
        "$PYTHON" $'def beat(): pass\nfor _ in range(100): beat()'
    await copied
    is_detached() { [[ $(uprobes_of "$TARGET") == 0 ]]; }
    eventually is_detached
    tell
    finish "$TARGET"
    holds out.json '([.functions[].calls] | add) == 300 and .lost == {}'
}

@test "containers: a copy-up or a touch between two runs changes nothing" {
    cp -a "$BUILD/$INTERPRETER/bin" .
    ln -s "$BUILD/$INTERPRETER/lib" lib
    for change in "chmod 751" "chown 1" touch; do
        "$EVALSNOOP" calls -f unit -o out.json -- "${CONTAINER[@]}" sh -ec '
            echo 1000 | "$@"; $0 "$1"; echo 200 | "$@"' "$change" $INSIDE "$TARGETS/work.py"
        same "$(calls_of unit)" 1200
        nothing_lost
    done
    "$EVALSNOOP" calls -f unit -o out.json -- sh -ec 'echo 1000 | "$@"; touch "$1"; echo 200 | "$@"' _ \
        bin/python3 "$TARGETS/work.py"
    same "$(calls_of unit)" 1200
}

@test "containers: a process that was running before its file was copied up is exact" {
    start_container
    copy_up
    start_tracer calls -o out.json -p "$TARGET"
    tell 1000
    await "done"
    stop_tracer
    same "$(calls_of unit)" 1000
    nothing_lost
}

@test "containers: if the file that it runs is out of reach, the process is refused" {
    ln -s "$BUILD/$INTERPRETER" image
    start_target "$TARGETS/container.sh" "$PWD/image" $INSIDE "$TARGETS/work.py"
    await ready
    copy_up
    rm image
    run -1 "$EVALSNOOP" calls -p "$TARGET" -d 10ms
    contains "$output" "probes would never fire"
    contains "$output" "restart the process"
}

@test "containers: restarts under serve add only their own counts" {
    mkfifo restart
    exec {restart}<>restart
    start_server -f unit -- sh -c 'while read -r _; do echo 1000 | "$@"; done <restart' _ \
        "${CONTAINER[@]}" $INSIDE "$TARGETS/work.py" >/dev/null
    for total in 1000 2000 3000 4000; do
        echo >&"$restart"
        eventually reaches 'function_calls_total.*"unit"' $total
    done
    same "$(metric 'lost_total.*"exact"')" 0
}

@test "containers: hard links and bind mounts are one file" {
    cp -a "$BUILD/$INTERPRETER/bin" .
    ln -s "$BUILD/$INTERPRETER/lib" lib
    ln "$(realpath bin/python3)" bin/linked
    touch bin/bound
    "$EVALSNOOP" calls -f unit -o out.json -- unshare --mount sh -ec 'mount --bind bin/python3 bin/bound
        for name in python3 linked bound; do echo 1000 | "bin/$name" "$0" & done; wait' "$TARGETS/work.py"
    same "$(calls_of unit)" 3000
    nothing_lost
}

@test "containers: tracers in different ones never share a lease" {
    # A binary has 32 leases: semaphores of which each tracer raises one. The first 31 are taken
    # here, each through an overlay mount of its own.
    for _ in {1..31}; do
        start_container
        start_tracer calls --max-entries 100 -o /dev/null -p "$TARGET"
    done
    start_container
    start_tracer calls -o out.json -p "$TARGET"
    contains "$(armed "$TARGET")" "semaphores=33 "
    run -1 "$EVALSNOOP" calls -p "$TARGET" -d 10ms
    contains "$output" "32 tracers are attached"
}

@test "containers: a batch counts once, however many times its probe is attached" {
    cc -shared -fPIC -o twice.so -DTWICE "$TARGETS/attach_shim.c"
    for verb in "${VERBS[@]}"; do
        start_target "$PYTHON" "$TARGETS/work.py"
        await ready
        LD_PRELOAD=$PWD/twice.so start_tracer "$verb" -o out.json -p "$TARGET"
        same "$(uprobes_of "$TRACER")" 4
        tell 300000
        await "done"
        tell end
        finish "$TRACER"
        same "$(rounds_in out.json)" 300000
        nothing_lost
    done
}

@test "a process whose probes do not fire is not reported as traced" {
    program='import signal; signal.signal(signal.SIGTRAP, lambda *_: 0); import work; work.serve()'
    export PYTHONPATH=$TARGETS
    start_target valgrind -q --tool=none "$PYTHON" -S -c "$program"
    await ready
    start_tracer calls -f unit -o out.json -p "$TARGET"
    tell 10
    await "done"
    status=0 && stop_tracer || status=$?
    same "$status" 1
    contains "$(cat <&"$TRACER_ERR")" "its probes do not fire"
    [[ ! -e out.json ]]
}

@test "btrfs: interpreters in two subvolumes are exact, and are found without CAP_SYS_ADMIN" {
    truncate -s 300M disk
    mkfs.btrfs -q disk >/dev/null
    mkdir tree
    start_target unshare --mount sh -ec 'mount -o loop disk tree
        btrfs -q subvolume create tree/first
        mkdir tree/first/bin && cp -L "$0/bin/python3" tree/first/bin && ln -s "$0/lib" tree/first/lib
        btrfs -q subvolume snapshot tree/first tree/second
        exec tree/first/bin/python3 "$1"' "$BUILD/$INTERPRETER" "$TARGETS/work.py"
    await ready
    setpriv --bounding-set -sys_admin,-checkpoint_restore "$EVALSNOOP" list --format json >list.json
    holds list.json "any(.processes[]; .pid == $TARGET and .probes)"
    "$EVALSNOOP" calls -f unit -o out.json -- nsenter --mount --wd --target "$TARGET" sh -ec '
        for name in first second; do echo 1000 | "tree/$name/bin/python3" "$0"; done' "$TARGETS/work.py"
    same "$(calls_of unit)" 2000
    nothing_lost
}
