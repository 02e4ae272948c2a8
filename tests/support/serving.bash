# For the tests of `serve`, `top` and --duty. Servers take a free loopback port.
# shellcheck disable=SC2034,SC2153  # the variables are shared with the other files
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

# start_host ARGUMENT...: serves the service "init", whose children `start_service` then starts.
start_host() {
    start_target env OTEL_SERVICE_NAME=init "$PYTHON" -c 'import os, sys
print("ready", flush=True)
for line in sys.stdin: os.posix_spawnp("bash", ["bash", "-c", line], os.environ)'
    await ready
    HOST_IN=$TARGET_IN
    start_server -p "$TARGET" "$@"
}

# start_service NAME SCRIPT: runs a script of targets/ as $TARGET, in the latest host.
start_service() {
    local pipes
    pipes=$(mktemp -u service.XXXXXX)
    mkfifo "$pipes.in" "$pipes.out"
    # shellcheck disable=SC2016  # for the shell that starts the script
    printf 'OTEL_SERVICE_NAME=%q sh -c %q - %q %q <%s >%s\n' "$1" 'echo "pid $$"; exec "$@"' \
        "$PYTHON" "$TARGETS/$2" "$pipes.in" "$pipes.out" >&"$HOST_IN"
    exec {TARGET_IN}>"$pipes.in" {TARGET_OUT}<"$pipes.out"
    await pid
    TARGET=$SAID
    await ready
    [[ ${WRAPPER[*]} ]] || scrape # a server takes in new processes before it answers
}

# start_prometheus: runs it at $PROMETHEUS with prometheus.yml, after the words in $WRAPPER.
start_prometheus() {
    "${WRAPPER[@]}" prometheus --config.file prometheus.yml --storage.tsdb.path data \
        --web.listen-address 127.0.0.1:0 2>prometheus.log 3>&- &
    STARTED+=($!)
    PROMETHEUS=http://$(said prometheus.log 'Listening on" address=\K127.0.0.1:[1-9]\d*')
}

# results QUERY FILTER: the jq filter is true of the list of the query's results.
results() {
    "${WRAPPER[@]}" curl -s --noproxy '*' --max-time "$PATIENCE" "$PROMETHEUS/api/v1/query" \
        --data-urlencode "query=$1" >answer.json &&
        jq -e ".data.result | $2" answer.json >/dev/null 2>&1
}

# answers QUERY FILTER: the jq filter is true of the query's one value.
answers() {
    results "$1" "length == 1 and (.[0].value[1] | tonumber | $2)"
}
