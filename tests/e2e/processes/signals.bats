# Each signal reaches a launched command once, and none costs the report.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

load ../../support/probes

# start_listener [OPTION...] [-- ARGUMENT...]: evalsnoop leads a session as $TARGET, with the
# terminal $TERMINAL if that is set, and traces targets/listener.py as $COMMAND.
start_listener() {
    local options=()
    while [[ ${1:---} != -- ]]; do
        options+=("$1")
        shift
    done
    rm -f out.json
    start_target setsid sh -c 'exec 9<>"$0" && exec "$@"' "${TERMINAL:-/dev/null}" \
        "$EVALSNOOP" calls "${options[@]}" -o out.json -- "$PYTHON" "$TARGETS/listener.py" "${@:2}"
    await ready
    COMMAND=$SAID
}

# send SIGNAL PID...: at top priority, so that all get it at nearly the same moment on a busy machine.
send() {
    nice -n -20 kill -s "$1" -- "${@:2}"
}

# hears WORDS: that is the next signal that the command gets.
hears() {
    await got
    same "$SAID" "$1"
}

# Shows that no signal came twice. They are passed on in order, so a second copy would come first.
hears_no_more() {
    send RTMIN "$TARGET"
    hears RTMIN
}

has_reported() {
    [[ -e out.json && $(<"/proc/$TARGET/comm") != evalsnoop ]]
}

end_listener() {
    kill -RTMAX "$TARGET"
    hears END
    finish "$TARGET"
    holds out.json 'any(.functions[]; .name == "say")'
    same "$(find . -name '.evalsnoop-*')" ""
}

# each_way COMMAND...: runs it for evalsnoop alone, for its group, and for each process in turn.
each_way() {
    local way
    for way in TRACER -TRACER "TRACER COMMAND" "COMMAND TRACER"; do
        echo "to $way"
        "$@" "$way"
    done
}

# arrives_once SIGNAL WAY
arrives_once() {
    local receivers=${2//TRACER/$TARGET}
    # shellcheck disable=SC2086  # one or two PIDs
    send "$1" ${receivers//COMMAND/$COMMAND}
    hears "$1"
    [[ $1 != @(INT|TERM|HUP|QUIT) ]] || eventually has_reported
    hears_no_more
}

state_is() {
    [[ $(ps -o state= -p "$2") == "$1" ]]
}

@test "a signal that ends tracing reaches the command once, however it is sent" {
    ends_tracing() {
        start_listener
        arrives_once "$@"
        end_listener
    }
    each_way ends_tracing TERM
    for signal in INT HUP QUIT; do
        ends_tracing $signal -TRACER
    done
}

@test "other signals reach the command once, and tracing goes on" {
    start_listener -- tells-parent
    for signal in USR1 RTMIN TTIN; do
        each_way arrives_once $signal
    done
    for signal in USR2 ALRM WINCH PIPE ABRT SEGV XCPU CHLD TSTP TTOU CONT; do
        arrives_once $signal TRACER
    done
    nice -n -20 kill -q 42 -s USR2 "$TARGET"
    hears "USR2 42"
    [[ ! -e out.json ]]
    end_listener
}

# bats test_tags=sanitized
@test "after -d has ended, each signal still reaches the command once" {
    start_listener -d 1s
    eventually has_reported
    each_way arrives_once TERM
    for signal in INT HUP QUIT USR1; do
        arrives_once $signal -TRACER
        arrives_once $signal TRACER
    done
    kill -RTMAX "$TARGET"
    finish "$TARGET"
}

@test "a signal to evalsnoop and then to its group, as from timeout, is not passed on" {
    start_listener
    arrives_once TERM "TRACER -TRACER"
    end_listener
}

@test "a command in a group of its own gets what is sent to evalsnoop's" {
    start_listener -- apart
    arrives_once USR1 -TRACER
    arrives_once TERM -TRACER
    end_listener
}

# bats test_tags=core
@test "the terminal's keys and its hangup reach the command once" {
    start_target "$STOCK" "$TARGETS/terminal.py"
    await ready
    local keyboard=$TARGET_IN
    TERMINAL=$SAID start_listener
    echo "\\" >&"$keyboard"
    hears QUIT
    eventually has_reported
    echo C >&"$keyboard"
    hears INT
    hears_no_more
    # The kernel tells only the leader of the session.
    echo hangup >&"$keyboard"
    hears HUP
    hears CONT
    hears_no_more
    end_listener
}

@test "a command that is suspended through evalsnoop suspends it too, and both go on again" {
    # In a group of its own, since the kernel does not suspend a group that is orphaned.
    start_target "$STOCK" -c 'import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])' \
        "$EVALSNOOP" calls -o out.json -- "$PYTHON" "$TARGETS/work.py"
    await ready
    for receiver in "$TARGET" "-$TARGET"; do
        send TSTP "$receiver"
        eventually state_is T "$(pgrep -P "$TARGET")"
        eventually state_is T "$TARGET"
        send CONT "$receiver"
        ask 7
    done
    tell stop
    finish "$TARGET"
    same "$(rounds_in out.json)" 14
}

# bats test_tags=core
@test "a signal that kills the command gives its status and the report" {
    start_target "$EVALSNOOP" calls -o out.json -- "$PYTHON" "$TARGETS/work.py"
    await ready
    kill -USR1 "$TARGET"
    code=0 && finish "$TARGET" || code=$?
    same "$code $(jq -r .verb out.json)" "138 calls"
}

@test "without a command, each signal that would kill evalsnoop ends tracing with a report" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    for signal in QUIT USR1 USR2 ALRM SEGV RTMAX; do
        start_tracer calls -o $signal.json -p "$TARGET"
        ask 5
        is_in "read 0x0" "$TARGET"
        kill -$signal "$TRACER"
        finish "$TRACER"
        same "$(rounds_in $signal.json)" 5
    done
    start_tracer calls -o KILL.json -p "$TARGET"
    kill -KILL "$TRACER"
    same "$(find . -name '.evalsnoop-*')" ""
}
