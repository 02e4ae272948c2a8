# The functions that a script has in the guest: those of ../helpers.bash, for one target and one tracer.
# A step that hangs is ended by the host, so nothing here has a time limit.
# shellcheck shell=dash
# shellcheck disable=SC2034  # the variables are for the scripts

PYTHON="/opt/probed/bin/python3 -S" # site takes a while under emulation
STOCK="/usr/bin/python3 -S"
WRAPPER= # words to put before evalsnoop
STARTED=

# shellcheck disable=SC2086  # a list
trap 'kill -KILL $STARTED 2>/dev/null || true' EXIT

# start_target COMMAND...: returns once it has said "ready".
start_target() {
    rm -f target.in target.out && mkfifo target.in target.out
    "$@" <target.in >target.out &
    TARGET=$! STARTED="$STARTED $!"
    exec 4>target.in 5<target.out
    await ready
}

# ask [WORD]: lets the target take a step, and waits until it is done.
ask() {
    echo "${1:-go}" >&4
    await "done"
}

await() {
    local word
    while read -r word SAID <&5; do
        [ "$word" != "$1" ] || return 0
    done
    echo "the target never said '$1'" >&2
    return 1
}

start_tracer() {
    rm -f tracer.err && mkfifo tracer.err
    $WRAPPER evalsnoop "$@" 2>tracer.err &
    TRACER=$! STARTED="$STARTED $!"
    exec 6<tracer.err
    while read -r SAID <&6; do
        case $SAID in "evalsnoop: tracing"*) return 0 ;; esac
        echo "$SAID" >&2
    done
    return 1
}

stop_tracer() {
    kill -TERM "$TRACER"
    cat <&6 >&2
    wait "$TRACER"
}

# observe WORD FILE VERB [OPTION...]: records one step of the target.
observe() {
    local word="$1" file="$2"
    shift 2
    start_tracer "$@" -o "$file" -p "$TARGET"
    ask "$word"
    stop_tracer
}

eventually() {
    until "$@"; do sleep 0.2; done
}

# Adds to verified.txt the name of each program of the tracer, and the verifier's count for it.
note_verified() {
    cat /proc/"$TRACER"/fdinfo/* 2>/dev/null | awk '/^prog_id:/ { id = $2 } /^verified_insns:/ { print id, $2 }' |
        while read -r id count; do
            echo "$(bpftool prog show id "$id" | sed -n 's/.* name \([^ ]*\) .*/\1/p') $count"
        done >>verified.txt
}

# refusal FILE COMMAND...: keeps what it says, and its status.
refusal() {
    local file="$1" status=0
    shift
    "$@" >"$file" 2>&1 || status=$?
    echo "status $status" >>"$file"
}

# as_user UID [CAPABILITY...]: prints the words that run a command so, with just those.
as_user() {
    local uid="$1" list=-all capability
    shift
    for capability; do list="$list,+$capability"; done
    echo "/usr/bin/setpriv --reuid $uid --regid $uid --clear-groups --no-new-privs" \
        "--bounding-set $list --inh-caps $list --ambient-caps $list"
}
