# The HTML page, in a browser. readers/page.py has the steps of each scenario.

# bats file_tags=unprobed
load ../../support/helpers
load ../../support/recordings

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
    edit calls.json '.lost.table_full = 1234' lossy.json
    rm calls.json
    "$EVALSNOOP" report lossy.json -o page.html
    browse tables page.html
}

@test "opcodes have bars, and pairs a heat map" {
    recording opcodes
    "$EVALSNOOP" report opcodes.json -o page.html
    browse opcodes page.html
}

@test "source is coloured by how well it specialises" {
    "$EVALSNOOP" report "$ROOT/tests/samples/opcodes-sites.v1.json" -o page.html
    browse specialising page.html
}

@test "a differential flame graph is red where it grew and blue where it shrank" {
    recording profile
    edit profile.json '.stacks[2].cpu_ns = 9e8 | .stacks[0].cpu_ns = 2e8 | .stacks[3].frames[0] = 0' after.json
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

# show SCENARIO RECORDING [FILTER]: makes the page of a recording, and goes through the scenario.
show() {
    recording "$2"
    edit "$2.json" "${3:-.}" shown.json
    "$EVALSNOOP" report shown.json -o page.html
    browse "$1" page.html
}

@test "services are listed with their totals, and choosing one narrows the page" {
    show services services
}

@test "the view is in the address: Back, Forward and a reload show what the controls say" {
    show history profile
}

@test "a click selects that very function, and a change of view keeps the zoom and the selection" {
    show selection profile '.frames[4].name = "workers"'
}

@test "the keyboard zooms, picks and sorts, and a name can be copied" {
    show keyboard profile
}

@test "every figure says what it is, and an estimate on how many samples it rests" {
    show estimates leaks
    show holders gil
    show waiting waits
}

@test "one switch folds libraries, in stacks and in calls, and glue is folded at first" {
    show folding layered
    recording callbacks
    "$EVALSNOOP" report callbacks.json --own -o page.html
    browse own_calls page.html
}

@test "without times, a row shows only its callers and callees" {
    "$EVALSNOOP" report "$ROOT/tests/samples/calls-no-time.v1.json" -o page.html
    browse untimed page.html
}

@test "a comparison of latencies has their counts, and no graph" {
    recording calls
    edit calls.json '.functions[2] += {min_ns: 2048, max_ns: 2303, histogram: [{min_ns: 2048, count: 30}]}' after.json
    "$EVALSNOOP" diff calls.json after.json --weight p50 -o page.html
    browse latencies page.html
}

@test "lines are annotated source, with what was missed" {
    show source lines
}

@test "a narrow, dark page shows its figures, and its labels can be read" {
    show narrow calls
    show dark profile
}

@test "the page shows several processes apart, and says so if nothing was recorded" {
    show processes profile '.settings["per-process"] = true | .stacks[].pid = 41 | .stacks[3].pid = 77 |
        .processes += [{pid: 77, id: 77, command: "python3 worker.py", runtime: "CPython 3.11.2"}]'
    for sample in "$ROOT"/tests/samples/*.v1.json; do
        "$EVALSNOOP" report "$sample" -o "whole-${sample##*/}.html"
        jq '.lost.late_attach = 1 | .exit_status = 3 | del((.[] | arrays), .settings.pid)' "$sample" |
            "$EVALSNOOP" report - -o "empty-${sample##*/}.html"
    done
    browse empty empty-*.html
    browse headings whole-*.html
}

@test "memory over time is plotted, for the process that is picked" {
    "$EVALSNOOP" report "$ROOT/tests/samples/allocs-peak.v1.json" -o page.html
    browse levels page.html
}

@test "one page shows every part of a recording, and each part works by itself" {
    jq -sc '(.[0] | del(.functions, .edges)) + {verb: "record", parts: .}' \
        "$ROOT"/tests/samples/{calls,allocs-live,profile,gc}.v1.json >run.json
    "$EVALSNOOP" report run.json -o page.html
    browse parts page.html
}
