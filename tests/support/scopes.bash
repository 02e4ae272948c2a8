# For tests in a PID namespace or a cgroup of their own. Load it after any other file here.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

CROWD=$TARGETS/crowd.py

# Starts an idle interpreter as PID 1 of a new namespace. Commands after "${INSIDE[@]}" run there.
start_namespace() {
    start_target unshare --pid --fork --mount-proc --kill-child "$1" "$CROWD" paced
    await ready
    INSIDE=(nsenter --target "$(pgrep -P "$TARGET")" --pid --mount --wd="$PWD")
}

start_tracer_inside() {
    local program=$EVALSNOOP
    EVALSNOOP=${INSIDE[0]} start_tracer "${INSIDE[@]:1}" "$program" "$@"
}

stop_tracer_inside() {
    kill -INT "$(pgrep -P "$TRACER")"
    finish "$TRACER"
}

# Sets $GROUP to a new cgroup below our own, which is removed when the test ends.
make_cgroup() {
    NAME=$(sed -n 's|^0::\(.*[^/]\)\?/\?$|\1|p' /proc/self/cgroup)/evalsnoop-test-$$
    GROUP=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)$NAME
    mkdir -p "$GROUP"/{traced/below,other}
}

# remove_cgroup FOLDER: with all below it, once its killed members have gone.
remove_cgroup() {
    eventually grep -qx "populated 0" "$1/cgroup.events"
    find "$1" -depth -type d -delete
}

teardown() {
    end_processes
    [[ -z ${GROUP:-} ]] || remove_cgroup "$GROUP"
}

# within_cgroup FOLDER COMMAND...
within_cgroup() {
    sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"
}
