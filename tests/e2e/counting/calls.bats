# `calls`: counts, latencies and callers.

# bats file_tags=cpython,core,stock
load ../../support/probes

# Times are checked against what the target measured inside the same call, since a busy machine
# stretches any sleep. near(x) allows for the little that lies outside that measurement.
# shellcheck disable=SC2016
NEAR='def near($x): . >= $x * 0.999 and . <= $x * 1.1 + 10e6;'

# bats test_tags=since:311
@test "calls: counts of functions and of caller edges equal cProfile's on library code" {
    "$PYTHON" "$TARGETS/cprofile_oracle.py" profile >oracle.json
    attach calls -- cprofile_oracle.py
    tell
    await "done"
    stop_tracer
    jq -S --slurpfile oracle oracle.json '
        # To cProfile, the constructor that namedtuple generates is a lambda.
        def plain: sub("^Match.__new__ <generated in [^>]*>"; "<lambda> <string>");
        def named(p): "\(.[p + "name"]) \(.[p + "file"]) \(.[p + "line"])" | plain;
        def counts(key; known): map({(key): [.calls, .primitive_calls]}) | add |
            with_entries(select(known[.key]));
        {functions: .functions | counts(named(""); $oracle[0].functions),
         edges: .edges | counts(named("caller_") + " > " + named(""); $oracle[0].edges)}
    ' out.json >ours.json
    holds oracle.json '.functions | length > 100 and any(.[0] != .[1])'
    diff <(jq -S . oracle.json) ours.json
}

# bats test_tags=micropython
@test "calls: five nested sleeps have their own latencies, and self time is counted once" {
    take_priority
    truth=$(launch calls -- semantics.py sleeps)
    function_holds nested "$NEAR $truth as \$t | .calls == 5 and .primitive_calls == 1 and
        (.min_ns | near(\$t[0])) and (.max_ns | near(\$t[4])) and (.p50_ns * 1.07 / \$t[2] | . > 1 and . < 1.5)
        and (.total_ns | near(\$t | add)) and
        (.self_ns | near(\$t[4])) and .cumulative_ns == .max_ns and .min_ns >= 10e6"
}

# bats test_tags=micropython
@test "calls: percentiles are within 10%" {
    take_priority
    truth=$(launch calls -- semantics.py spread)
    function_holds pause "def within(\$x): . > \$x * 0.9 and . < \$x * 1.1; $truth as \$t |
        (.p50_ns | within(\$t[99])) and (.p90_ns | within(\$t[179])) and
        (.p99_ns | within(\$t[197])) and ([.histogram[].count] | add) == 200"
}

exits_pair_up() {
    for name in inner middle outer; do
        function_holds $name '.calls == 10'
    done
    function_holds bare '.calls == 40'
    function_holds guarded '.calls == 60'
    function_holds delegating '.calls == 30'
    function_holds leaf '.calls == 60'
    holds out.json 'all(.functions[]; .name != "never_started" and .open_at_start + .open_at_end == 0)'
    nothing_lost
}

@test "calls: exceptions, throw, close and dropped generators all pair up" {
    launch calls -- semantics.py exits
    exits_pair_up
}

@test "calls: they pair up under the target's own trace function, even if that raises" {
    launch calls -- semantics.py exits_under_settrace
    exits_pair_up
    for event in call line return; do
        launch calls -- semantics.py failing_settrace $event
        same "$(calls_of leaf) $(calls_of bare) $(calls_of unit)" "10 10 20"
        holds out.json 'all(.functions[]; .open_at_start + .open_at_end == 0)'
    done
}

# bats test_tags=no-agent
@test "calls: a frame that is left for want of memory to run its handler is closed" {
    launch calls -- semantics.py starved_handler
    function_holds starved '[.calls, .open_at_end] == [10, 0]'
    nothing_lost
}

@test "calls: a generator that goes on when a throw ends its yield from is resumed" {
    launch calls -- semantics.py thrown_through
    function_holds going_on '.calls == 10 and .resumes == 20'
    holds out.json '[.edges[] | select(.name == "leaf") | [.caller_name, .calls]] == [["going_on", 10]]'
}

# bats test_tags=micropython
@test "calls: a coroutine is one call, with its resumes and running time apart" {
    take_priority
    truth=$(launch calls -- semantics.py tasks)
    function_holds nap "$NEAR $truth as \$t | .calls == 2 and .resumes == 2 and
        (.min_ns | near(\$t | min)) and (.max_ns | near(\$t | max)) and .min_ns >= 50e6 and
        .running_ns < .total_ns / 3 and .self_ns <= .running_ns"
}

# bats test_tags=micropython
@test "calls: those open at the attach or the detach are reported apart" {
    attach calls -- mid_call.py
    tell
    await "done"
    stop_tracer
    function_holds early_inner '[.calls, .open_at_start, .open_at_end, .total_ns] == [0, 1, 0, 0]'
    function_holds early_outer '[.calls, .open_at_start, .open_at_end] == [0, 1, 0]'
    function_holds suspended '[.calls, .open_at_start, .open_at_end] == [0, 1, 1]'
    function_holds between '[.calls, .open_at_start, .open_at_end] == [1, 0, 0]'
    function_holds late '[.calls, .open_at_start, .open_at_end] == [0, 0, 1]'
    holds out.json '.edges[] | select(.name == "between").caller_name == "main"'
}

# bats test_tags=since:311
@test "calls: recursion 100, 2,000 and 20,000 deep, and past the limit" {
    launch calls -- semantics.py recursion
    function_holds descend '.calls > 22100 + 480 and .calls <= 22100 + 500 and .primitive_calls == 4'
    function_holds leaf '.calls == 3'
    function_holds unit '.calls == 5'
    holds out.json 'all(.functions[]; .open_at_start + .open_at_end == 0)'
    nothing_lost
}

