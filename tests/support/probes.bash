# For the tests of the verbs that need probes.
# shellcheck disable=SC2034  # the variables are for the files that load this one
load "${BASH_SOURCE%/*}/helpers"

# launch VERB [OPTION...] -- TARGET [ARG...]: traces a script of targets/ into out.json.
launch() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    timeout 300 "$EVALSNOOP" "${options[@]}" -o out.json -- "$PYTHON" "$TARGETS/$2" "${@:3}"
}

# attach VERB [OPTION...] -- TARGET [ARG...]: starts it, and attaches once it says "ready".
attach() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    start_target "$PYTHON" "$TARGETS/$2" "${@:3}"
    await ready
    start_tracer "${options[@]}" -o out.json -p "$TARGET"
}

# figure TABLE NAME KEY [FILE]: the sum of KEY over the rows with that name.
figure() {
    jq -s --arg name "$2" "[.[].$1[] | select(.name == \$name) | .$3] | add // 0" "${4:-out.json}"
}

calls_of() {
    figure functions "$1" calls "${2:-}"
}

# function_holds NAME FILTER: there is one such function, and the filter is true of it.
function_holds() {
    holds out.json "[.functions[] | select(.name == \"$1\")] | length == 1 and (.[0] | $2)" || {
        jq -c ".functions[] | select(.name == \"$1\")" out.json >&2
        return 1
    }
}

nothing_lost() {
    holds "${1:-out.json}" '.lost == {}'
}

# armed PID: prints how many probe semaphores are raised in a process, and whether its hooks are on,
# as in "semaphores=2 hooks=on".
armed() {
    /usr/bin/python3 "$ROOT/tests/support/armed.py" "$1"
}

# is_armed PATTERN: what `armed` prints for the target matches.
is_armed() {
    # shellcheck disable=SC2053  # it is a pattern
    [[ $(armed "$TARGET") == $1 ]]
}

# For tests that count every last event: stops the tracer only once the target waits for its next
# line, so that each run ends at the same instruction.
stop_tracer_when_blocked() {
    is_in "read 0x0" "$TARGET"
    stop_tracer
}

# The verbs for rounds_in. Before 3.13 the agent counts no objects, so `allocs` shows no rounds.
VERBS=(opcodes allocs calls)
! has_agent || is_since 13 || VERBS=(opcodes calls)

case $VERSION in
"") ROUND_OPCODE=DELETE_FAST ;;
3.9) ROUND_OPCODE=UNARY_POSITIVE ;;
*) ROUND_OPCODE=MATCH_MAPPING ;;
esac

# rounds_in FILE [PID]: how many rounds of targets/work.py a recording of any verb shows.
rounds_in() {
    jq -s --argjson pid "${2:-null}" --arg opcode $ROUND_OPCODE '[.[] | {opcodes: $opcode, allocs: "Widget", calls: "unit"}[.verb] as $name |
        (.opcodes // .types // .functions)[] | select(.name == $name and .pid == ($pid // .pid)) |
        .count // .calls] | add // 0' "$1"
}

# every_verb: a value for `record --verbs`, with all that puts a CPython's probes to work.
every_verb() {
    echo "opcodes,allocs,calls,trace,lines,gc$(with_gil ,gil)"
}

# with_gil WORD: prints it, unless the interpreter is free-threaded.
with_gil() {
    ! has_gil || echo "$1"
}
