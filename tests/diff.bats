# Comparing two recordings.

load helpers
load recordings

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
    recording opcodes && recording allocs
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
    recording calls && recording allocs
    run -2 "$EVALSNOOP" diff calls.json
    for percent in -1 nan 5x . 1e3; do
        run -2 "$EVALSNOOP" diff calls.json calls.json --fail-above "$percent"
    done
    run -2 "$EVALSNOOP" diff calls.json calls.json --fail-above 1 --normalize
    run -2 "$EVALSNOOP" diff calls.json calls.json --format pprof
    contains "$output" "choose one of: text, json, html, csv, folded"
    run -1 "$EVALSNOOP" diff calls.json allocs.json
    contains "$output" "cannot compare a recording of calls with one of allocs"
}

@test "--normalize compares profiles of different lengths" {
    recording profile
    edit profile.json '.stacks[].samples *= 3' after.json
    contains "$("$EVALSNOOP" diff profile.json after.json --normalize)" "0 of 2 rows changed"
}

@test "flamegraph.pl draws the differential folded stacks" {
    recording profile
    edit profile.json '.stacks[2].samples = 90' after.json
    "$EVALSNOOP" diff profile.json after.json -o out.folded
    grep -Fx 'main (app.py);parse (app.py) 30 90' out.folded
    contains "$(perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl out.folded)" \
        "parse (app.py) (90 samples, 56.25%; +37.50%)"
}
