# Drilling into a recording: select, sort, fold, callers and the tree.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

# names COMMAND...: the functions of app.py in its output, in their order.
names() {
    "$@" | sed -nE 's/.* ([a-z_]+) +\(?(app|tree|pool)\.py:.*/\1/p' | xargs
}

@test "--sort takes a heading or a name, and puts figures down and names up" {
    recording calls
    recording profile
    recording gil
    same "$(names "$EVALSNOOP" report calls.json --sort calls)" "load walk main"
    same "$(names "$EVALSNOOP" report calls.json --sort self_ns)" "walk load main"
    same "$(names "$EVALSNOOP" report calls.json --sort function)" "load main walk"
    same "$(names "$EVALSNOOP" report profile.json)" "inner parse main work run"
    same "$(names "$EVALSNOOP" report profile.json --sort CUMULATIVE)" "main inner work parse run"
    same "$(names "$EVALSNOOP" report profile.json --sort where)" "main parse work inner run"
    same "$(names "$EVALSNOOP" report gil.json --sort samples)" "reply crunch"
    same "$("$EVALSNOOP" report gil.json --sort p99 --table threads | grep -o 'hog\|polite' | xargs)" "polite hog"
    edit calls.json '.functions[0].calls = 3 | .functions[1].calls += 1000 | .functions[2].calls = 40' after.json
    same "$("$EVALSNOOP" diff calls.json after.json --sort percent | grep -o 'main\|load\|walk' | xargs)" "main walk load"
}

@test "--sort adds a column that no table shows, and says so if it cannot" {
    recording calls
    contains "$(squeezed "$EVALSNOOP" report calls.json --sort primitive-calls)" "PRIMITIVE CALLS CALLS TOTAL"
    run -0 "$EVALSNOOP" report calls.json --sort gil-wait
    contains "$output" "warning: --sort gil-wait changed nothing"
    run -2 "$EVALSNOOP" report calls.json --sort bytes
    contains "$output" "choose one of: calls, "
}

@test "every heading of every table is a key of --sort" {
    local tried=0
    for sample in "$ROOT"/tests/samples/*.json; do
        while read -r heading; do
            "$EVALSNOOP" report "$sample" --sort "$heading" >/dev/null 2>said
            same "$heading: $(<said)" "$heading: "
            tried=$((tried + 1))
        done < <("$EVALSNOOP" report "$sample" | grep -E '^[ A-Z0-9()]+$' | grep -v 'FROM  *BELOW' |
            sed -E 's/  +/\n/g' | grep -E '^ ?[A-Z][A-Z0-9]' | sort -u)
    done
    ((tried > 60))
}

# bats test_tags=sanitized
@test "report -f keeps rows by name and stacks through a function, and says so" {
    recording calls
    recording profile
    "$EVALSNOOP" report profile.json -f work -o work.json
    holds work.json '([.stacks[].samples] | add) == 70 and .settings.narrowed == [["work"]]'
    run -0 "$EVALSNOOP" report work.json -f 'pool.py:*'
    contains "$output" "Narrowed to 'work', and then to 'pool.py:*'."
    contains "$output" "20 samples"
    "$EVALSNOOP" report calls.json -f load -o load.json
    holds load.json '[.functions[].name] == ["load"] and [.edges[].caller_name] == ["main"]'
    contains "$("$EVALSNOOP" report load.json --format html)" "Narrowed to 'load'."
    run -1 "$EVALSNOOP" diff calls.json load.json --fail-above 0
    contains "$output" "only one of the recordings was narrowed"
    edit "$ROOT/tests/samples/trace.v1.json" '.calls[0] as $call | .calls = [$call + ({id: 1, name: "pay"},
        {id: 1, kind: "exception", name: "KeyError"}, {id: 2, name: "ship"})]' trace.json
    same "$("$EVALSNOOP" report trace.json -f pay --format json | jq -r '.calls[].name' | sort | xargs)" "KeyError pay"
    recording lines
    same "$("$EVALSNOOP" report lines.json -f 'deployed.py:*' --format csv | cut -d , -f 1-3 | xargs)" \
        $'file,line,count /srv/deployed.py,7,70'
}

@test "report -f leaves out a table that names no functions, and never shows it as empty" {
    recording leaks
    run -0 "$EVALSNOOP" report leaks.json -f keep
    contains "$output" "Left out, for they name no functions: types, sizes, live"
    [[ $output != *objects* && $output != *"main (app.py"* ]]
    "$EVALSNOOP" report leaks.json -f keep -o keep.json
    holds keep.json '(has("types") | not) and [.stacks[].samples] == [1] and
        (.settings["left-out"] | contains(["types", "sizes"]))'
    contains "$("$EVALSNOOP" report keep.json --format csv)" "keep (app.py:2)"
    run -2 "$EVALSNOOP" report keep.json --table types
    contains "$output" "the table types names no functions"

    recording opcodes
    recording profile
    jq -sc '(.[0] | del(.opcodes, .pairs)) + {verb: "record", parts: .}' opcodes.json profile.json leaks.json >run.json
    "$EVALSNOOP" report run.json -f parse -o out.json
    holds out.json '[.parts[].verb] == ["profile", "allocs"] and .settings["left-out"] == ["opcodes"]'
    contains "$("$EVALSNOOP" report out.json)" "Nothing here matches."
}

@test "report -f refuses what it cannot narrow, and a pattern that matches nothing" {
    recording allocs
    recording lines
    recording calls
    run -2 "$EVALSNOOP" report allocs.json -f tuple
    contains "$output" 'record it again with `evalsnoop allocs -f GLOB`'
    run -2 "$EVALSNOOP" report lines.json -f main
    contains "$output" "choose whole files"
    run -1 "$EVALSNOOP" report calls.json -f oa -o out.json
    contains "$output" "-f 'oa' matches no function in the recording"
    contains "$output" "as in 'load': try '*oa*'"
    [[ ! -e out.json ]]
    run -0 "$EVALSNOOP" report calls.json -f nothing -f load
    contains "$output" "warning: -f 'nothing' matches no function"
}
