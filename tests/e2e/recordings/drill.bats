# Drilling into a recording: select, sort, fold, callers and the tree.

# shellcheck disable=SC2016  # single quotes hold jq's variables, and the backquotes of a hint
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
        done < <("$EVALSNOOP" report "$sample" | grep -E '^[ A-Z0-9()]+$' | grep -v 'FROM  *BELOW\|^  *[0-9]' |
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

# rows COMMAND...: the rows of its one table, squeezed.
rows() {
    squeezed "$@" | sed -nE '/^ ?CUMULATIVE /,/^(~ marks|A \[shared)/p' | sed -E '1d; /^(~ marks|A \[shared|$)/d; s/^ //'
}

# bats test_tags=sanitized
@test "--callers gives a function's figures under each caller, and those of its callees" {
    recording profile
    recording calls
    same "$(rows "$EVALSNOOP" report profile.json --callers -f work)" "\
~700 ms 70.0% 70 work (app.py:20)
~500 ms 50.0% 50 called by main (app.py:1)
~200 ms 20.0% 20 called by run (pool.py:1)
~700 ms 70.0% ~700 ms 70 calls inner (app.py:30)"
    contains "$(rows "$EVALSNOOP" report profile.json --callers -f inner --lines)" "70 called by work (app.py:21)"
    same "$(rows "$EVALSNOOP" report calls.json --callers -f walk --sort calls)" "\
3.00 s 50.0% 3.00 s 30 walk (tree.py:5)
2.00 s 33.3% 2.00 s 27 called by walk (tree.py:5)
3.00 s 50.0% 1.00 s 3 called by main (app.py:1)
2.00 s 33.3% 2.00 s 27 calls walk (tree.py:5)"
    edit profile.json '.stacks = [.stacks[0] | .frames = [0, 2, 2, 2]]' recursive.json
    contains "$(rows "$EVALSNOOP" report recursive.json --callers -f work)" "~400 ms 100.0% ~400 ms 40 calls work"
    edit calls.json '.settings.function = ["walk"]' chosen.json
    contains "$("$EVALSNOOP" report chosen.json --callers)" "a caller is the nearest of those"
}

# bats test_tags=sanitized
@test "--tree draws stacks from their roots or from -f, and -n limits its branches" {
    recording profile
    same "$(rows "$EVALSNOOP" report profile.json --tree)" "\
~800 ms 80.0% 80 main (app.py:1)
~500 ms 50.0% 50 ├─ work (app.py:20)
~500 ms 50.0% ~500 ms 50 │ ↳ inner (app.py:30)
~300 ms 30.0% ~300 ms 30 └─ parse (app.py:10)
~200 ms 20.0% 20 run (pool.py:1)
~200 ms 20.0% 20 ↳ work (app.py:20)
~200 ms 20.0% ~200 ms 20 ↳ inner (app.py:30)"
    same "$(rows "$EVALSNOOP" report profile.json --tree -f work --lines)" "\
~700 ms 70.0% 70 work (app.py:21)
~600 ms 60.0% ~600 ms 60 ├─ inner (app.py:31)
~100 ms 10.0% ~100 ms 10 └─ inner (app.py:35)"
    same "$(names "$EVALSNOOP" report profile.json --tree -n 1)" "main work inner"
    contains "$("$EVALSNOOP" report profile.json --tree -n 1)" "(2 more"
    same "$(names "$EVALSNOOP" report profile.json --tree --sort function)" "main parse work inner run work inner"
    edit profile.json '.stacks[0].frames = [range(20000) | 2]' deep.json
    same "$("$EVALSNOOP" report deep.json --tree | grep -c ' work (')" 20002
    for verb in allocs-live gc gil dump; do
        contains "$("$EVALSNOOP" report "$ROOT/tests/samples/$verb.v1.json" --tree --own)" "Call tree."
    done
}

# bats test_tags=sanitized
@test "the tree of calls shows a function's callees only where they are all of that branch" {
    recording callbacks
    same "$(rows "$EVALSNOOP" report callbacks.json --tree -f send)" "\
3264 s 79.7% 64.0 s 1 send (app.py:1)
3072 s 75.0% 1024 s 1 ├─ each [shared] (lib.py:1)
128 s 3.1% 128 s 1 └─ copy [shared] (lib.py:1)
3840 s 93.8% 1280 s 2 each (lib.py:1)
2560 s 62.5% 2560 s 2 ↳ hook (app.py:1)
140 s 3.4% 132 s 2 copy (lib.py:1)
8.00 s 0.2% 8.00 s 1 ↳ memo (lib.py:1)"
}

# stacks COMMAND...: the stacks of a folded file, by their names alone.
stacks() {
    "$@" --format folded --weight samples | sed -E 's/ \([^)]*\)//g'
}

# bats test_tags=sanitized
@test "glue is folded unless it is asked for, and the recording keeps it" {
    recording layered
    same "$(stacks "$EVALSNOOP" report layered.json)" "\
<module>;serve;view;dumps 40
<module>;serve;view;dumps;hook 25
<module>;serve;view;deflate 15
<module>;serve;view 10
_load;[waiting for a CPU] 6
[interpreter] 4"
    contains "$("$EVALSNOOP" report layered.json)" "--glue shows it"
    contains "$(stacks "$EVALSNOOP" report layered.json --glue)" "view;_PyObject_MakeTpCall;cfunction_vectorcall_O;deflate 15"
    contains "$(stacks "$EVALSNOOP" report layered.json -f 'cfunction*')" "view;cfunction_vectorcall_O;deflate 15"
    "$EVALSNOOP" report layered.json -o out.json
    holds out.json '(.frames | length) == 11 and .settings == {}'
    [[ $("$EVALSNOOP" diff layered.json layered.json --format folded) != *MakeTpCall* ]]
}

# bats test_tags=sanitized
@test "--own gives a library's time to its caller, also in a program that is installed" {
    recording layered
    same "$(stacks "$EVALSNOOP" report layered.json --own)" "\
<module>;view 65
<module>;view;hook 25
[no own code];[waiting for a CPU] 6
[no own code] 4"
    edit layered.json '.frames[2, 4].file = "/opt/env/lib/python3.13/site-packages/shop/views.py"' installed.json
    contains "$("$EVALSNOOP" report installed.json --own)" "every package counts as your own"
    contains "$(stacks "$EVALSNOOP" report installed.json --own)" "<module>;serve;view 65"
    contains "$(stacks "$EVALSNOOP" report installed.json --own -f 'shop/*:*')" "<module>;view 65"
    edit layered.json '.stacks[0].cpu_ns *= 2' after.json
    contains "$(squeezed "$EVALSNOOP" diff layered.json after.json --own)" "+400 ms +61.5% 65 / 65 view"
}

# bats test_tags=sanitized
@test "--own of calls folds what the edges can tell, and keeps the total" {
    recording callbacks
    run -0 squeezed "$EVALSNOOP" report callbacks.json --own --sort self
    contains "$output" "4095 s inside traced functions"
    same "$(awk '/py:1\)$/ { print $(NF - 1), $4 }' <<<"$output" | xargs)" \
        "hook 2592 each 1280 send 192 save 30.0 main 1.00"
    same "$(rows "$EVALSNOOP" report callbacks.json --own --callers -f save | cut -d ' ' -f 1,7,8 | tail -n 2)" \
        $'768 calls each\n32.0 calls hook'
}

@test "views that do not go together are refused, with the remedy" {
    recording profile
    recording calls
    recording opcodes
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086  # the options are words
        run -2 "$EVALSNOOP" report $options
        contains "$output" "$message"
    done <<'END'
profile.json --own -o x.json|a recording keeps every frame
profile.json --tree -o x.svg|--tree is a view of text
profile.json --tree --callers|leave one of them out
calls.json --own -o x.pstats|choose text or html
calls.json --tree --weight calls|always by running time
opcodes.json --own|it is an option of allocs, calls
END
}
