# Formats and recordings, from real runs.

# bats file_tags=core
load ../../support/helpers
load ../../support/recordings

# count VERB OPTION...: traces a program whose counts are the same each time. `run` gives it the same
# kind of standard output too, which Python's start-up depends on.
count() {
    run -0 env PYTHONHASHSEED=0 "$EVALSNOOP" "$@" -- "$PYTHON" -S "$TARGETS/call_tree.py"
}

# bats test_tags=sanitized
@test "report writes each verb's recording again byte for byte" {
    for verb in opcodes allocs calls "calls --per-process"; do
        # shellcheck disable=SC2086  # the verb may have an option
        count $verb -o live.json.gz
        "$EVALSNOOP" report live.json.gz --format json | cmp - <(zcat live.json.gz)
    done
}

@test "a live profile has the same samples in each reader" {
    "$EVALSNOOP" profile -F 499 --native -o live.json -- "$STOCK" -c 'import time
while time.process_time() < 0.3: pass'
    "$EVALSNOOP" report live.json --format json | cmp - live.json
    samples=$(jq '[.stacks[].samples] | add' live.json)
    ((samples > 20))
    for name in out.{pb.gz,folded,speedscope.json,vmprof}; do
        "$EVALSNOOP" report live.json --weight samples -o "$name"
    done
    contains "$(pprof -top out.pb.gz)" "of $samples total"
    same "$(awk '{ total += $NF } END { print total }' out.folded)" "$samples"
    holds out.speedscope.json ".profiles[0].endValue == $samples"
    holds <(/usr/bin/python3 "$READERS/vmprof_file.py" out.vmprof) \
        ".samples == $samples and any(.names[]; startswith(\"n:\"))"
}

@test "report shows what the live verb shows" {
    count opcodes -o saved.json
    for view in "--format csv" "--format pystats --base" "--format csv --table pairs" "--pairs -n 7"; do
        # shellcheck disable=SC2086  # several words
        count opcodes $view -o live
        # shellcheck disable=SC2086
        "$EVALSNOOP" report saved.json $view >again
        # The first line of a text report has the duration and the PID.
        diff <(sed 1d live) <(sed 1d again)
        (($(wc -l <live) > 10))
    done
}

has_intervals() {
    (($(zcat out.json.gz 2>/dev/null | wc -l) >= $1))
}

@test "intervals merge to the counts of the whole run" {
    start_target "$PYTHON" -c 'def step(): pass
print("ready", flush=True)
while input() == "go":
    for _ in range(1000): step()
    print("done", flush=True)'
    await ready
    start_tracer calls -p "$TARGET" -i 20ms -o out.json.gz
    for round in 1 2 3; do
        ask
        eventually has_intervals $((round * 3))
    done
    stop_tracer
    "$EVALSNOOP" report out.json.gz -o merged.json
    holds merged.json '.functions[] | select(.name == "step") | .calls == 3000 and
        .open_at_start + .open_at_end == 0 and ([.histogram[].count] | add) == 3000'
    holds merged.json '(.processes | length) == 1 and .settings.interval == null'
}

@test "csv has its headings once, however many intervals there are" {
    "$EVALSNOOP" opcodes -i 20ms -o out.csv -- "$PYTHON" -S -c 'import time
for _ in range(10): time.sleep(0.05)'
    same "$(grep -n '^name,' out.csv)" $'1:name,family,count,interval_start_unix_ns\r'
    (($(sed 1d out.csv | cut -d , -f 4 | sort -u | wc -l) > 1))
}

@test "pstats has cProfile's counts, for functions and for callers" {
    count calls -o ours.pstats
    "$PYTHON" -m cProfile -o theirs.pstats "$TARGETS/call_tree.py"
    for side in ours theirs; do
        "$PYTHON" "$READERS/pstats_file.py" $side.pstats | jq -S 'map(
            select((.file | endswith("call_tree.py")) and .name != "<module>") |
            {name, line, calls, primitive, callers: .callers | map_values(.[:2])}) |
            sort_by(.line)' >$side.json
    done
    holds ours.json 'length == 5 and .[0].calls == 1219 + 25'
    diff theirs.json ours.json
}

