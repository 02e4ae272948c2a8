# Comparing two recordings.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

# bats test_tags=sanitized
@test "diff lists the rows that changed, the largest change first" {
    recording opcodes
    edit opcodes.json '.opcodes[0].count = 660 | del(.opcodes[2]) |
        .opcodes += [{name: "CALL", family: "CALL", count: 5}]' after.json
    same "$(squeezed "$EVALSNOOP" diff opcodes.json after.json)" \
        "diff of opcodes, opcodes by count: 3 of 4 rows changed

BEFORE AFTER CHANGE PERCENT NAME
 1,000 965 -35 -3.5% (total)
 100 0 -100 gone BINARY_OP
 600 660 +60 +10.0% LOAD_FAST
 0 5 +5 new CALL"
}

@test "--base, --table and --weight choose what is compared" {
    recording opcodes
    recording allocs
    edit opcodes.json '.opcodes[1].count = 100 | .opcodes[2].count = 300 | .pairs[1].count = 80' after.json
    contains "$("$EVALSNOOP" diff opcodes.json after.json --base)" "0 of 2 rows changed"
    contains "$(squeezed "$EVALSNOOP" diff opcodes.json after.json --table pairs)" \
        "75 80 +5 +6.7% BINARY_OP LOAD_FAST"
    edit allocs.json '.types[1].bytes *= 2' after.json
    "$EVALSNOOP" diff allocs.json after.json --weight bytes -o out.json
    holds out.json '.changes[0] == {name: "shop.Order", file: "", before: 9600, after: 19200} and
        .settings.before == 13520 and .settings.after == 23120'
    run -2 "$EVALSNOOP" diff allocs.json after.json --weight calls
}

@test "a function is matched after it moved, in another process and another checkout" {
    recording calls
    edit calls.json '.functions[] |= (.file = "/old/" + .file | .pid = 41)' before.json
    edit calls.json '.functions[] |= (.file = "/new/" + .file | .line += 7 | .pid = 99)' after.json
    contains "$("$EVALSNOOP" diff before.json after.json)" "6 of 6 rows changed"
    contains "$("$EVALSNOOP" diff before.json after.json --strip /old --strip /new/)" \
        "0 of 3 rows changed"
}

@test "--fail-above fails only above the limit, and still reports" {
    recording opcodes
    edit opcodes.json '.opcodes[2].count += 25' after.json
    "$EVALSNOOP" diff opcodes.json opcodes.json --fail-above 0
    "$EVALSNOOP" diff after.json opcodes.json --fail-above 0
    "$EVALSNOOP" diff opcodes.json after.json --fail-above 2.5%
    run -1 "$EVALSNOOP" diff opcodes.json after.json --fail-above 2.49
    contains "$output" "+25.0%"
    contains "$output" "count grew from 1,000 to 1,025, which is more than 2.49%"
    run -1 "$EVALSNOOP" diff opcodes.json after.json --fail-above 20 -f BINARY_OP
    "$EVALSNOOP" diff opcodes.json after.json --fail-above 0 -f 'LOAD_*'
    edit opcodes.json '.opcodes[2].count += 3' after.json
    "$EVALSNOOP" diff opcodes.json after.json --fail-above 0.3
}

@test "--fail-above does not pass on lost events, or on nothing" {
    recording calls
    edit calls.json '.lost.table_full = 9' after.json
    run -1 "$EVALSNOOP" diff calls.json after.json --fail-above 5
    contains "$output" "lost data (table_full)"
    run -1 "$EVALSNOOP" diff calls.json calls.json --fail-above 5 -f misspelt
    contains "$output" "neither recording has anything to compare"
    edit calls.json '.functions = []' after.json
    run -1 "$EVALSNOOP" diff calls.json after.json --fail-above 5
    contains "$output" "the second recording has nothing"
}

@test "wrong usage of diff is explained" {
    recording calls
    recording allocs
    run -2 "$EVALSNOOP" diff calls.json
    for percent in -1 nan 5x . 1e3; do
        run -2 "$EVALSNOOP" diff calls.json calls.json --fail-above "$percent"
    done
    run -2 "$EVALSNOOP" diff calls.json calls.json --fail-above 1 --normalize
    run -2 "$EVALSNOOP" diff calls.json calls.json --format pprof
    contains "$output" "choose one of: text, json, html, svg, csv, folded"
    run -1 "$EVALSNOOP" diff calls.json allocs.json
    contains "$output" "cannot compare a recording of calls with one of allocs"
}

