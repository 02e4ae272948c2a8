# --inject: the agent enters a stock CPython that is already running.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

# bats file_tags=needs:plain
load ../../support/probes

# start_stock WAY [COMMAND...]: runs injected.py as $TARGET, on an interpreter that is not prepared.
start_stock() {
    local command=("${@:2}")
    start_target "${command[@]:-$PLAIN_PYTHON}" "$TARGETS/injected.py" "$1"
    await ready
}

# counts_exactly OPTION...: traces 1,234 calls.
counts_exactly() {
    start_tracer calls -f unit -o out.json "$@"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234
    nothing_lost
}

ends_well() {
    tell quit
    finish "$TARGET"
}

# start_waiting_tracer: injects into $TARGET, and sets $WAITING to what it says that it waits for.
start_waiting_tracer() {
    local pipe=tracer${#STARTED[@]}.err
    mkfifo "$pipe"
    "$EVALSNOOP" calls -f unit -o out.json --inject -p "$TARGET" 2>"$pipe" 3>&- &
    TRACER=$!
    STARTED+=("$TRACER")
    exec {TRACER_ERR}<"$pipe"
    hear "waiting for process $TARGET"
    WAITING=$HEARD
}

# hear TEXT: waits until the tracer says a line with the text, which goes to $HEARD.
hear() {
    while read -r -t "$PATIENCE" -u "$TRACER_ERR" HEARD; do
        [[ $HEARD != *"$1"* ]] || return 0
    done
    return 1
}

lacks_agent() {
    same "$(grep -c evalsnoop-agent "/proc/$TARGET/maps")" 0
}

# survive MODE COUNT: injects into that many busy processes, in a mode of support/injector.c.
survive() {
    mkfifo "$1.pids"
    "$PLAIN_PYTHON" -W ignore "$TARGETS/hectic.py" "$2" >"$1.pids" 3>&- &
    STARTED+=($!)
    run -0 timeout 300 "$BUILD/injector" "$1" <"$1.pids"
    same "$output" "$2"
    finish "${STARTED[-1]}"
}

# bats test_tags=stock,core,arm64
@test "inject: refused without the flag; with it, counts are exact, and then it is not needed" {
    start_stock poll
    run -1 timeout "$PATIENCE" "$EVALSNOOP" calls -p "$TARGET"
    contains "$output" "--inject"
    contains "$output" "evalsnoop prepare"
    lacks_agent

    descriptors=$(ls "/proc/$TARGET/fd")
    counts_exactly -p "$TARGET" --inject
    counts_exactly -p "$TARGET"
    same "$(ls "/proc/$TARGET/fd")" "$descriptors"
    same "$(grep -c ' .wx. ' "/proc/$TARGET/maps")" 0
    ends_well
}

# bats test_tags=stock
@test "inject: a main thread that waits for a thread or a lock goes on waiting" {
    for way in join lock; do
        start_stock $way
        counts_exactly -p "$TARGET" --inject
        ends_well
    done
}

# Together, the seven versions take over a thousand injections.
# bats test_tags=stock,needs:injector
@test "inject: busy processes that take signals, start threads and fork come to no harm" {
    survive alone 100
    survive rivalled 25
    survive after-killed 25
}

# bats test_tags=agent
@test "inject: says what it waits for while the process is blocked, and goes on once it runs" {
    start_stock read
    is_in "read 0x0" "$TARGET"
    start_waiting_tracer
    contains "$WAITING" "must run some Python code"
    lacks_agent
    ask 0
    hear "evalsnoop: tracing"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234
    ends_well
}

# bats test_tags=agent
@test "inject: after a tracer that gave up or was killed, nothing is loaded until the next one" {
    start_stock read
    for signal in INT KILL; do
        is_in "read 0x0" "$TARGET"
        start_waiting_tracer
        kill -$signal "$TRACER"
        finish "$TRACER" || true
        ask 0
        lacks_agent
    done
    is_in "read 0x0" "$TARGET"
    start_waiting_tracer
    ask 0
    hear "evalsnoop: tracing"
    ends_well
}

# bats test_tags=stock-311
@test "inject: a record whose time runs out in the wait has the parts that need no agent, and ends" {
    start_stock read
    "$EVALSNOOP" record --inject -p "$TARGET" -d 2 -o out.json
    holds out.json '.duration_ns < 4e9 and any(.parts[]; .verb == "profile") and all(.parts[]; .verb != "calls")'
}

# bats test_tags=agent
@test "inject: a stopped process stays stopped" {
    start_stock poll
    kill -STOP "$TARGET"
    eventually grep -q '^State:.T' "/proc/$TARGET/status"
    start_waiting_tracer
    contains "$WAITING" "it is stopped"
    eventually grep -q '^State:.T' "/proc/$TARGET/status"
    kill -CONT "$TARGET"
    hear "evalsnoop: tracing"
    ends_well
}

# bats test_tags=stock-311
@test "inject: into a container with a read-only root, another user and its own PIDs" {
    mkdir root
    start_target unshare --mount --pid --fork --kill-child sh -ec '
        mount -t tmpfs -o mode=755 none root
        mkdir root/usr root/proc root/app
        mount --bind -o ro /usr root/usr
        mount -t proc none root/proc
        ln -s usr/lib usr/lib64 root
        install -m 644 "$0/injected.py" "$0/steps.py" root/app
        mount -o remount,ro root
        exec chroot --userspec=65534:65534 root /usr/bin/python3 /app/injected.py poll' "$TARGETS"
    await ready
    counts_exactly -p "$(pgrep -P "$TARGET")" --inject
    ends_well
}

# bats test_tags=stock-311
@test "inject: a process that cannot load the agent says why, and runs on" {
    start_stock poll unshare --mount sh -c 'mount -t tmpfs none /proc && exec "$@"' - "$STOCK"
    run -1 timeout "$PATIENCE" "$EVALSNOOP" calls --inject -p "$TARGET"
    contains "$output" "could not load the agent: /proc/self/"
    ask 1
    ends_well
}

# bats test_tags=stock-311
@test "inject: a process with no descriptor to spare is refused, and runs on" {
    start_stock poll
    prlimit --pid "$TARGET" --nofile=3:
    run -1 timeout "$PATIENCE" "$EVALSNOOP" calls --inject -p "$TARGET"
    contains "$output" "limit on open files"
    prlimit --pid "$TARGET" --nofile=64:
    counts_exactly -p "$TARGET" --inject
    ends_well
}

# bats test_tags=stock-311
@test "inject: a process under a debugger is refused" {
    start_stock poll
    traced=$TARGET
    start_target "$STOCK" -c 'import ctypes, sys
PTRACE_SEIZE = 0x4206
assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, int(sys.argv[1]), None, None) == 0
print("ready", flush=True)
input()' "$traced"
    await ready
    run timeout "$PATIENCE" "$EVALSNOOP" calls --inject -p "$traced"
    ends_well # for as long as the debugger lives, the other process could not be reaped
    same "$status" 1
    contains "$output" "already being traced by process $TARGET"
}

# bats test_tags=stock-311,needs:musl
@test "inject: into a CPython that is linked to musl" {
    start_stock poll "$BUILD/cpython-musl/bin/python3"
    counts_exactly -p "$TARGET" --inject
    ends_well
}

# bats test_tags=agent
@test "inject: lines shows a file only if it has not changed since the process started" {
    printf 'def run():\n    return 1\n' | tee kept.py >edited.py
    start_target "$PLAIN_PYTHON" -c 'import os, select, sys
sys.path.insert(0, os.getcwd()); import edited, kept
if os.fork(): sys.exit(os.wait()[1])
print("forked", os.getpid(), flush=True)
while not select.select([0], [], [], 0.01)[0]: pass
edited.run(); kept.run()'
    await forked
    echo "# deployed" >>edited.py
    start_tracer lines -f run --inject -p "$SAID" -o out.json
    tell
    finish "$TRACER"
    holds out.json '[.lines[] | [(.file | sub(".*/"; "")), .count, .version == "changed"]] | sort ==
        [["edited.py", 1, true], ["kept.py", 1, false]]'
}
