# For the tests of `trace`: `load trace`.
load "${BASH_SOURCE%/*}/probes"
load "${BASH_SOURCE%/*}/recordings"

# trace SCENARIO [OPTION...]: traces the t_* functions of targets/timeline.py.
trace() {
    timeout 300 "$EVALSNOOP" trace -f 't_*' "${@:2}" -- "$PYTHON" "$TARGETS/timeline.py" "$1"
}

# read_as READER FILE...: checks that it is well formed, and writes what it holds to read.json.
read_as() {
    /usr/bin/python3 "$READERS/timelines.py" "$@" >read.json
}

# lines_hold FILTER: as `holds`, for the list of the lines of out.jsonl.
lines_hold() {
    jq -s '{events: .}' out.jsonl >lines.json
    holds lines.json ".events | $1"
}

# overflow FILE: stops the tracer while the target sends more than the ring buffer holds.
# $SENT is how many it sends in all.
overflow() {
    local flood=60000 calm=50
    start_target "$PYTHON" "$TARGETS/timeline.py" flood
    await ready
    start_tracer trace -f 't_*' -p "$TARGET" -o "$1"
    tell $calm && await "done"
    kill -STOP "$TRACER"
    tell $flood && await "done"
    kill -CONT "$TRACER"
    # Events that follow the loss, once there is room for them again.
    local rounds=$((calm + flood)) tries
    for ((tries = 0; tries < PATIENCE * 10; tries++)); do
        tell $calm && await "done"
        rounds=$((rounds + calm))
        ! grep -qE '"gap"|"events lost"' "$1" || break
        sleep 0.1
    done
    stop_tracer_when_blocked
    # A round has 16 calls, and its generator yields and resumes twice.
    # shellcheck disable=SC2034
    SENT=$((rounds * (2 * 16 + 4)))
}