@test "levels over time are never added up" {
    local peak=$ROOT/tests/samples/allocs-peak.v1.json
    run -2 "$EVALSNOOP" diff "$peak" "$peak" --table levels
    contains "$output" "cannot be added up"
    run -2 "$EVALSNOOP" report "$peak" --table levels --format folded
    contains "$output" "cannot be added up"
    "$EVALSNOOP" report "$peak" --table levels -o levels.csv
    (($(wc -l <levels.csv) == 1 + $(jq '.levels | length' "$peak")))
}

@test "--normalize compares profiles of different lengths" {
    recording profile
    edit profile.json '.stacks[].cpu_ns *= 3' after.json
    contains "$("$EVALSNOOP" diff profile.json after.json --normalize)" "0 of 5 rows changed"
}

# bats test_tags=sanitized
@test "flamegraph.pl draws the differential folded stacks" {
    flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    requires $flamegraph
    recording profile
    edit profile.json '.stacks[2].samples = 90' after.json
    "$EVALSNOOP" diff profile.json after.json --weight samples -o out.folded
    grep -Fx 'main (app.py);parse (app.py) 30 90' out.folded
    contains "$(perl $flamegraph out.folded)" \
        "parse (app.py) (90 samples, 56.25%; +37.50%)"
}

@test "profiles are compared by time, so that two rates can be" {
    recording profile
    recording waits
    edit profile.json '.settings.frequency = 99' slow.json
    edit profile.json '.settings.frequency = 990 | .stacks[].samples *= 10' fast.json
    run -0 "$EVALSNOOP" diff slow.json fast.json --fail-above 0
    contains "$output" "by cpu_ns: 0 of 5 rows changed"
    contains "$output" "100 / 1,000  (total)"
    run -1 "$EVALSNOOP" diff fast.json slow.json --fail-above 0 --weight samples
    contains "$output" "differ in --frequency: 990 in the first, 99 in the second"
    edit waits.json '.stacks[0].off_cpu_ns *= 2' longer.json
    run -1 "$EVALSNOOP" diff waits.json longer.json --fail-above 50
    contains "$output" "off_cpu_ns grew from 1.00 s to 1.90 s"
}

@test "gone and new mean in no stack, and a caller has its own row" {
    recording profile
    # parse now only calls inner, and run, which had no time of its own, is gone.
    edit profile.json '.stacks[2].frames += [3] | .stacks[3].frames[0] = 0' after.json
    run -0 squeezed "$EVALSNOOP" diff profile.json after.json
    self=${output%Cumulative:*} cumulative=${output#*Cumulative:}
    contains "${self#*Self:}" "~300 ms 0 ns -300 ms -100.0% 30 / 0 parse (app.py)"
    contains "$cumulative" "~200 ms 0 ns -200 ms gone 20 / 0 run (pool.py)"
    [[ $self != *gone* && $cumulative != *parse* ]]
    "$EVALSNOOP" diff after.json profile.json -o out.json
    holds out.json '[.changes[] | select(.status) | [.name, .status, .after, .cumulative_after]] ==
        [["run", "new", 0, 2e8]]'
}

@test "--fail-above fails on runs that are not alike, and names the cause" {
    recording calls
    while IFS='|' read -r before after message; do
        edit calls.json "$before" before.json
        edit calls.json "$after" after.json
        run -1 "$EVALSNOOP" diff before.json after.json --fail-above 5
        contains "$output" "cannot compare: $message"
        run -0 "$EVALSNOOP" diff before.json after.json -o out.json
        contains "$output" "warning: $message"
        contains "$(jq -r '.settings.warnings[]' out.json)" "$message"
    done <<'END'
.settings.function = ["*"]|.settings.function = ["load"]|the recordings differ in -f or --function: ["*"] in the first, ["load"]
.settings.duration = 2000000000|.settings.duration = 1000000000|the recordings differ in --duration: 2.00 s in the first, 1.00 s
.settings.function = ["load", "lost"]|.settings.function = ["load", "lost"]|the first recording was made with -f 'lost', which matched nothing
.exit_status = 1|.exit_status = 0|in the first recording, the command exited with status 1
.|.interrupted = true|in the second recording, the command was still running
END
    edit calls.json '.functions[1].name = "renamed"' after.json
    run -1 "$EVALSNOOP" diff calls.json after.json --fail-above 5 -f main -f load
    contains "$output" "-f 'load' matches nothing in the second recording"
    edit calls.json '.settings = {function: ["main", "load"], pid: 1, "max-entries": 9}' before.json
    edit calls.json '.settings = {function: ["load", "main"], pid: 2}' after.json
    "$EVALSNOOP" diff before.json after.json --fail-above 0
}

@test "a merge of unlike runs says so for ever after, and fails the guard" {
    recording calls
    edit calls.json '.settings.function = ["load"]' some.json
    "$EVALSNOOP" report calls.json some.json -o mixed.json
    "$EVALSNOOP" report mixed.json calls.json -o again.json
    run -1 "$EVALSNOOP" diff again.json calls.json --fail-above 5
    contains "$output" "the first recording is a merge of runs that differ in --function"
}

@test "an edge is matched after its caller moved, and edited lines are pointed out" {
    recording calls
    recording lines
    edit calls.json '.edges[].caller_line += 5 | .edges[0].calls += 1' after.json
    run -0 "$EVALSNOOP" diff calls.json after.json --table edges
    contains "$output" ": 1 of "
    contains "$output" "$(jq -r '.edges[0] | "\(.caller_name) > \(.name) ("' calls.json)"
    edit lines.json '.lines[].version = "1a"' before.json
    edit lines.json '.lines[].version = "2b"' after.json
    run -0 "$EVALSNOOP" diff before.json after.json --fail-above 0
    contains "$output" "warning: lines are matched by their numbers, but the text has changed in"
}

# timed FILE ROW...: a recording of calls. Each ROW is "NAME PID COUNT NANOSECONDS", and stands for
# that many calls that take from NANOSECONDS to a sixteenth more.
timed() {
    recording calls
    printf '%s\n' "${@:2}" | jq -Rc --slurpfile model calls.json -n '$model[0] + {edges: [], functions: [
        inputs / " " | {name: .[0], file: "app.py", line: 1, pid: (.[1] | tonumber)} +
        (.[2:] | map(tonumber) as [$count, $ns] | {calls: $count, total_ns: ($count * $ns), min_ns: $ns,
            max_ns: ($ns * 17 / 16 | floor), histogram: [{min_ns: $ns, count: $count}]})]}' >"$1"
}

