# `serve`: what it says. serve_http.bats has how it treats its clients.
# shellcheck disable=SC2016  # the conditions in single quotes are evaluated at each try

load ../../support/serving

start_gunicorn() {
    use_gunicorn
    start_target "$PYTHON" -m gunicorn --workers 4 \
        --max-requests 15 --bind 127.0.0.1:0 --error-logfile gunicorn.log storefront:application
    SHOP=$(said gunicorn.log 'Listening at: \K\S+')
}

pprof() {
    PPROF_TMPDIR=$PWD no_proxy='*' go tool pprof -top "${@:2}" "$URL/debug/pprof/$1"
}

# heaviest PROFILE [OPTION...]: the function with the most of its own.
heaviest() {
    pprof "$@" | awk 'found { print $6; exit } $1 == "flat" { found = 1 }'
}

@test "Prometheus counts gunicorn's requests exactly, as its workers are recycled" {
    start_gunicorn
    start_server -p "$TARGET" -f handler
    cat >prometheus.yml <<END
scrape_configs:
  - {job_name: evalsnoop, scrape_interval: 1s, static_configs: [{targets: ['${URL#http://}']}]}
END
    start_prometheus
    for _ in {1..10}; do
        URL=$SHOP get '/?n=[1-19]' --fail >/dev/null
        URL=$SHOP get '/?nap=0.1' --fail >/dev/null
        before=$(scrape && metric 'function_calls_total')
        ((before >= ${last:-0}))
        last=$before
    done
    (($(grep -c 'Booting worker' gunicorn.log) >= 12))

    eventually answers 'evalsnoop_function_calls_total{function="handler"}' '. == 200'
    answers 'evalsnoop_function_duration_seconds_count' '. == 200'
    answers 'histogram_quantile(0.99, evalsnoop_function_duration_seconds_bucket)' '. > 0.067 and . < 5'
    answers 'histogram_quantile(0.5, evalsnoop_function_duration_seconds_bucket)' '. < 0.067'
    answers 'evalsnoop_function_duration_seconds_sum' '. >= 1'
    answers 'resets(evalsnoop_function_calls_total[5m])' '. == 0'
    scrape
    metrics_are_sound
    same "$(metric 'lost_total\{source="exact"')" 0
    stop_tracer
}

# bats test_tags=cpython-313,agent,since:313
@test "with --duty off, opcodes and allocations are exact, and outlive their process" {
    start_target bash -c '"$@"; echo gone; read -r' - "$PYTHON" "$TARGETS/work.py"
    await ready
    start_server -p "$TARGET" --duty off -f unit
    tell 5000
    await "done"
    eventually reaches 'opcodes_total\{opcode="MATCH_MAPPING",' 5000
    same "$(metric 'interpreters\{probed="true"')" 1
    tell 1
    tell end
    await gone
    eventually reaches 'interpreters' 0
    same "$(metric 'opcodes_total\{opcode="MATCH_MAPPING",')" 5001
    same "$(metric 'allocated_objects_total\{type="Widget",module="__main__",')" 5001
    same "$(metric 'function_calls_total\{function="unit",file=".*/work.py",line="15",')" 5001
    run -1 grep -i estimate metrics
    metrics_are_sound
    tell
    finish "$TRACER"
}

@test "estimates are marked: opcodes and allocations by default, and everything under --duty" {
    for duty in "" --duty=1m/10m; do
        serve_script busy.py -f nap ${duty:+"$duty"}
        eventually eval 'scrape && grep -q "^evalsnoop_gc_pause" metrics && grep -q "^evalsnoop_opcodes" metrics &&
            grep -q "^evalsnoop_function_calls" metrics'
        metrics_are_sound
        exact=$(grep -v 'estimated="true"' metrics | grep -oE '^evalsnoop_(opc|alloc|func|gc|gil)' | sort -u | xargs)
        same "$exact" "$([[ $duty ]] || echo evalsnoop_func evalsnoop_gc evalsnoop_gil)"
        contains "$(grep 'HELP evalsnoop_opcodes' metrics)" "an estimate"
        stop_tracer
        tell
    done
    same "$(metric 'duty_ratio\{probes="calls"')" 0.1
}

# bats test_tags=cpython-313,agent,gil
@test "GC pauses and GIL waits are histograms" {
    serve_script busy.py
    eventually eval 'scrape && (($(metric "gc_pause_seconds_count\{generation=\"2\"") > 10))'
    (($(metric gil_wait_seconds_count) > 0))
    [[ $(metric gil_held_seconds_total) != 0 && $(metric gc_pause_seconds_sum) != 0 ]]
    metrics_are_sound
}

@test "a wait for the GIL grows in the metrics while it is open" {
    start_target "$PYTHON" "$TARGETS/stuck.py" behind_c
    await ready
    start_server --duty off -p "$TARGET"
    tell
    await stuck
    eventually eval 'scrape && (($(metric gil_wait_seconds_sum | cut -d. -f1) >= 1))'
    metrics_are_sound
}

