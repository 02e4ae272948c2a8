# `calls --slowest`, labels, the longest stretch, and the tasks of `trace`.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/probes
load ../../support/dump

# Times are checked against what the target measured. near(x) allows for what lies around that.
NEAR='def near($x): . >= $x * 0.9 - 10e6 and . <= $x * 1.1 + 10e6;'

parts_add_up() {
    holds out.json '.slowest_awaits as $awaits | .lost == {} and (.slowest | length > 0 and all(
        .total_ns == .running_ns + .suspended_ns + (.gil_wait_ns // 0) + .gc_ns and
        .suspended_ns == (. as $call | [$awaits[] | select([.name, .tid, .start_unix_ns] ==
            ($call | [.name, .tid, .start_unix_ns])).suspended_ns] | add // 0)))'
}

# bats test_tags=core,cpython,cpython-311,stock,sanitized
@test "slowest: they are the calls that the target found slowest, with their times by await" {
    take_priority
    truth=$(launch calls -f handle --slowest 3 --label request_id -- slow.py awaits)
    parts_add_up
    holds out.json "$NEAR $truth as \$truth | $(line_of slow.py '# the short await') as \$short |
        $(line_of slow.py '# the long await') as \$long | "'.slowest_awaits as $awaits |
        ([$truth[].total] | sort[-3]) as $third | .functions[0].calls == 8 and
        .slowest[0].total_ns == .functions[0].max_ns and
        (.slowest | length == 3 and all(. as $call | $truth[.label] as $own |
            ($awaits | map(select(.start_unix_ns == $call.start_unix_ns)) | INDEX(.await_line)) as $at |
            (.total_ns | near($own.total) and near([., $third] | max)) and .tid == $own.tid and
            (.start_unix_ns - $own.start | near(0)) and (.running_ns | near($own.blocked)) and
            ($at | length) == 2 and
            ($at["\($short)"] | .count == 1 and (.suspended_ns | near($own.short))) and
            ($at["\($long)"] | .count == 3 and (.suspended_ns | near($own.long)))))'
    has_gil || holds out.json 'all(.slowest[]; has("gil_wait_ns") | not)'
}

# bats test_tags=cpython,agent,gil
@test "slowest: waits for the GIL and collections are told from running, and from being suspended" {
    take_priority
    truth=$(launch calls -f '*delayed' -f '*bystander' --slowest 1 -- slow.py delays)
    parts_add_up
    holds out.json "$NEAR $truth as \$truth | "'.slowest | INDEX(.name | sub(".*\\."; "")) |
        (.delayed | .suspended_ns == 0 and (.gil_wait_ns | near($truth.gil)) and
            (.gc_ns | near($truth.gc) and . > $truth.gc / 2) and (.running_ns | near($truth.blocked))) and
        (.bystander | .gil_wait_ns == 0 and .gc_ns == 0 and .suspended_ns > $truth.gil)'
}

# bats test_tags=cpython,stock
@test "slowest: a label is the call's own, is read without running code, and stays text" {
    launch calls -f 'slow.py:*given' -f 'slow.py:*sets' -f '*runs_another' -f '*unlabelled' --slowest 10 \
        --label request_id -- slow.py labels
    holds out.json '.slowest | sort_by(.start_unix_ns) | map(.label) == ["", "outer", "outer",
        "é" * 128 + "…", "-1267650600228229401496703205376", "0", "<bool>", "<list>", "sly",
        "</script>\u001b[2J"]'
    contains "$("$EVALSNOOP" report out.json)" '</script>\x1b[2J'
}

# bats test_tags=cpython,agent
@test "slowest: a cancelled call and an asynchronous generator have their lines and labels" {
    launch calls -f given_up -f rows -f job --slowest 20 --label request_id -- slow.py tasks
    parts_add_up
    holds out.json "[.slowest_awaits[] | select(.name == \"given_up\").await_line] ==
        [range(2) | $(line_of slow.py '# for ever')]"
    holds out.json '[.slowest[] | select(.name != "job") | [.name, .label]] | sort ==
        [["given_up", "1cancelled"], ["given_up", "2cancelled"], ["rows", "1main"], ["rows", "2main"]]'
    # The agent does not see a throw() into 3.11 that runs no instruction.
    [[ $INTERPRETER == stock-3.11 ]] ||
        holds out.json 'all(.slowest[]; (.remark == "raised") == (.name == "given_up")) and
            (.functions[] | select(.name == "given_up").resumes) == 2'
}

has_reported() {
    grep -q "\"label\":\"$1\"" out.json
}

# next_report: waits for one that began after this was called.
next_report() {
    local count
    count=$(wc -l <out.json)
    eventually awk "END { exit NR < $count + 2 }" out.json
}

# bats test_tags=sanitized
@test "slowest: each interval has its own, and merging keeps the slowest of all" {
    attach calls -f pause --slowest 1 --label request_id -i 200ms -- slow.py told
    for ms in 300 1; do
        ask $ms
        eventually has_reported $ms
        next_report
    done
    stop_tracer
    same "$(jq -sc '[.[].slowest[].label]' out.json)" '["300","1"]'
    "$EVALSNOOP" report out.json out.json -o merged.json
    holds merged.json '.slowest | length == 1 and .[0].total_ns >= 300e6 and .[0].label == "300"'
    same "$(jq .slowest[0].total_ns merged.json)" "$(jq .functions[0].max_ns merged.json)"
    "$EVALSNOOP" report merged.json --table slowest --format csv | grep -q ',"300",'
    "$EVALSNOOP" report merged.json -o page.html
    TMPDIR=$BATS_RUN_TMPDIR /usr/bin/python3 "$ROOT/tests/support/readers/page.py" slowest page.html 3>&-
}

@test "slowest: processes that are killed keep theirs, together or apart" {
    launch calls -f pause --slowest 2 --label request_id -- slow.py forks
    holds out.json '.lost == {} and (.slowest | length == 2 and all(.label == "\(.pid)"))'
    launch calls -f pause --slowest 2 --per-process -- slow.py forks
    holds out.json '.slowest | group_by(.pid) | map(length) == [2, 2]'
}

# bats test_tags=core,cpython,agent
@test "calls: the longest stretch of a coroutine, even of one that never yields or never ends" {
    take_priority
    truth=$(launch calls -f '*never*' -f '*patient' -f block -- slow.py stretches)
    holds out.json "$NEAR $truth as \$truth | "'.functions |
        map({(.name | sub(".*\\."; "")): .longest_stretch_ns}) | add |
        (.never_ends | near($truth.never_ends)) and (.never_suspended | near($truth.never_suspended))
        and (.patient | near(0)) and .block == null'
    "$EVALSNOOP" report out.json | grep -A 2 '^What blocks' | tail -n 1 | grep never_ends
    "$EVALSNOOP" report out.json --sort stretch | grep -m 1 -A 1 'CALLS.*LONGEST' | grep never_suspended
}

# bats test_tags=core,cpython,cpython-311,stock
@test "trace: each task has a track under its name, and calls have labels" {
    local names='"a", "b", "python"' options=(trace -f job -f leaf --label request_id)
    ! is_since 11 || names+=', "grouped"'
    ! is_since 12 || names+=', "eager"'
    names="([(\"1\", \"2\") + ($names)] | sort)"
    "$EVALSNOOP" "${options[@]}" -o out.trace.json -- "$PYTHON" "$TARGETS/slow.py" tasks
    holds out.trace.json '.traceEvents | (map(select(.name == "thread_name")) | INDEX(.tid)) as $tracks |
        map(select(.ph == "X") | [$tracks["\(.tid)"].args.name, .args.label, .name]) | group_by(.[0]) |
        .[-1] == [["MainThread", null, "leaf"]] and (.[:-1] | map(.[0][0]) == '"$names"' and
            all(.[0][0] as $task | sort == [("job", "job", "leaf") | [$task, $task, .]]))'
}

# bats test_tags=sanitized
@test "trace: tasks and labels are in text, JSON Lines and recordings, beside the slowest calls" {
    local options=(-f job --label request_id) command=("$PYTHON" "$TARGETS/slow.py" tasks)
    run -0 "$EVALSNOOP" trace "${options[@]}" --slower-than 1us -- "${command[@]}"
    contains "$output" "[in 2eager] [label 2eager]"
    "$EVALSNOOP" trace "${options[@]}" -o out.jsonl -- "${command[@]}"
    jq -s '{events: map(select(.name == "job"))}' out.jsonl >out.json
    holds out.json '.events | group_by(.task_id) | length == 10 and all(length == 4 and .[3].label == .[0].task)'
    "$EVALSNOOP" record --verbs calls,trace --slowest 10 "${options[@]}" -o out.json -- "${command[@]}"
    holds out.json '.parts | (.[1].calls | length == 10 and all(.task == .label)) and
        (.[0].slowest | map(.label) | sort) == (.[1].calls | map(.label) | sort)'
}

# bats test_tags=unprobed,needs:download
@test "slowest and trace: greenlets are suspended at their own lines, and have their own tracks" {
    local options=(-f 'slow.py:*inner' -f 'slow.py:*outer' --label request_id)
    for version in 3.9 3.13; do
        use_conda "python=$version" greenlet
        truth=$("$EVALSNOOP" record --verbs calls,trace --slowest 2 "${options[@]}" -o both.json -- \
            "$CONDA/bin/python3" "$TARGETS/slow.py" greenlets)
        jq '.parts[0]' both.json >out.json
        parts_add_up
        holds out.json "all(.slowest[]; .suspended_ns > $truth.away * 0.99 and .gc_ns == 0) and
            ([.slowest_awaits[].await_line] | sort) ==
            [$(line_of slow.py 'the inner switch'), $(line_of slow.py 'the outer switch') | ., .]"
        holds both.json '.parts[1].calls | map([.label, (.task | sub(".*\\."; ""))]) | sort ==
            [["named", "named"], ["plain", "outer"] | ., .]'
    done
}

# bats test_tags=unprobed,needs:download
@test "slowest and trace: servers under load" {
    use_servers
    for kind in aiohttp uvloop gevent; do
        echo "with $kind:"
        start_server "$kind"
        "$EVALSNOOP" record --verbs calls,trace --inject -p "$SERVER" -d 500ms --slowest 5 \
            -f 'served.py:*handle' -f served.py:app --label request_id -o both.json
        jq '.parts[0]' both.json >out.json
        parts_add_up
        holds out.json '(.slowest | length == 5 and all(.label == "passing" and .suspended_ns > 3e6))
            and .slowest[0].total_ns == .functions[0].max_ns and
            (.slowest_awaits | map(.await_line) | unique | length == 1 and .[0] > 0)'
        holds both.json '.parts[1].calls | map(select(.remark == "")) | length > 5 and
            all(.label == "passing" and (.task | length) > 0)'
        end_processes
    done
}

# bats test_tags=micropython
@test "slowest: an interpreter that cannot tell the parts is refused" {
    run -1 "$EVALSNOOP" calls --slowest 1 -- "$PYTHON" -c pass
    contains "$output" 'has no probes for `calls --slowest`'
}

# bats test_tags=check,unprobed
@test "slowest: wrong usage is refused with the remedy" {
    run -2 "$EVALSNOOP" calls --label request_id -p 1
    contains "$output" "add --slowest"
    run -2 "$EVALSNOOP" calls --slowest 101 -p 1
    contains "$output" "100"
    run -2 "$EVALSNOOP" calls --slowest 1 --duty 1s/10s -p 1
    contains "$output" "does not go with --duty"
    run -2 "$EVALSNOOP" trace --label "$(printf '%0124d' 0)" -p 1
    contains "$output" "1 to 123 bytes"
}
