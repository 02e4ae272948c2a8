# Full tables, pipes and disks, absent pages, and seccomp.
# bats file_tags=cpython
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

load ../../support/trace
load ../../support/sampling

case $INTERPRETER in
micropython) EVERY_MODE=(opcodes "allocs --stacks" calls trace lines gc profile) ;;
*) EVERY_MODE=(opcodes "allocs --stacks --live" calls "trace --events" lines gc gil) ;;
esac

# overflows MODE EVENTS [DETAILS]: one tracer with little room and one with enough see the same run.
# EVENTS and DETAILS are the jq paths of what adds up.
overflows() {
    echo "$1:"
    start_target "$PYTHON" "$TARGETS/variety.py"
    await ready
    is_in read "$TARGET"
    # shellcheck disable=SC2086  # a verb and its options
    start_tracer $1 -p "$TARGET" -o whole.json
    local roomy=$TRACER
    # shellcheck disable=SC2086
    start_tracer $1 -p "$TARGET" -o out.json --max-entries 8
    ask
    is_in read "$TARGET"
    stop_tracer
    stop_tracer "$roomy"
    contains "$(cat <&"$TRACER_ERR")" "raise --max-entries"
    nothing_lost whole.json
    holds out.json '.lost.table_full + .lost.details > 0'
    same "$(jq "([$2] | add) + .lost.table_full" out.json)" "$(jq "[$2] | add" whole.json)"
    holds out.json "([${3:-0}] | add) + .lost.table_full + .lost.details >= $(jq "[${3:-0}] | add" whole.json)"
}

# bats test_tags=micropython
@test "in every table, what is shown and what is lost add up, and the option is named" {
    overflows opcodes '.opcodes[].count' '.pairs[].count'
    overflows allocs '.types[].count, .sizes[].count'
    overflows calls '.functions[].calls' '.edges[].calls'
    overflows lines '.lines[].count'
    overflows gc '.generations[].collections' '.stacks[].collections'
    [[ $INTERPRETER == micropython ]] ||
        overflows gil '.threads[] | .waits + .holds' '.stacks[].holds'
}

# bats test_tags=once
@test "a stock interpreter's collections that find no room are counted" {
    PYTHON=$STOCK overflows gc '.generations[].collections' '.stacks[].collections'
}

# bats test_tags=agent,gil,since:313
@test "allocation sites and live objects that find no room are counted" {
    launch allocs --stacks --sample-every 1K --max-entries 8 -- variety.py
    holds out.json '.lost.details > 0 and (.stacks | length) <= 32'
    launch allocs --live --max-entries 8 -- variety.py
    holds out.json '.lost.details > 0 and .lost.table_full > 0'
}

# bats test_tags=agent,gil,since:313
@test "the tables of live objects keep within --max-entries" {
    # Each site is sent by itself, so that the kernel's maps are not what stops it.
    start_target "$PYTHON" -c 'import sys
kept = []
print("ready", flush=True)
while sys.stdin.readline().strip():
    exec(compile(f"kept.append((bytes(1 << 20), type(\"Kind{len(kept)}\", (), {{}})()))", f"file{len(kept)}.py", "exec"))
    print("done", flush=True)'
    await ready
    start_tracer allocs --live --sample-every 1K --max-entries 64 -p "$TARGET" -o out.json
    for _ in {1..600}; do
        ask
    done
    stop_tracer
    holds out.json '.lost.details > 0 and all(.stacks, .live; length > 0 and length <= 256)'
}

# bats test_tags=agent,gil
@test "sites whose objects are gone make room for a later leak" {
    start_target "$PYTHON" -c 'import sys
kept = []
print("ready", flush=True)
while file := sys.stdin.readline().strip():
    exec(compile("kept.append(bytes(1 << 20))" if file == "leak" else "bytes(1 << 20)", file, "exec"))
    print("done", flush=True)'
    await ready
    start_tracer allocs --live --max-entries 16 -i 10ms -p "$TARGET" -o out.txt
    for number in {1..100}; do
        ask "file$number"
    done
    leak_shows() {
        ask leak && grep -q 'leak:1' out.txt
    }
    eventually leak_shows
}