@test "series are capped, the rest is folded into one, and odd names stay text" {
    serve_script many.py --duty off -f 'job*' --max-series 1000
    for total in 400 800; do
        tell 400
        await "done"
        eventually reaches function_calls_total "$total"
        same "$(metric function_duration_seconds_count)" "$total"
        (($(grep -vc '^#' metrics) <= 1000))
    done
    (($(metric 'function_calls_total\{function="\[other\]"') > 700))
    (($(metric 'allocated_objects_total\{type="\[other\]"') > 700))
    (($(metric folded_rows_total) > 0))
    grep -qF 'file="odd \"\\\\n\\x1b' metrics || { grep -m 1 file= metrics; false; }
    metrics_are_sound
}

@test "go tool pprof reads the CPU profile, of a stock interpreter too, and / is the report" {
    start_target "$STOCK" "$TARGETS/busy.py"
    await ready
    start_server -p "$TARGET" -F 499 -f burn
    same "$(heaviest 'profile?seconds=2')" burn
    contains "$(pprof 'profile?seconds=1')" "Type: cpu"
    same "$(get /healthz)" ok

    get / --fail | grep -oP 'id="recording">\K.*' >out.json
    holds out.json '.duration_ns > 3e9 and (.stacks | length) > 0 and any(.frames[]; .name == "burn")'
    scrape
    same "$(metric 'interpreters\{probed="false"')" 1
    contains "$(cat "$LOG")" "is a stock"
    contains "$(cat "$LOG")" "serve --inject"
    metrics_are_sound
}

# The server rations profiles, so each try that fails is followed by a pause.
# bats test_tags=sanitized,cpython-313,stock-311
@test "go tool pprof reads allocs and heap" {
    serve_script hoard.py
    eventually eval '[[ $(heaviest allocs) == drop ]] || ! sleep 0.5'
    contains "$(pprof allocs)" "Type: alloc_space"
    same "$(heaviest 'allocs?seconds=2')" drop
    same "$(heaviest 'heap?seconds=2')" keep
    stop_tracer

    start_server -p "$TARGET" --heap
    eventually eval '[[ $(pprof heap -unit MB) =~ \ [45][0-9](\.[0-9]+)?MB\ .*\ keep ]] || ! sleep 0.5'
    contains "$(pprof heap)" "Type: inuse_space"
}

# bats test_tags=core
@test "a launched command is counted from its start, and gives its status" {
    mkfifo hold
    start_server -f unit -- "$PYTHON" -c "import sys; sys.path[0] = '$TARGETS'
import work; work.rounds(42); open('hold').read(); sys.exit(7)"
    eventually reaches function_calls_total 42
    : >hold
    status=0
    finish "$TRACER" || status=$?
    same "$status" 7
}

# bats test_tags=core
@test "other tracers still find room, and a killed server leaves nothing armed" {
    start_target "$PYTHON" "$TARGETS/work.py" spin
    await ready
    idle=$(armed "$TARGET")
    start_server -p "$TARGET" -f unit --duty off
    "$EVALSNOOP" calls -p "$TARGET" -d 100ms -o out.json
    [[ $(armed "$TARGET") != "$idle" ]]
    kill -KILL "$TRACER"
    eventually is_armed "$idle"
}

# as_the_unit CAPABILITY...: sets $WRAPPER to run a command as systemd runs our service: as an
# ordinary user with just those capabilities. It enters the target's PID namespace.
as_the_unit() {
    local list
    list=-all$(printf ',+%s' "${@#CAP_}" | tr '[:upper:]' '[:lower:]')
    WRAPPER=(nsenter --target "$(pgrep -P "$TARGET")" --pid --mount setpriv --reuid 61001
        --regid 61001 --clear-groups --no-new-privs --bounding-set "$list" --inh-caps "$list"
        --ambient-caps "$list")
}

@test "the unit's capabilities trace another user's interpreter, and none of them is spare" {
    read -ra all < <(sed -n 's/^AmbientCapabilities=//p' "$ROOT/packaging/evalsnoop.service.in")
    # Through descriptors, since these users may not be able to reach the checkout.
    exec {binary}<"$EVALSNOOP"
    EVALSNOOP=/proc/self/fd/$binary
    start_target unshare --pid --fork --mount-proc --kill-child "$PYTHON" -c "
import ctypes, os, sys; sys.path[0] = '$TARGETS'; import work
os.setgid(61002); os.setuid(61002); ctypes.CDLL(None).prctl(4, 1); work.serve()"
    await ready
    for spared in "${all[@]}"; do
        mapfile -t rest < <(printf '%s\n' "${all[@]}" | grep -vx "$spared")
        as_the_unit "${rest[@]}"
        run -1 "${WRAPPER[@]}" "$EVALSNOOP" calls -p 1 -d 100ms
    done
    as_the_unit "${all[@]}"
    start_server -f unit
    tell 300
    eventually reaches function_calls_total 300
}