# bats test_tags=sanitized
@test "percentiles and the mean are of each function, with the histograms of its processes merged" {
    timed before.json "pay 41 900 1024" "pay 42 100 4096" "ping 41 5000 128" "once 41 1 65536"
    timed after.json "pay 41 400 1024" "pay 42 600 4096" "ping 41 90000 128" "once 41 1 524288"
    same "$(squeezed "$EVALSNOOP" diff before.json after.json --weight p50 | tail -n 3)" "\
 135 ns 135 ns 0 ns 0.0% 6,001 / 91,001 (all as one)
1.09 us 4.35 us +3.26 us +300.3% 1,000 / 1,000 pay (app.py)
69.6 us 557 us +487 us +700.0% 1 / 1 once [too few] (app.py)"
    "$EVALSNOOP" diff before.json after.json --weight mean_ns -f pay -o out.json
    holds out.json '.changes | length == 1 and .[0].before == 1331 and .[0].after == 2867'
    run -1 "$EVALSNOOP" diff before.json after.json --weight p50 --fail-above 200
    contains "$output" "p50_ns of pay grew from 1.09 us to 4.35 us"
    run -0 "$EVALSNOOP" diff before.json after.json --weight p99 --fail-above 0
    contains "$output" "guarding p99_ns of 2 rows, each by itself; 1 more had a count under 100"
    "$EVALSNOOP" diff before.json after.json --weight p50 --fail-above 0 -f ping
    run -1 "$EVALSNOOP" diff before.json after.json --weight per-call --fail-above 100
    "$EVALSNOOP" diff before.json after.json --weight mean --fail-above 116
}

@test "the guard of a latency trusts neither one step of the histogram nor a few calls" {
    timed before.json "pay 41 200 1024" "pay 42 200 1100" "rare 41 99 1024"
    timed step.json "pay 41 400 1152" "rare 41 99 1024"
    timed steps.json "pay 41 400 1280" "rare 41 99 1024"
    run -0 "$EVALSNOOP" diff before.json step.json --weight p50 --fail-above 5
    contains "$output" "grew by just one step of the histogram"
    run -1 "$EVALSNOOP" diff before.json step.json --weight mean --fail-above 5
    run -1 "$EVALSNOOP" diff before.json steps.json --weight p50 --fail-above 5
    run -1 "$EVALSNOOP" diff before.json before.json --weight p99 --fail-above 5 -f pay -f rare
    contains "$output" "p99_ns needs a count of 100 in both recordings, and no row of -f 'rare' has that"
    run -2 "$EVALSNOOP" diff before.json step.json --weight p99 -o x.svg
    run -2 "$EVALSNOOP" diff before.json step.json --weight p99 --normalize
    run -2 "$EVALSNOOP" report before.json --weight p99
    recording gil
    edit gil.json '.threads[].tid += 7' later.json
    contains "$("$EVALSNOOP" diff gil.json later.json --weight p99)" "0 of 1 row changed"
    recording profile
    run -2 "$EVALSNOOP" diff profile.json profile.json --weight p99
}