@test "a call whose end was lost in an earlier interval is not said to be open" {
    start_target "$PYTHON" -c 'import os
print("ready", flush=True), input()
if not os.fork():
    for number in range(200):
        exec(f"def job{number}(): pass\njob{number}()")
    os._exit(0)
os.wait(), print("done", flush=True), input()'
    await ready
    start_tracer calls -f 'job*' --max-entries 9 -i 10ms --format json -o out.json -p "$TARGET"
    kill -STOP "$TRACER" # so that the map is not drained while it fills
    ask
    kill -CONT "$TRACER"
    eventually awk '/table_full/ { lost = NR } END { exit !(lost && NR > lost + 2) }' out.json
    stop_tracer
    same "$(jq -s '[.[].functions[].open_at_end] | add // 0' out.json)" 0
}

@test "a name on a page that is not resident is counted under that name" {
    launch calls -f 'not_resident_*' -- shapes.py absent
    same "$(calls_of "not_resident_$(printf 'x%.0s' {1..20})")" 1
    nothing_lost
}

# confine_like COMMAND...: sets $CONFINE to a wrapper that allows only the system calls that it makes.
confine_like() {
    "${CC:-cc}" -o confine "$TARGETS/confine.c"
    strace -f -n -o strace.log "$@" >/dev/null
    mapfile -t allowed < <(grep -oP '^\d+ +\[ *\K\d+' strace.log | sort -u)
    # Any program makes these if it gets a signal, or if the vDSO cannot read the clock.
    local rt_sigreturn=15 clock_gettime=228
    CONFINE=(./confine "${allowed[@]}" "$rt_sigreturn" "$clock_gettime" --)
}

# bats test_tags=micropython,needs:plain
@test "seccomp: with only the system calls of its plain twin, it starts, flushes, detaches and ends" {
    confine_like "$PLAIN_PYTHON" "$TARGETS/work.py" <<<100000
    run -159 "${CONFINE[@]}" "$PYTHON" -c 'import os; os.mkdir("x")' # SIGSYS: the filter is in force
    start_target "${CONFINE[@]}" "$PYTHON" "$TARGETS/work.py"
    await ready
    for mode in "${EVERY_MODE[@]}"; do
        # shellcheck disable=SC2086  # a verb and its options
        start_tracer $mode -p "$TARGET" -o out.json
        ask 3000
        stop_tracer
        ask 1
    done
    start_tracer opcodes -p "$TARGET"
    ask 1
    kill -KILL "$TRACER"
    start_tracer calls -p "$TARGET" -o out.json
    ask 5000
    echo >&"$TARGET_IN"
    finish "$TARGET"
    finish "$TRACER"
    same "$(rounds_in out.json)" 5000
    # A launched interpreter waits for the tracer with futex. The second one starts when its binary
    # is already attached, and so also takes the path on which it asks whether it is to be traced.
    "$EVALSNOOP" calls -o out.json -- sh -ec 'echo 700 | "$@"; echo 80 | "$@"' _ \
        ./confine "$(call_number futex)" "${CONFINE[@]:1}" "$PYTHON" "$TARGETS/work.py"
    same "$(rounds_in out.json)" 780
    nothing_lost
}

# fill_pipe: makes the pipe "full", which has no room left. It can be read from $PIPE.
fill_pipe() {
    rm -f full
    mkfifo full
    exec {writer}<>full
    exec {PIPE}<full
    yes '' | dd of=full oflag=nonblock bs=4096 iflag=fullblock 2>/dev/null || true
    exec {writer}>&-
}