# bats test_tags=needs:download,since:311,before:315
@test "calls: greenlets that switch in mid-call never pair with each other" {
    use_package greenlet
    PYTHONPATH=$CONDA/lib/python$VERSION/site-packages launch calls -- semantics.py greenlets
    function_holds 'greenlets.<locals>.quick' '.calls == 20 and .open_at_start == 0'
    function_holds 'greenlets.<locals>.slow' '.calls == 20 and .min_ns >= 10e6'
    holds out.json '[.edges[] | select(.name | test("quick|slow")) | [.caller_name, .calls]] ==
        [range(2) | ["greenlets.<locals>.alternate", 20]]'
}

# bats test_tags=micropython
@test "calls: 100 functions at reused addresses keep their own counts" {
    launch calls -- semantics.py address_reuse
    holds out.json '[.functions[] | select(.name | startswith("made"))] |
        length == 100 and all(.name == "made\(.calls)")'
    launch calls -f 'made*0' -- semantics.py address_reuse
    holds out.json '[.functions[].calls] | sort == [range(10; 101; 10)]'
}

# bats test_tags=sanitized,since:311
@test "calls: odd names are distinct rows of valid text, and harmless in a terminal" {
    launch calls -- semantics.py names
    /usr/bin/python3 -c 'import json; json.load(open("out.json", encoding="utf-8"))'
    holds out.json '[.functions[] | select(.file == "names").name] | sort ==
        (["plain", "café", "日本語", "snake🐍", "x" * 299 + "a", "x" * 299 + "b"] | sort)'
    holds out.json '[.functions[] | select(.name == "in_odd_file").file] | sort ==
        (["semi;colon", "\"quo\u0027tes\"", "</script>", "new\nline", "\u001b[2Jclear", "byte\\xff"] | sort)'
    run -0 "$EVALSNOOP" calls -f in_odd_file -- "$PYTHON" "$TARGETS/semantics.py" names
    contains "$output" '(\x1b[2Jclear:'
    contains "$output" '(new\nline:'
    [[ $output != *$'\e'* ]]
}

# bats test_tags=since:311
@test "calls: names too long to send are cut, kept apart and counted" {
    launch calls -f 'yyy*' -- semantics.py endless_names
    holds out.json '[.functions[].calls] == [1, 1] and .lost == {name_cut: 2}'
}

@test "calls: -f selects by name or by file and name, and may be repeated" {
    launch calls -f 'in?er' -f 'targets/semantics.py:out*' -f 'other.py:middle' -- semantics.py exits
    holds out.json '[.functions[] | [.name, .calls]] | sort == [["inner", 10], ["outer", 10]]'
    holds out.json '[.edges[] | [.caller_name, .name, .calls]] == [["outer", "inner", 10]]'
    line=$(line_of semantics.py 'def inner')
    function_holds inner ".file == \"$TARGETS/semantics.py\" and .line == $line"
    run -0 "$EVALSNOOP" calls -f nothing_like_it -- "$PYTHON" -c pass
    contains "$output" "No function that ran matches -f"
}

# bats test_tags=once
@test "calls: --sort orders the text, and --hist draws histograms" {
    target=("$PYTHON" "$TARGETS/semantics.py" exits)
    run -0 "$EVALSNOOP" calls -f bare -f outer -f leaf --sort calls --hist -- "${target[@]}"
    [[ $output =~ \ 60\ .*leaf.*\ 40\ .*bare.*\ 10\ .*outer ]]
    [[ $output =~ Latency\ of\ leaf[^$'\n']*$'\n'\ *FROM\ +BELOW\ +COUNT.*█ ]]
}

# bats test_tags=sanitized,since:311
@test "calls: with more functions than there is room for, shown plus lost is the total" {
    launch calls -f 'function*' --max-entries 100 -- semantics.py many_functions
    holds out.json '.lost.table_full > 0 and ([.functions[].calls] | add // 0) + .lost.table_full == 3000'
    run -0 "$EVALSNOOP" calls --max-entries 100 -- "$PYTHON" "$TARGETS/semantics.py" many_functions
    contains "$output" "raise --max-entries"
    launch calls -f 'function*' -- semantics.py many_functions
    holds out.json '(.functions | length) == 3000 and .lost == {}'
}

# callers_of NAME: as {caller: calls}.
callers_of() {
    jq -cS "[.edges[] | select(.name == \"$1\") | {(.caller_name): .calls}] | add" out.json
}

# bats test_tags=needs:download,before:315
@test "calls -f: the caller is the nearest selected call, however far below" {
    launch calls -f 'chosen_*' -- depths.py nested
    same "$(calls_of chosen_leaf)" 43210
    same "$(callers_of chosen_leaf)" '{"chosen_other":200,"chosen_outer":3010}'
    use_package greenlet
    PYTHONPATH=$CONDA/lib/python$VERSION/site-packages launch calls -f 'chosen_*' -- depths.py greenlets
    same "$(calls_of chosen_leaf)" 700
    same "$(callers_of chosen_leaf)" '{"chosen_other":200,"chosen_outer":100}'
}

@test "calls: recursion is seen across 900 frames, and only while the outer call runs" {
    launch calls -- depths.py recursion
    function_holds chosen_outer '.calls == 58 and .primitive_calls == 8'
    function_holds pass_on '.calls == 2 * 901 + 58 and .primitive_calls == 2'
    holds out.json '[.edges[] | select(.name == "pass_on" and .caller_name == "chosen_outer") |
        [.calls, .primitive_calls]] == [[58, 8]]'
}
