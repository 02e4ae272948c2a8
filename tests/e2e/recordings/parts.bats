# `report` and `diff` on the files of `record`, whole and by part.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

# whole FILE VERB...: puts the made-up recordings of those verbs together.
whole() {
    local verb
    for verb in "${@:2}"; do
        recording "$verb"
    done
    (for verb in "${@:2}"; do cat "$verb.json"; done) |
        jq -sc '(.[0] | {format_version, host, start_unix_ns, duration_ns, processes}) +
            {verb: "record", settings: {}, lost: {}, parts: .}' >"$1"
}

# refused STATUS MESSAGE ARGUMENT...
refused() {
    run "-$1" "$EVALSNOOP" "${@:3}"
    contains "$output" "$2"
    contains "$output" "hint: "
}

# bats test_tags=arm64
@test "a saved recording with parts opens whole" {
    for sample in "$ROOT"/tests/samples/*.v1-parts.json; do
        "$EVALSNOOP" report "$sample" -o out.json
        jq -e --slurpfile out out.json \
            '. as $old | [paths(scalars)] | all(. as $p | ($old | getpath($p)) == ($out[0] | getpath($p)))' "$sample"
        contains "$("$EVALSNOOP" report "$sample")" "record over"
    done
}

# bats test_tags=sanitized
@test "a part reads as the recording of its verb does, in every format" {
    whole run.json calls profile opcodes
    while read -r verb options; do
        # shellcheck disable=SC2086  # the options are words
        cmp <("$EVALSNOOP" report run.json --part "$verb" $options) <("$EVALSNOOP" report "$verb.json" $options)
    done <<'END'
calls --sort p99 --hist
calls --format pstats
profile --format folded --threads
profile --format html
opcodes --format json --base
END
    "$EVALSNOOP" report run.json calls.json --part calls -o out.json
    same "$(jq '[.functions[].calls] | add' out.json)" $((2 * $(jq '[.functions[].calls] | add' calls.json)))
}

# bats test_tags=sanitized
@test "the whole has every part, each under its own view options, and wholes merge by verb" {
    whole run.json calls profile opcodes
    run -0 "$EVALSNOOP" report run.json --sort self --pairs --threads
    for alone in "calls.json --sort self" "opcodes.json --pairs" "profile.json --threads"; do
        # shellcheck disable=SC2086  # they are words
        contains "$output" "$("$EVALSNOOP" report $alone | tail -n +2)"
    done
    whole other.json opcodes allocs
    "$EVALSNOOP" report run.json other.json -o out.json
    holds out.json '[.parts[] | [.verb, .duration_ns / 1e9]] == [["calls", 1], ["profile", 1], ["opcodes", 2], ["allocs", 1]]
        and ([.parts[2].opcodes[].count] | add) == 2000'
}

@test "a format, a table or a weight chooses the one part that has it, and else asks" {
    whole run.json calls profile gil
    cmp <("$EVALSNOOP" report run.json --format callgrind) <("$EVALSNOOP" report calls.json --format callgrind)
    cmp <("$EVALSNOOP" report run.json --table edges) <("$EVALSNOOP" report calls.json --table edges)
    cmp <("$EVALSNOOP" report run.json --weight cpu_ns --format svg) <("$EVALSNOOP" report profile.json --format svg)
    refused 2 "choose one with --part: profile, gil" report run.json -o out.svg
    refused 2 "no part of the recording can be shown as lcov" report run.json -o out.lcov
    refused 1 "its parts are: calls, profile, gil" report run.json --part gc
    refused 2 "--part cannot name 'heap'" report run.json --part heap
    refused 2 "it is an option of opcodes" report run.json --pairs
    refused 1 "--part" report run.json calls.json
    [[ ! -e out.svg && ! -e out.lcov ]]
}

# bats test_tags=sanitized
@test "damaged parts are refused" {
    whole run.json calls profile
    while IFS='#' read -r filter message; do
        edit run.json "$filter" bad.json
        refused 1 "$message" report bad.json
    done <<'END'
del(.parts)#"parts" must be a list of recordings
.parts = []#"parts" must be a list of recordings
.parts += [7]#this is not the start of a recording
.parts += [.parts[0]]#each part must be of another verb
.parts += [.]#each part must be of another verb
.parts[1].verb = "later"#cannot read the output of 'later'
.parts[0].functions[0].calls = -1#must be a whole number
END
    edit run.json '.parts[1].verb = "later"' newer.json
    refused 1 "read the other parts with --part" report newer.json
    cmp <("$EVALSNOOP" report newer.json --part calls) <("$EVALSNOOP" report calls.json)
}

# bats test_tags=sanitized
@test "diff compares each part, and guards each" {
    whole before.json calls opcodes profile
    edit before.json '.parts[1].opcodes[0].count += 100' after.json
    jq -c '.parts[1]' after.json >more.json
    "$EVALSNOOP" diff before.json after.json -o out.json
    holds out.json '.verb == "diff" and [.parts[].settings | [.verb, .after - .before]] ==
        [["calls", 0], ["opcodes", 100], ["profile", 0]]'
    for pair in "before.json after.json --part opcodes" "opcodes.json after.json" "before.json more.json"; do
        # shellcheck disable=SC2086  # they are words
        cmp <("$EVALSNOOP" diff $pair) <("$EVALSNOOP" diff opcodes.json more.json)
    done
    run -1 "$EVALSNOOP" diff before.json after.json --fail-above 5
    contains "$output" "diff of profile"
    contains "$output" "opcodes: count grew from 1,000 to 1,100"
    "$EVALSNOOP" diff before.json after.json --fail-above 15
    "$EVALSNOOP" diff before.json after.json --fail-above 0 --part calls
}

@test "a guard fails on parts that are missing, and passes over one that is empty on both sides" {
    whole before.json calls opcodes
    edit before.json 'del(.parts[1])' fewer.json
    refused 1 "only the first recording has a part opcodes" diff before.json fewer.json --fail-above 5
    run -0 "$EVALSNOOP" diff before.json fewer.json
    contains "$output" "warning: only the first"
    edit before.json '.parts[1].opcodes = []' idle.json
    "$EVALSNOOP" diff idle.json idle.json --fail-above 0
    refused 1 "opcodes: the second recording has nothing to compare" diff before.json idle.json --fail-above 0
    whole other.json profile
    refused 1 "no part in common" diff before.json other.json
    refused 1 "the second recording has no part calls" diff calls.json other.json
    cmp <("$EVALSNOOP" diff other.json other.json -f load) <("$EVALSNOOP" diff profile.json profile.json -f load)
    refused 2 "choose one with --part" diff before.json before.json -f load
}