@test "callgrind_annotate adds a real run up to our times" {
    count calls -o saved.json
    "$EVALSNOOP" report saved.json -o out.callgrind
    run -0 squeezed callgrind_annotate --auto=no --show-percs=no --threshold=100 --inclusive=yes \
        out.callgrind
    contains "${output//,/}" "$(jq '[.functions[].self_ns] | add' saved.json) PROGRAM TOTALS"
    contains "${output//,/}" \
        "$(jq '.functions[] | select(.name == "checks").cumulative_ns' saved.json) $TARGETS/call_tree.py:checks"
}

@test "the CI guard passes on the same work and fails on more" {
    for step in before:14 same:14 more:15; do
        sed "s/fib(14)/fib(${step#*:})/" "$TARGETS/call_tree.py" >workload.py
        run -0 "$EVALSNOOP" opcodes -o "${step%:*}.json" -- \
            env PYTHONHASHSEED=0 "$PYTHON" -B -S workload.py
    done
    "$EVALSNOOP" diff before.json same.json --base --fail-above 0
    run -1 "$EVALSNOOP" diff before.json more.json --base --fail-above 1
    contains "$output" "count grew from"
}

@test "an attached process that is killed fails the guard" {
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    start_tracer calls -p "$TARGET" -o out.json
    ask 10
    kill -KILL "$TARGET"
    finish "$TRACER"
    run -1 "$EVALSNOOP" diff out.json out.json --fail-above 5
    contains "$output" "the process exited with status 137 (Killed)"
}

@test "a command that crashes is recorded as such, and fails the guard" {
    "$EVALSNOOP" calls -o good.json -- "$PYTHON" -c 'import json'
    run -139 "$EVALSNOOP" calls -o crashed.json -- "$PYTHON" -c 'import os; os.kill(os.getpid(), 11)'
    holds good.json '.exit_status == 0'
    contains "$("$EVALSNOOP" report crashed.json good.json)" "The command exited with status 139"
    run -1 "$EVALSNOOP" diff good.json crashed.json --fail-above 5
    contains "$output" "in the second recording, the command exited with status 139 (Segmentation fault)"
}

@test "a reader that has had enough ends the output without a word" {
    recording large 5000
    for handling in --default-signal --ignore-signal; do
        env "$handling=PIPE" "$EVALSNOOP" report 5000.json -n 0 2>errors | head -n 1
        same "${PIPESTATUS[0]} $(<errors)" "141 "
    done
    "$EVALSNOOP" trace -- "$PYTHON" -c 'import json' 2>errors | head -n 1
    same "${PIPESTATUS[0]}" 141
    [[ $(<errors) =~ ^evalsnoop:\ tracing\ PID\ [0-9]+\ .*\ with\ \`trace\`$ ]]
}

@test "calls --callers sees the callers and callees of the function that -f chooses" {
    count calls --callers -f even
    # Of even(0) to even(11), each makes n more calls, in turn of odd and of even.
    same "$(awk '/call_tree.py:[0-9]+\)$/ { $1 = $2 = $3 = $4 = $5 = $NF = ""; print }' <<<"$output" | sort | xargs)" \
        "12 called by checks 30 called by odd 36 calls odd 42 even"
}

@test "a real program's libraries and glue fold away, and the totals stay" {
    cat >app.py <<'END'
import copy, time
def work():
    while time.process_time() < 0.2:
        sorted([[1], [2]], key=copy.deepcopy)
work()
END
    "$EVALSNOOP" record --verbs profile,calls --native -F 999 -o run.json -- "$STOCK" app.py
    for view in --glue --lines --own; do
        "$EVALSNOOP" report run.json --part profile --weight samples "$view" -o "with$view.folded"
        same "$(awk '{ n += $NF } END { print n }' "with$view.folded")" "$(jq '[.parts[0].stacks[].samples] | add' run.json)"
    done
    grep -q 'Py_BytesMain.*;work .*;deepcopy' with--glue.folded
    grep -q '^<module> [^;]*;work .*;deepcopy' with--lines.folded
    run -1 grep -E '_PyEval_|Vectorcall|Py_BytesMain' with--lines.folded
    grep -qE '^<module> [^;]*;work \([^;]*app.py:4\) [0-9]+$' with--own.folded
    run -1 grep -E 'copy\.py|python3' with--own.folded
    run -0 "$EVALSNOOP" report run.json --part calls --own -n 0
    [[ $output == *"work (app.py:2)"* && $output != *deepcopy* ]]
    contains "$output" "$("$EVALSNOOP" report run.json --part calls | grep -o ', .* inside traced')"
}
