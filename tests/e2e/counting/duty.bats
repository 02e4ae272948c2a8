# --duty: estimates, how they are marked, and that nothing is armed in between.

load ../../support/serving

# estimate VERB SECONDS: traces paced.py, which does 1,000 rounds a second, into out.json.
estimate() {
    attach "$1" --duty 200ms/600ms -- paced.py
    tell "$2"
    finish "$TRACER"
}

@test "each verb's estimate is near the truth, though most of the time is untraced" {
    take_priority
    for verb in "${VERBS[@]}"; do
        estimate "$verb" 5
        rounds=$(rounds_in out.json)
        echo "$verb: $rounds of 5000"
        ((rounds > 3500 && rounds < 6500))
        holds out.json '.settings.duty == "200ms/600ms" and .lost.duty_off_ms * 1e6 / .duration_ns > 0.5'
    done
    function_holds unit '([.histogram[].count] | add) == .calls and .p50_ns >= .min_ns and .p99_ns <= .max_ns'

    for format in text html; do
        contains "$("$EVALSNOOP" report out.json --format "$format")" "is an estimate"
    done
    run -0 --separate-stderr "$EVALSNOOP" report out.json --format csv
    # shellcheck disable=SC2154  # run sets it
    contains "$stderr" "is an estimate"
    "$EVALSNOOP" report out.json -o out.pb.gz
    contains "$(go tool pprof -comments out.pb.gz)" "is an estimate"
}

# bats test_tags=core,sanitized
@test "a run that fits in the first window is exact" {
    echo 1000 | launch calls --duty 1m/10m -- work.py
    same "$(calls_of unit)" 1000
    nothing_lost
}

@test "between windows nothing is armed" {
    take_priority
    start_target "$PYTHON" "$TARGETS/work.py" spin
    await ready
    idle=$(armed "$TARGET")
    start_tracer opcodes --duty 500ms/1h -o out.json -p "$TARGET"
    eventually is_armed "$idle"
    stop_tracer
    holds out.json '.lost.duty_off_ms > 0 and (.opcodes | length) > 0'
}

# bats test_tags=check
@test "a wrong duty is refused, with the remedy" {
    for duty in 1s 1s/ /1s 1s/10s/3 x/y 2s/1s 1s/1s 1ms/1s 1s/25h; do
        run -2 "$EVALSNOOP" calls --duty "$duty" -- true
        contains "$output" "--duty cannot be '$duty'"
        contains "$output" "hint: "
    done
    for verb in profile lines; do
        run -2 "$EVALSNOOP" "$verb" --duty 1s/10s -- true
        contains "$output" "has no option --duty"
    done
    run -2 "$EVALSNOOP" allocs --live --duty 1s/10s -- true
    contains "$output" "cannot go with --duty"
}

@test "between windows the children of a launched command do not wait" {
    start_target "$EVALSNOOP" calls --duty 50ms/1h -o out.json -- "$PYTHON" -c 'import subprocess, sys
print("ready", flush=True), input(), subprocess.run(sys.argv[1:])' strace -e trace=futex -o naps "$PYTHON" -S -c pass
    await ready
    eventually grep -qx evalsnoop-duty "/proc/$TARGET/comm"
    tell
    finish "$TARGET"
    grep -q 'exited with 0' naps
    run -1 grep FUTEX_WAIT_PRIVATE naps
}

@test "the work of short children is estimated without a bias" {
    take_priority
    # They are started by the clock, so the truth does not depend on the speed of the machine.
    "$EVALSNOOP" calls -f unit --duty 500ms/1500ms -o out.json -- "$PYTHON" -c 'import subprocess, sys, time
began = time.monotonic()
for number in range(120):
    time.sleep(max(0, began + number / 15 - time.monotonic()))
    subprocess.run(sys.argv[1:], input=b"100\n", stdout=subprocess.DEVNULL)' "$PYTHON" -S "$TARGETS/work.py"
    echo "$(calls_of unit) of 12000"
    (($(calls_of unit) > 7000 && $(calls_of unit) < 18000))
    holds out.json '.lost.late_attach == null'
}
