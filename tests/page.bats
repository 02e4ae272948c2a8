# The HTML page, in a browser. readers/page.py has the steps of each scenario.

load helpers
load recordings

browse() {
    TMPDIR=$BATS_RUN_TMPDIR /usr/bin/python3 "$READERS/page.py" "$@" 3>&-
}

@test "the flame graph zooms, searches, inverts and filters by thread" {
    recording profile
    "$EVALSNOOP" report profile.json -o page.html
    browse flame page.html
}

@test "tables sort and filter, a row shows its latencies, and loss is plain" {
    recording calls
    edit calls.json '.lost.table_full = 1234' lossy.json && rm calls.json
    "$EVALSNOOP" report lossy.json -o page.html
    browse tables page.html
}

@test "opcodes have bars, and pairs a heat map" {
    recording opcodes
    "$EVALSNOOP" report opcodes.json -o page.html
    browse opcodes page.html
}

@test "a differential flame graph is red where it grew and blue where it shrank" {
    recording profile
    edit profile.json '.stacks[2].samples = 90 | .stacks[0].samples = 20' after.json
    "$EVALSNOOP" diff profile.json after.json -o page.html
    browse diff page.html
}

@test "names are text on the page" {
    for verb in profile calls opcodes allocs; do
        recording awkward "$verb"
        "$EVALSNOOP" report "$verb.json" -o "$verb.html"
    done
    browse names ./*.html
}

@test "the page works with 100,000 distinct stacks" {
    recording large 100000
    "$EVALSNOOP" report 100000.json -o page.html
    browse large page.html
}
