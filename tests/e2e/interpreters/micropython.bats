# What is special to MicroPython. The tests that it shares with CPython are tagged in other files.

# bats file_tags=micropython
load ../../support/probes

SETTRACE=$BUILD/micropython-settrace/bin/micropython

compile() {
    "$(dirname "$PYTHON")/mpy-cross" -s "$1.py" -o "${2:-.}/$1.mpy" "$TARGETS/$1.py"
}

# run_flow VERB [OPTION...]: traces one run of flow.py's program, and leaves sys.settrace's view of
# it in oracle.txt. Both run one .mpy, since a settrace build's compiler numbers a few more lines.
run_flow() {
    compile flow
    compile steps
    "$SETTRACE" -m flow settrace >oracle.txt
    start_target "$PYTHON" -m flow
    await ready
    start_tracer "$@" -p "$TARGET"
    tell
    await "done"
    stop_tracer
}

# oracle EVENT FIELDS: how often each value of those fields came with that event.
oracle() {
    awk -v event="$1" '$1 == event' oracle.txt | cut -d ' ' -f "$2" | sort | uniq -c | awk '{ $1 = $1 } 1' | sort
}

# bats test_tags=needs:settrace
@test "calls: starts and resumes equal those of a settrace build, in source and frozen code" {
    run_flow calls -o out.json
    diff <(oracle call 2,3) <(jq -r '[.functions[] | select((.file | endswith("steps.py")) | not)] |
        group_by([.file, .name])[] | "\(map(.calls + .resumes) | add) \(.[0].file) \(.[0].name)"' out.json |
        grep -v '^0 ' | sort)
    function_holds flow ".calls == 30 and .line == $(line_of flow.py 'items = []')"
    function_holds evens '.calls == 90'
    function_holds acquire '.file == "asyncio/lock.py" and .line > 1'
    holds out.json '[.edges[] | select(.name == "evens") | [.caller_name, .calls]] | sort ==
        [["delegate", 60], ["flow", 30]]'
    nothing_lost
}

