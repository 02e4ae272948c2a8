# Showing, merging and comparing recordings of `calls --no-time`.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

UNTIMED=$ROOT/tests/samples/calls-no-time.v1.json
TIMED=$ROOT/tests/samples/calls.v1.json

@test "text, its callers and csv have counts, and no times" {
    run -0 squeezed "$EVALSNOOP" report "$UNTIMED" --sort resumes
    contains "$output" $'CALLS SHARE PRIMITIVE CALLS RESUMES FUNCTION\n 30 100.0% 3 4 walk (tree.py:5)'
    run -0 squeezed "$EVALSNOOP" report "$UNTIMED" --callers -f walk
    contains "$output" $'CALLS SHARE FUNCTION\n 30 0.0% walk (tree.py:5)\n 27 0.0% called by walk'
    contains "$(squeezed "$EVALSNOOP" report "$UNTIMED" --table edges)" " 3 main (app.py:1) walk"
    run -0 "$EVALSNOOP" report "$UNTIMED" --format csv -f walk
    same "${lines[*]//$'\r'/}" \
        'name,file,line,calls,primitive_calls,resumes,open_at_start,open_at_end "walk","tree.py",5,30,3,4,1,2'
}

@test "the tree leads first to the most calls, and --own keeps the functions that it does with times" {
    run -0 squeezed "$EVALSNOOP" report "$UNTIMED" --tree -n 1
    contains "$output" $' 1 0.0% main (app.py:1)\n5,000,000,000 100.0% └─ load'
    recording callbacks
    edit callbacks.json '.settings["no-time"] = true' untimed.json
    for file in callbacks untimed; do
        "$EVALSNOOP" report $file.json --own | grep -o '[a-z]* ([a-z]*.py:1)' | sort >$file.names
    done
    diff callbacks.names untimed.names
    same "$(wc -l <untimed.names)" 5
}

@test "pstats has the counts, and no number for a time" {
    "$EVALSNOOP" report "$UNTIMED" -o out.pstats
    contains "$(/usr/bin/python3 "$READERS/pstats_file.py" out.pstats)" \
        '"primitive": 3, "calls": 30, "self": NaN, "cumulative": NaN, "callers": {"walk": [27, 3, NaN, NaN]'
}

@test "callgrind and pprof weigh by calls" {
    requires callgrind_annotate
    requires go
    "$EVALSNOOP" report "$UNTIMED" -o out.callgrind
    run -0 squeezed callgrind_annotate --auto=no --show-percs=no --tree=calling out.callgrind
    contains "$output" "Events recorded: Calls"
    contains "$output" "5,000,000,031 PROGRAM TOTALS"
    "$EVALSNOOP" report "$UNTIMED" -o out.pb.gz
    run -0 pprof -top out.pb.gz
    contains "$output" "Type: calls"
    contains "$output" "of 5000000031 total"
}

@test "what needs times is refused, before tracing or in a report" {
    for case in '--hist:--hist needs times' '--sort self:for calls --no-time' \
        "--weight total:calls --no-time has no weight 'total'"; do
        read -ra words <<<"${case%:*}"
        run -2 "$EVALSNOOP" report "$UNTIMED" "${words[@]}"
        contains "$output" "${case#*:}"
        run -2 "$EVALSNOOP" calls --no-time "${words[@]}" -- true
        contains "$output" "${case#*:}"
    done
    run -2 "$EVALSNOOP" record --no-time --slowest 3 -- true
    contains "$output" "--slowest needs times"
    run -2 "$EVALSNOOP" diff "$TIMED" "$UNTIMED" --weight p99
    contains "$output" "calls --no-time has no weight 'p99'"
}

@test "a merge with a recording that has times keeps only the counts, in either order" {
    "$EVALSNOOP" report "$UNTIMED" "$UNTIMED" -o twice.json
    holds twice.json '[.functions[].calls] == [1e10, 60, 2] and .settings["no-time"]'
    run -0 "$EVALSNOOP" report "$TIMED" "$UNTIMED" -o first.json
    contains "$output" "some of the recordings were made with --no-time"
    "$EVALSNOOP" report "$UNTIMED" "$TIMED" -o second.json
    diff <(jq -S . twice.json) <(jq -S . first.json)
    diff <(jq -S . twice.json) <(jq -S . second.json)
}

@test "diff compares calls, also with a recording that has times, but guards only like with like" {
    edit "$UNTIMED" '.functions[1].calls = 45' more.json
    contains "$(squeezed "$EVALSNOOP" diff "$UNTIMED" more.json)" " 30 45 +15 +50.0% walk"
    run -1 "$EVALSNOOP" diff "$UNTIMED" more.json -f walk --fail-above 10
    contains "$output" "calls grew from 30 to 45"
    jq -c '{format_version, verb: "record", parts: [.]}' "$TIMED" >whole.json
    run -0 squeezed "$EVALSNOOP" diff whole.json more.json
    contains "$output" " 30 45 +15 +50.0% walk"
    run -1 "$EVALSNOOP" diff "$TIMED" "$UNTIMED" --fail-above 10
    contains "$output" "the recordings differ in --no-time"
}
