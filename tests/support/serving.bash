# For the tests of `serve`, `top` and --duty. Servers take a free loopback port.
# shellcheck disable=SC2034  # the variables are for the files that load this one
load "${BASH_SOURCE%/*}/probes"

# said FILE PATTERN: waits until the file has a match, and prints it.
said() {
    eventually grep -s -m 1 -oP "$2" "$1"
}

# start_server ARGUMENT...: runs `serve` as $TRACER at $URL, after the words in $WRAPPER.
start_server() {
    local log=serve${#STARTED[@]}.log
    "${WRAPPER[@]}" "$EVALSNOOP" serve --listen "${LISTEN:-127.0.0.1:0}" "$@" 2>"$log" 3>&- &
    TRACER=$! LOG=$log
    STARTED+=("$TRACER")
    said "$log" '^evalsnoop: tracing' >/dev/null || { cat "$log" && return 1; }
    URL=$(said "$log" 'listening on \Khttp://[^/]+')
}

# serve_script SCRIPT ARGUMENT...: starts a script of targets/, and serves it.
serve_script() {
    start_target "$PYTHON" "$TARGETS/$1"
    await ready
    start_server -p "$TARGET" "${@:2}"
}

get() {
    curl -sS --noproxy '*' --max-time "$PATIENCE" "${@:2}" "$URL$1"
}

status_of() {
    get "$@" -o /dev/null -w '%{http_code}'
}

scrape() {
    get /metrics --fail -o metrics
}

# metric PATTERN: the sum of the series in the last scrape that match.
metric() {
    grep -E "^evalsnoop_$1" metrics | awk '{ sum += $NF } END { printf "%.15g\n", sum }'
}

# reaches PATTERN VALUE: in a new scrape, the matching series add up to the value.
reaches() {
    scrape && [[ $(metric "$1") == "$2" ]]
}

# The last scrape passes promtool and two checks that it lacks: no series comes twice, and the
# buckets of each histogram rise to its count.
metrics_are_sound() {
    promtool check metrics <./metrics
    same "$(grep -v '^#' metrics | sed 's/ [^ ]*$//' | sort | uniq -d)" ""
    awk '/^#/ { next }
        /_bucket\{/ { if ($NF < last) exit 1; last = $NF; open = 1; infinite = /le="\+Inf"/; next }
        /^[a-z_]*_count[ {]/ && open { if (!infinite || $NF != last) exit 1; last = open = 0 }' metrics
}
