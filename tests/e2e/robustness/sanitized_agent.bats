# A short form of `make test-sanitized-agent`.
# shellcheck disable=SC2046  # with_gil may print no word

# bats file_tags=agent,needs:sanitized-agent
load ../../support/probes

# shellcheck disable=SC2034  # for start_tracer
EVALSNOOP=$BUILD/sanitized-agent/evalsnoop
PYTHON=$BUILD/sanitized-agent/$INTERPRETER/bin/python3

# counts_exactly OPTION...: beside every other verb.
counts_exactly() {
    start_tracer record --verbs "$(every_verb)" "$@" -o out.json -p "$TARGET"
    ask 300
    stop_tracer
    for verb in "${VERBS[@]}"; do
        jq --arg verb "$verb" '.parts[] | select(.verb == $verb)' out.json >part.json
        same "$verb $(rounds_in part.json)" "$verb 300"
    done
}

@test "the agent counts under ASan and UBSan, and they report nothing" {
    export ASAN_OPTIONS=log_path=$PWD/report UBSAN_OPTIONS=log_path=$PWD/report:print_stacktrace=1
    start_target "$PYTHON" "$TARGETS/weighed.py"
    await ready
    nm -D "$(grep -om 1 '/.*agent\.so' "/proc/$TARGET/maps")" | grep -q __asan_report_load
    # A verb that runs alone takes shorter paths.
    for verb in opcodes calls "calls --no-time" lines "allocs $(with_gil --peak)"; do
        # shellcheck disable=SC2086  # a verb and its options
        start_tracer $verb -o out.json -p "$TARGET"
        ask 300
        stop_tracer
        [[ $verb == lines || $verb == allocs* ]] || same "$verb $(rounds_in out.json)" "$verb 300"
    done
    counts_exactly --sites --stacks $(with_gil --live) --slowest 2 --event exceptions --event c-calls
    ask 1
    same "$(find . -name 'report.*')" ""
}

teardown() {
    end_processes
    find . -name 'report.*' -exec cat {} +
}
