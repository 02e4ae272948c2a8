# Timelines in Perfetto's trace processor, and on one clock.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/trace

NESTING="select coalesce(parent.name, '') || '>' || slice.name || ' ' || count(*) from slice
    left join slice parent on slice.parent_id = parent.id group by parent.name, slice.name
    union all select name from stats where severity != 'info' and value > 0"

# bats test_tags=needs:download
@test "trace: Perfetto nests calls that began before the attach, and those still open" {
    start_target "$PYTHON" "$TARGETS/nested.py"
    await ready
    local tracers=()
    for case in out.trace.json: verbose.pfw:log-event=Verbose compact.pfw:log-event=Compact; do
        PERFFLOW_OPTIONS=${case#*:} start_tracer trace -f 'nested.py:[a-z]*' -p "$TARGET" -o "${case%:*}"
        tracers+=("$TRACER")
    done
    tell
    await "done"
    is_in "read 0x0" "$TARGET"
    for tracer in "${tracers[@]}"; do
        stop_tracer "$tracer"
    done
    for file in out.trace.json verbose.pfw compact.pfw; do
        same "$(perfetto "$file" "$NESTING" | LC_ALL=C sort | xargs)" \
            ">late 1 >outer 1 inner>twig 3000 late>later 1 later>last 1 middle>inner 1 outer>middle 1 twig>leaf 3000"
    done
}

# bats test_tags=needs:download
@test "trace: Perfetto nests the calls on both sides of a gap" {
    overflow out.trace.json
    same "$(perfetto out.trace.json "select 'misnested ' || count(*) from slice join slice parent
        on slice.parent_id = parent.id where slice.ts + slice.dur > parent.ts + parent.dur
        union all select name from stats where severity != 'info' and value > 0")" "misnested 0"
}

@test "trace: times and the duration count from the same start" {
    for name in out.jsonl out.json; do
        "$EVALSNOOP" trace -f 'nested.py:*' -o $name -- "$PYTHON" "$TARGETS/nested.py" </dev/null
    done
    lines_hold '.[-1].duration_ns as $whole | map(.time_ns // empty) | min > 0 and max <= $whole'
    holds out.json '(.start_unix_ns + .duration_ns) as $last | .start_unix_ns as $first |
        all(.calls[]; .start_unix_ns >= $first and .start_unix_ns + .duration_ns <= $last + 1000)'
    start_target "$PYTHON" "$TARGETS/nested.py"
    await ready
    start_tracer trace -p "$TARGET" -o out.jsonl
    tell
    await "done"
    stop_tracer_when_blocked
    # Calls that are still open are closed when tracing ends.
    lines_hold '.[-1].duration_ns == (map(.time_ns // empty) | max)'
}