# bats test_tags=needs:settrace
@test "lines: every count equals that of a settrace build, and missed lines are there" {
    run_flow lines -o out.json
    # settrace falls silent at a `return`, and misses the clean-up that asyncio runs after one.
    echo "line asyncio/core.py run_until_complete 231" >>oracle.txt
    diff <(oracle line 2,4) <(jq -r --argjson last "$(line_of flow.py 'def main')" '.lines[] |
        select(.count > 0 and (.file | endswith("steps.py") | not)) |
        select((.file | endswith("flow.py")) and .line >= $last | not) |
        "\(.count) \(.file) \(.line)"' out.json | sort)
    (($(oracle line 2,4 | wc -l) > 80))
    for kind in method property static branch; do
        holds out.json "any(.lines[]; .line == $(line_of flow.py "never: $kind") and .count == 0 and
            (.file | endswith(\"flow.py\")))"
    done
    nothing_lost
}

# bats test_tags=needs:settrace
@test "trace: calls, lines and exceptions come in a settrace build's order, and calls pair up" {
    run_flow trace -f 'flow.py:*' --events -o out.jsonl
    /usr/bin/python3 "$ROOT/tests/support/readers/timelines.py" jsonl out.jsonl >read.json
    jq -r 'select(.name != "main" and (.event | IN("call", "resume", "line"))) |
        if .event == "line" then "line \(.name) \(.line)" else "call \(.name)" end' out.jsonl >ours.txt
    (($(wc -l <ours.txt) > 100))
    diff <(awk '$2 ~ /flow.py$/ && $1 == "line" { print $1, $3, $4 }
        $2 ~ /flow.py$/ && $1 == "call" { print $1, $3 }' oracle.txt) ours.txt
    diff <(awk '$1 == "exception" && $3 == "fail" { print "ValueError", $4 }' oracle.txt) \
        <(jq -rs 'map(select(.name == "fail").id) as $calls | .[] |
            select(.event == "exception" and (.id | IN($calls[]))) | "\(.name) \(.line)"' out.jsonl)
    same "$(jq -s 'map(select(.raised and .name == "fail")) | length' out.jsonl)" \
        "$(grep -c '^call .* fail ' oracle.txt)"
}

@test "a .mpy file has the names, lines and counts of its source" {
    mkdir source compiled
    cp "$TARGETS"/{flow,steps}.py source
    compile flow compiled
    compile steps compiled
    for form in source compiled; do
        (cd $form && "$EVALSNOOP" calls -f 'flow.py:*' -o calls.json -- \
            "$EVALSNOOP" lines -f 'flow.py:*' -o lines.json -- "$PYTHON" -c 'import flow; flow.program()')
        jq -S '(.functions // .lines) | map([.name, (.file | sub(".*/"; "")), .line, .calls // .count]) |
            sort' $form/*.json >$form.txt
    done
    (($(wc -l <source.txt) > 500))
    diff source.txt compiled.txt
}

@test "opcodes: a loop's counts are what arithmetic says, and operands in the byte are folded" {
    attach opcodes -- work.py
    tell 123456
    await "done"
    stop_tracer
    same "$(figure opcodes UNARY_OP_MULTI count)" 123456
    holds out.json '[.pairs[] | select(.second == "UNARY_OP_MULTI")] ==
        [{first: "LOAD_FAST_MULTI", second: "UNARY_OP_MULTI", count: 123456}]'
    holds out.json '(.opcodes | map(.name) | length == (unique | length)) and
        ([.opcodes[].count] | add) == ([.pairs[].count] | add) + 1'
    nothing_lost
}

@test "allocs: objects by type and requests by size are exact" {
    for count in 100 200; do
        attach allocs -- special.py objects
        tell $count
        await "done"
        stop_tracer_when_blocked
        nothing_lost
        mv out.json $count.json
    done
    for type in float list dict set Order bytearray bytes StringIO KeyError; do
        same "$type $(($(figure types $type count 200.json) - $(figure types $type count 100.json)))" "$type 100"
    done
    holds 200.json '.types[] | select(.name == "Order").module == "__main__"'
    holds 200.json '.sizes[] | select(.max_bytes == 1024) | .count == 200 and .bytes == 200 * 601 + 199 * 100'
}

@test "allocs --stacks: bytes by line are within 10%, and large buffers are exact" {
    launch allocs --stacks --sample-every 32K -- special.py volumes
    bytes_at() {
        jq ".frames as \$frames | [.stacks[] |
            select(\$frames[.frames[-1]].line == $(line_of special.py "line: $1")).bytes] | add" out.json
    }
    (($(bytes_at small) > 93000000 && $(bytes_at small) < 113000000))
    (($(bytes_at large) >= 4000000 && $(bytes_at large) < 4100000))
    nothing_lost
}

@test "gc: collections and objects equal what gc.collect() returned, with the stack" {
    attach gc -- special.py collections
    tell
    await "done"
    stop_tracer
    holds out.json "[.generations[] | [.generation, .collections, .collected]] == [[0, 20, $SAID]]"
    # shellcheck disable=SC2016
    holds out.json '.frames as $frames | [.stacks[].frames | map($frames[.].name)] == [["<module>", "collections"]]'
    nothing_lost
}

@test "profile: a known split, by function, line, opcode and thread, launched and attached" {
    # Of the samples in the three functions, the share of one.
    # shellcheck disable=SC2016
    local share='def share($name): .frames as $frames | def within(names): [.stacks[] |
        select(any(.frames[]; $frames[.].name | IN(names))).samples] | add;
        100 * within($name) / within("sixty", "thirty", "ten");'
    launch profile -F 999 --opcodes -- special.py split
    mv out.json launched.json
    attach profile -F 999 --threads -- special.py split_in_thread
    ask
    stop_tracer
    for file in launched.json out.json; do
        holds $file "$share [share(\"sixty\") - 60, share(\"thirty\") - 30, share(\"ten\") - 10] | all(fabs < 6)"
        holds $file "any(.frames[]; .name == \"ten\" and .line == $(line_of special.py 'line: ten'))"
    done
    contains "$("$EVALSNOOP" report --opcodes launched.json)" BINARY_OP_MULTI
}

# bats test_tags=needs:plain
@test "no verb takes anything from the interpreter's heap, and all count under heap_lock()" {
    start_target "$PLAIN_PYTHON" "$TARGETS/special.py" heap_use
    await ready
    ask
    usual=$SAID
    for verb in opcodes "allocs --stacks" calls lines trace gc profile; do
        # shellcheck disable=SC2086
        attach $verb -- special.py heap_use
        ask
        same "$verb $SAID" "$verb $usual"
        stop_tracer
    done
    launch calls -- special.py without_heap
    function_holds leaf '.calls == 1000'
    launch lines -f leaf -- special.py without_heap
    holds out.json '[.lines[].count] == [1000]'
}

@test "calls in a finaliser are counted" {
    count=$("$EVALSNOOP" gc -o gc.json -- "$EVALSNOOP" calls -o out.json -- "$PYTHON" "$TARGETS/special.py" finaliser)
    ((count > 0))
    function_holds leaf ".calls == $count"
    nothing_lost
}

@test "a dropped generator ends when it is collected" {
    launch calls -- special.py dropped
    function_holds suspended '.calls + .open_at_end == 1000 and .calls > 990'
}

@test "recursion past the limit unwinds, and later calls pair up" {
    depth=$(launch calls -- special.py recursion)
    function_holds descend ".calls == $depth and .calls > 100 and .primitive_calls == 1"
    holds out.json 'all(.functions[]; .open_at_start + .open_at_end == 0)'
    same "$(rounds_in out.json)" 5
}

# bats test_tags=needs:plain
@test "a program recurses as deep as on the twin" {
    probed=$("$PYTHON" "$TARGETS/special.py" recursion)
    plain=$("$PLAIN_PYTHON" "$TARGETS/special.py" recursion)
    ((plain > 100 && probed >= plain))
}

@test "a thread that runs ahead of its parent meets the recursion limit, not the end of its stack" {
    same "$(strace -o /dev/null -e inject=clone,clone3:delay_exit=200ms \
        "$PYTHON" "$TARGETS/special.py" recursion_in_thread)" caught
}

@test "the probes have room on the stack of a thread that collects at its recursion limit" {
    # The limit falls at another place in a frame with each size.
    for size in $(seq 65536 64 66048); do
        same "$(launch allocs --stacks -- special.py collect_at_limit "$size")" collected
    done
}

@test "native and viper functions are unseen, and what they call is charged to their caller" {
    launch calls -- special.py machine_code
    holds out.json '[.edges[] | select(.name == "leaf") | [.caller_name, .calls]] == [["machine_code", 300]]'
}

@test "Ctrl-C at any moment leaves the counts whole" {
    start_target "$EVALSNOOP" calls -o calls.json -- "$EVALSNOOP" allocs -o allocs.json -- \
        "$EVALSNOOP" opcodes -o opcodes.json -- env --default-signal=INT "$PYTHON" "$TARGETS/special.py" interrupted
    for round in {1..40}; do
        await waiting
        pid=${pid:-$(pgrep -f -n "^$PYTHON $TARGETS/special.py interrupted")}
        # An interrupt that comes just before a blocking call waits for its end, traced or not.
        ((round % 2)) || eventually grep -q '^State:.S' "/proc/$pid/status"
        kill -INT "$pid"
    done
    finish "$TARGET"
    for verb in "${VERBS[@]}"; do
        same "$(rounds_in "$verb.json")" 4000
    done
    holds calls.json 'all(.functions[] | select(.name != "suspended"); .open_at_start + .open_at_end == 0)'
}

@test "with more functions than there is room for, shown plus lost is the total" {
    launch calls -f 'function*' --max-entries 100 -- special.py many_functions
    holds out.json '.lost.table_full > 0 and ([.functions[].calls] | add // 0) + .lost.table_full == 3000'
}

@test "threads that never block all notice a tracer come and go" {
    start_target "$PYTHON" "$TARGETS/family.py" spinners
    await ready
    for verb in "${VERBS[@]}" lines; do
        start_tracer "$verb" -p "$TARGET" -o out.json
        tell 10000
        await "done"
        stop_tracer
        if [[ $verb == lines ]]; then
            holds out.json "any(.lines[]; .line == $(line_of work.py 'return ~number') and .count == 20000)"
        else
            same "$(rounds_in out.json)" 20000
        fi
        nothing_lost
    done
}

@test "a thread that still runs when the process ends loses nothing" {
    for verb in "${VERBS[@]}"; do
        launch "$verb" -- family.py unjoined
        same "$(rounds_in out.json)" 1234
        nothing_lost
    done
}

@test "code and types that another thread frees keep their own counts" {
    for idle in sleeping spinning; do
        "$EVALSNOOP" allocs -o allocs.json -- "$EVALSNOOP" calls -o calls.json -- \
            "$PYTHON" "$TARGETS/family.py" freed_elsewhere $idle
        holds calls.json '[.functions[] | select(.name | test("^made"))] | length == 100 and all(.name == "made\(.calls)")'
        holds allocs.json '[.types[] | select(.name | test("^Made"))] | length == 100 and all(.name == "Made\(.count)")'
    done
}

@test "a generator that another thread finishes is one call" {
    launch calls -- family.py shared_generators
    function_holds passed '.calls == 100 and .open_at_end == 0'
}

@test "what MicroPython lacks is refused, with what will work" {
    for verb in gil "allocs --live" "allocs --peak"; do
        # shellcheck disable=SC2086
        run -1 "$EVALSNOOP" $verb -- "$PYTHON" -c pass
        contains "$output" "MicroPython 1.25"
    done
}
