# For the tests of `trace`.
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

# shows_gap_after COUNT FILE: does that many more rounds, adds them to $ROUNDS, and looks for a gap.
shows_gap_after() {
    ask "$1" && ROUNDS=$((ROUNDS + $1)) && grep -qE '"gap"|"events lost"' "$2"
}

# overflow FILE: stops the tracer while the target sends more than the ring buffer holds.
# $SENT is how many it sends in all.
overflow() {
    local flood=60000 calm=50
    start_target "$PYTHON" "$TARGETS/timeline.py" flood
    await ready
    start_tracer trace -f 't_*' -p "$TARGET" -o "$1"
    ask $calm
    kill -STOP "$TRACER"
    ask $flood
    kill -CONT "$TRACER"
    # A gap is written when the first event after it arrives, which takes room in the buffer again.
    ROUNDS=$((calm + flood))
    eventually shows_gap_after $calm "$1"
    stop_tracer_when_blocked
    # A round has 16 calls, and its generator yields and resumes twice.
    # shellcheck disable=SC2034
    SENT=$((ROUNDS * (2 * 16 + 4)))
}