# is_writing PID: one of its threads is blocked in write().
is_writing() {
    grep -qs '^1 ' "/proc/$1"/task/*/syscall
}

has_no_probes() {
    [[ ! $(find "/proc/$1/fd" -lname '*bpf*') ]]
}

# drain_pipe FILE: stops the tracer, and keeps what it wrote.
drain_pipe() {
    kill -INT "$TRACER"
    timeout "$PATIENCE" grep -v '^$' <&"$PIPE" >"$1"
    finish "$TRACER"
}

# bats test_tags=micropython
@test "while the output pipe is full the target runs on, and counts stay exact" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    fill_pipe
    start_tracer calls -i 10ms --format json -o full -p "$TARGET"
    eventually is_writing "$TRACER"
    ask 300000
    drain_pipe out.json
    same "$(rounds_in out.json)" 300000

    fill_pipe
    start_tracer trace -f unit --format jsonl -o full -p "$TARGET"
    ask 1
    eventually is_writing "$TRACER"
    ask 400000
    is_in read "$TARGET"
    drain_pipe out.jsonl
    lost=$(tail -n 1 out.jsonl | jq .lost.events)
    same "$((lost > 0)) $((lost + $(grep -v '"unseen":"lost"' out.jsonl | grep -cE '^\{"event":"(call|return)"')))" "1 800002"
}

# count_new_binary FILE VERB OPTION...: while the tracer's writes are blocked, its command starts a
# copy of the interpreter that the tracer has not seen, for 7 rounds. The pipe is drained to FILE.
count_new_binary() {
    local copy=python${#STARTED[@]}
    cp "$PYTHON" "$copy"
    start_target bash -c "exec \"\$@\" $PIPE<&- 2>${ERRORS:-errors}" _ "$EVALSNOOP" "${@:2}" -- \
        sh -c '"$0" "$2" && PYTHONHOME=${0%/bin/*} "$1" "$2"; echo over; read -r _' \
        "$PYTHON" "./$copy" "$TARGETS/work.py"
    TRACER=$TARGET
    await ready
    ask 1
    eventually is_writing "$TRACER"
    tell stop
    await ready
    ask 7
    tell stop
    await over
    tell
    timeout "$PATIENCE" grep -v '^$' <&"$PIPE" >"$1"
    finish "$TRACER"
}

# bats test_tags=once,sanitized
@test "while a pipe is full, a child that runs a new binary is counted from its first bytecode" {
    fill_pipe
    count_new_binary out.json calls -i 10ms --format json -o full
    same "$(rounds_in out.json) $(jq -cs 'map(.lost) | add' out.json)" "8 {}"

    fill_pipe
    count_new_binary out.jsonl trace -f unit --format jsonl -o full
    same "$(grep -c '^{"event":"call"' out.jsonl) $(tail -n 1 out.jsonl | jq -c .lost)" "8 {}"

    fill_pipe
    ERRORS=full count_new_binary messages calls -o out.json
    same "$(rounds_in out.json) $(jq -c .lost out.json)" "8 {}"
    contains "$(<messages)" "evalsnoop: tracing"
}

# bats test_tags=once
@test "while the last report waits for its reader, the target is no longer traced" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    fill_pipe
    start_tracer calls --format json -o full -p "$TARGET"
    ask 7
    is_in "read 0x0" "$TARGET"
    kill -INT "$TRACER"
    eventually is_writing "$TRACER"
    eventually has_no_probes "$TRACER"
    timeout "$PATIENCE" grep -v '^$' <&"$PIPE" >out.json
    finish "$TRACER"
    same "$(rounds_in out.json)" 7
}

# bats test_tags=once
@test "a second signal ends a tracer whose output pipe is full, and is passed on to the command" {
    for mode in "calls -i 10ms" "trace -f unit"; do
        fill_pipe
        # shellcheck disable=SC2086  # a verb and its options
        start_target "$EVALSNOOP" $mode -o full -- "$PYTHON" "$TARGETS/work.py" 2>errors
        await ready
        ask 1
        eventually is_writing "$TARGET"
        kill -INT "$TARGET"
        kill -TERM "$TARGET"
        code=0 && finish "$TARGET" || code=$?
        same $code 143
        contains "$(<errors)" "nothing reads the output"
        timeout "$PATIENCE" cat <&"$TARGET_OUT" # ends with the command
    done
}

# bats test_tags=once
@test "a second signal frees a tracer whose standard error is full, and it still reports" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    traced=$TARGET
    fill_pipe
    start_target "$EVALSNOOP" calls -o out.json -p "$traced" 2>full
    eventually is_writing "$TARGET"
    kill -INT "$TARGET"
    kill -TERM "$TARGET"
    finish "$TARGET"
    holds out.json ".processes[0].pid == $traced"
}

# bats test_tags=once
@test "two signals at once, as from timeout, do not cost the report" {
    attach calls -- work.py
    ask 77
    is_in read "$TARGET"
    for signal in STOP INT TERM CONT; do
        kill -$signal "$TRACER"
    done
    finish "$TRACER"
    same "$(rounds_in out.json)" 77
}

# bats test_tags=once
@test "while the sampler is stopped the target runs on, and what overflows is counted" {
    start_target "$STOCK" "$TARGETS/crowd.py" paced
    await ready
    fill_pipe
    start_tracer profile --native -F 19999 -i 10ms --format json -o full -p "$TARGET"
    eventually is_writing "$TRACER"
    ask late
    kill -STOP "$TRACER"
    overflow_sampler
    kill -CONT "$TRACER"
    drain_pipe parts.json
    "$EVALSNOOP" report parts.json -o out.json
    shows '.lost.buffer_full > 0 and samples(within("late")) > 100'
}

# fill_waits: leaves no room in the tracer's map of waiting threads, with ids that no thread has.
fill_waits() {
    local id room bytes PATH=$PATH:/usr/sbin
    read -r id room bytes < <(sed -n 's/^map_id:\t//p' "/proc/$TRACER"/fdinfo/* | xargs -n 1 bpftool -j map show id |
        jq -r 'select(.name == "waiting") | "\(.id) \(.max_entries) \(.bytes_value)"')
    seq "$room" | awk -v id="$id" -v zeros="$(printf ' 0%.0s' $(seq "$bytes"))" \
        '{ print "map update id", id, "key", $1 % 256, int($1 / 256) % 256, int($1 / 65536), 127, "value" zeros }' >updates
    contains "$(bpftool batch file updates 2>&1)" "Argument list too long"
}

# bats test_tags=once
@test "waits that find no room are counted, and said to be untimed" {
    start_target "$STOCK" "$TARGETS/crowd.py" paced
    await ready
    is_in read "$TARGET"
    start_sampler --off-cpu -p "$TARGET"
    fill_waits
    # The map has room for the main thread alone, and now two threads will wait.
    tell deadlock
    await ready
    local task
    for task in "/proc/$TARGET"/task/*; do
        [[ ${task##*/} == "$TARGET" ]] || is_in futex "${task##*/}"
    done
    is_in read "$TARGET"
    stop_tracer
    shows '.lost.wait_untimed > 0 and .lost.wait_untimed < ([.stacks[].waits] | add)'
    contains "$(cat <&"$TRACER_ERR")" "too many threads were waiting"
}

