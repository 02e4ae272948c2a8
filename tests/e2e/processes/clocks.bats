# Time namespaces, which shift the clocks of the tracer, of the target, or of both.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

load ../../support/helpers
load ../../support/sampling

SHIFTED=(unshare --time --fork --kill-child)

@test "a wait is as long as it was, whichever way the clocks are shifted" {
    start_target "${SHIFTED[@]}" --monotonic 5000 "$STOCK" "$TARGETS/crowd.py" paced
    await ready
    pid=$SAID program=$EVALSNOOP
    for seconds in 1000 -3; do
        EVALSNOOP=unshare start_tracer "${SHIFTED[@]:1}" --monotonic "$seconds" \
            "$program" profile --off-cpu -o out.json -p "$pid"
        tell napping
        await "done"
        kill -INT "$(pgrep -P "$TRACER")"
        finish "$TRACER"
        # The first wait began before the attach, and the last has not ended.
        shows '(waited_ms(true) - .duration_ns / 1e6 | fabs) < 1000 and waited_ms(within("napping")) > 290 and
            waited_ms(within("wait")) > 0'
    done
}

@test "events have the time of day, by the tick counter and by a shifted CLOCK_MONOTONIC" {
    touch nothing
    sources=/sys/devices/system/clocksource/clocksource0/available_clocksource
    for shown in "$sources" nothing; do
        before=$(date +%s)
        "${SHIFTED[@]}" --mount --monotonic 1000 sh -c 'mount --bind "$0" "$1" && shift && exec "$@"' \
            "$shown" "$sources" "$EVALSNOOP" trace -f brief -o out.jsonl -- \
            "${SHIFTED[@]}" --monotonic 5000 "$PYTHON" "$TARGETS/crowd.py" brief
        jq -s '.[0].start_unix_ns as $start | {times: map(select(.name == "brief") | ($start + .time_ns) / 1e9),
            after_start: map(select(.name == "brief").time_ns > 0)}' out.jsonl >out.json
        holds out.json ".after_start == [true, true] and all(.times[]; . >= $before and . <= $(date +%s) + 1)"
    done
}

@test "a process that is older than the tracer's boot time is not taken to be starting up" {
    # unshare shifts a clock by whole seconds. The target must be over a second old, so that the
    # shifted time of boot can lie between its start and now.
    start_target sh -c 'sleep 1.1; echo ready; read -r _'
    await ready
    read -r uptime _ </proc/uptime
    run -1 timeout -s KILL "$PATIENCE" "${SHIFTED[@]}" --boottime "-${uptime%.*}" "$EVALSNOOP" profile -p "$TARGET"
    contains "$output" "found no Python interpreter"
}
