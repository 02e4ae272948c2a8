# MicroPython in the hard cases whose CPython tests need a fork, a library or a choice of versions.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=micropython,needs:cpython-313
load ../../support/probes
load ../../support/sampling

LAUNCHER=("$BUILD/cpython-3.13/bin/python3" "$ROOT/tests/targets/crowd.py") # it can fork and exec

# count_and_sample COMMAND...: one run, into calls.json and out.json.
count_and_sample() {
    "${WRAPPER[@]}" "$EVALSNOOP" calls --per-process -o calls.json -- \
        "$EVALSNOOP" profile -F 1999 --per-process -o out.json -- "$@"
}

# work_is_in PROCESSES: in both recordings, early() and late() ran in two different processes.
# PROCESSES is a jq list of [runtime, PID] for each.
work_is_in() {
    local place='(.processes | INDEX(.id)) as $of | def place: $of["\(.process)"] | [.runtime, .pid];'
    holds calls.json "$place [.functions[] | select(.name | IN(\"early\", \"late\"))] | sort_by(.name) |
        map(.calls) == [1, 1] and .[0].process != .[1].process and map(place) == $1"
    shows "$place [[rows[] | select(within(\"early\"))], [rows[] | select(within(\"late\"))]] |
        all(map(.samples) | add > 150) and .[0][0].process != .[1][0].process and
        (map(map(place) | unique) | add) == $1"
}

@test "CPython execs a shell that execs MicroPython, and each is counted and sampled as itself" {
    count_and_sample "${LAUNCHER[@]}" replace "$PYTHON" "$TARGETS/crowd.py"
    pid=$(jq '.processes[0].pid' calls.json)
    work_is_in "[[\"$(runtime_of "${LAUNCHER[0]}")\", $pid], [\"$(runtime_of "$PYTHON")\", $pid]]"
}

@test "a reused PID is a new process, to count and to sample" {
    WRAPPER=(unshare --pid --fork --mount-proc)
    count_and_sample "${LAUNCHER[@]}" same_pid "$PYTHON" "$TARGETS/crowd.py"
    work_is_in "[range(2) | [\"$(runtime_of "$PYTHON")\", 500]]"
}

@test "1,000 short processes are counted under their own PIDs" {
    launch calls --per-process -f 'in_*' -- crowd.py short_processes
    holds out.json '.functions | length == 1000 and all(.calls == 1 and .name == "in_\(.pid)")'
    nothing_lost
}

@test "threads made before and after the attach are sampled under their ids, and a bystander is not" {
    start_target "$PYTHON" "$TARGETS/work.py" spin
    await ready
    bystander=$TARGET
    attach profile -F 1999 -- crowd.py threads
    ask
    contains "$(armed "$bystander")" hooks=off
    stop_tracer
    read -r first second <<<"$SAID"
    shows "samples(within(\"early\") and .tid == $first) > 150 and
        samples(within(\"late\") and .tid == $second) > 150 and [.processes[].pid] == [$TARGET]"
}

@test "two tracers: one is killed while the other is stopped, which is exact; full speed returns" {
    attach calls -- work.py
    survivor=$TRACER
    start_tracer calls -p "$TARGET" -o killed.json
    ask 10000
    same "$(armed "$TARGET")" "semaphores=3 hooks=on"
    kill -STOP "$survivor"
    kill -KILL "$TRACER"
    finish "$TRACER" || true
    ask 500000
    kill -CONT "$survivor"
    stop_tracer "$survivor"
    same "$(rounds_in out.json)" 510000
    nothing_lost
    ask 1
    same "$(armed "$TARGET")" "semaphores=0 hooks=off"
}

@test "sampled code that is made and freed at the same addresses keeps its own names" {
    sample -- "$PYTHON" "$TARGETS/shapes.py" reuse
    shows_reuse
}

@test "odd names are distinct rows of valid text, counted and sampled" {
    count_and_sample "$PYTHON" "$TARGETS/shapes.py" names $'byte\xff'
    expected='([["café", "日本語", "snake🐍", "x" * 254 + ("a", "b")][] | [., "names"]] +
        [["semi;colon", "\"quo\u0027tes\"", "</script>", "new\nline", "\u001b[2Jclear", "byte\\xff"][] |
            ["in_odd_file", .]] | sort)'
    iconv -f UTF-8 -t UTF-8 calls.json out.json >/dev/null
    holds calls.json "[.edges[] | select(.name == \"spin\") | [.caller_name, .caller_file]] | sort == $expected"
    shows "[rows[] | select(leaf.name == \"spin\") | .frames[-2] | [.name, .file]] | unique == $expected"
}

@test "recursion 100, 2,000 and 20,000 deep pairs up; samples keep their leaf, and cuts are counted" {
    launch calls -- shapes.py deep 100 2000 20000
    function_holds descend '.calls == 22100 and .primitive_calls == 3'
    function_holds unit '.calls == 5'
    holds out.json '.lost == {} and all(.functions[] | select(.file | endswith("shapes.py"));
        .open_at_start + .open_at_end == 0)'
    launch profile -F 199 -- shapes.py deep 100 2000 20000
    shows 'samples(leaf.name == "spin" and ([.frames[] | select(.name == "descend")] | length) == 100) > 10 and
        samples(leaf.name == "spin" and .frames[0].name == "[cut]") > 20 and
        .lost.stack_cut == samples(.frames[0].name == "[cut]")'
}

@test "two call chains that alternate are never mixed" {
    launch profile -F 9999 -- chains.py 300000
    shows_chains
}

@test "with more stacks than the table holds, the rest are counted as lost" {
    sample --max-entries 20 -- "$PYTHON" "$TARGETS/shapes.py" many 300
    shows '.lost.table_full > 500 and samples(true) + dropped > 0.9 * 1200'
}