# bats test_tags=micropython
@test "when the output pipe is closed, tracing ends with the reason, and the command is awaited" {
    for mode in "calls -i 10ms" "profile -i 10ms" "trace -f unit"; do
        fill_pipe
        mkfifo "errors${#STARTED[@]}"
        errors=errors${#STARTED[@]}
        # shellcheck disable=SC2086  # a verb and its options
        start_target bash -c "exec \"\$@\" 2>$errors $PIPE<&-" _ \
            "$EVALSNOOP" $mode -o full -- "$PYTHON" "$TARGETS/work.py"
        exec {said}<"$errors"
        await ready
        exec {PIPE}<&-
        ask 1
        timeout "$PATIENCE" grep -m 1 "cannot write full: Broken pipe" <&"$said"
        ask 1
        contains "$(armed "$(pgrep -P "$TARGET")")" hooks=off
        echo >&"$TARGET_IN"
        status=0 && finish "$TARGET" || status=$?
        same "$status" 1
    done
}

# on_small_disk SCRIPT ARGUMENT...: runs it with 64 KiB at disk/, which has a file "older" on it.
on_small_disk() {
    mkdir -p disk
    run unshare --mount sh -c "mount -t tmpfs -o size=64k none disk && echo precious >disk/older || exit
        $1"'; echo "status $?" $(cat disk/older) $(ls -A disk)' _ "${@:2}"
}

# bats test_tags=once
@test "a full disk is found before the command runs, and an older file survives" {
    for verb in calls profile trace; do
        for name in older newer; do
            on_small_disk 'cat /dev/zero >disk/filler 2>/dev/null; "$@"' \
                "$EVALSNOOP" $verb -o disk/$name -- "$PYTHON" -c 'open("ran", "w")'
            contains "$output" "cannot write disk/$name: No space left on device"
            contains "$output" "free some space"
            same "${lines[-1]}" "status 1 precious filler older"
        done
        run -1 "$EVALSNOOP" $verb -o missing/out -- "$PYTHON" -c 'open("ran", "w")'
        contains "$output" folder
    done
    [[ ! -e ran ]]
}

# bats test_tags=once
@test "a disk that fills up during the run is reported, and an older file survives" {
    for verb in calls profile; do
        on_small_disk '"$@"' "$EVALSNOOP" $verb --format html -o disk/older -- \
            "$PYTHON" -c 'import os; os.system("cat /dev/zero >disk/filler")'
        contains "$output" "cannot write disk/older: No space left on device"
        same "${lines[-1]}" "status 1 precious filler older"
    done
}
