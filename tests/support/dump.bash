# For the tests of `dump` and of `profile --tasks`. Load helpers.bash first.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# The one environment that has all the servers.
use_servers() {
    use_conda python=3.13 aiohttp uvloop gevent gunicorn
}

# start_scene INTERPRETER SCENE [ARGUMENT]: of targets/awaiting.py.
start_scene() {
    start_target "$1" "$TARGETS/awaiting.py" "${@:2}"
    await ready
}

# start_server aiohttp|uvloop|gevent: starts it as $SERVER, and puts it under load.
start_server() {
    if [[ $1 == gevent ]]; then
        PYTHONPATH=$TARGETS HOME=$PWD start_target "$CONDA/bin/python3" -m gunicorn -k gevent \
            -b "unix:$1.socket" --log-level error served:app
    else
        start_target "$CONDA/bin/python3" "$TARGETS/served.py" "$1" "$1.socket"
    fi
    # shellcheck disable=SC2034
    SERVER=$TARGET
    eventually grep -q " 00010000 .* $1.socket\$" /proc/net/unix # it listens
    start_target "$STOCK" "$TARGETS/served.py" load "$1.socket"
    await ready
}

# dump [OPTION...]: of $TARGET, into out.json.
dump() {
    "$EVALSNOOP" dump -p "$TARGET" -o out.json "$@"
}

# dumped FILTER: it must hold for out.json. Each row has `stack`, a list of [name, file, line], and
# `path`, its names with ";" between them. `named(TABLE)` is an object of the rows by their names.
dumped() {
    holds out.json '.frames as $frames | def named(table): table | INDEX(.name);
        (.threads[]?, .tasks[]?, .greenlets[]?, .stacks[]?) |=
            (.stack = (.frames | map($frames[.] | [.name, .file, .line])) |
                .path = (.stack | map(.[0] | sub(".*\\."; "")) | join(";"))) | '"$1"
}

# agrees TABLE: each that expected.json has is in the dump, with the same thread and the same frames.
agrees() {
    dumped "$(jq -c ".$1" expected.json) as \$expected | named(.$1) as \$found |
        (\$expected | length) > 0 and
        \$expected == (\$expected | with_entries(.value = (\$found[.key] | {tid, frames: .stack})))"
}

# shows_scene: out.json has all that `awaiting.py tasks` says of itself.
shows_scene() {
    agrees threads
    agrees tasks
    dumped "(.tasks | length) == $(jq '.tasks | length' expected.json) and (.threads | length) == 5
        and .lost == {} and all(.tasks[]; .state == \"awaiting\")"
    dumped "(.tasks | INDEX(.id)) as \$tasks |
        (.awaits | map([\$tasks[.waiter, .awaited | tostring].name]) | sort) ==
        $(jq -c .waits expected.json)"
    dumped '[.tasks[] | select(.cycle > 0).name] | sort == ["egg", "hen"]'
}
