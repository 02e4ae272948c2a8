# `gc` on a stock interpreter, through CPython's own probes.

# bats file_tags=core
load ../../support/probes

# counts_are LIST: [collections, collected] of each generation in out.json.
counts_are() {
    holds out.json "[range(3) as \$n | [.generations[] | select(.generation == \$n)] |
        [(map(.collections) | add // 0), (map(.collected) | add // 0)]] == $1"
}

# bats test_tags=arm64
@test "gc, stock: collections equal gc.get_stats(), and a bystander's are left out" {
    start_target "$STOCK" "$TARGETS/stock_gc.py"
    await ready
    start_tracer gc -p "$TARGET" -o out.json
    "$STOCK" "$TARGETS/stock_gc.py" launched
    ask
    stop_tracer
    counts_are "$SAID"
    holds out.json '.lost == {} and all(.generations[]; .max_ns > 0 and .total_ns >= .max_ns)'
}

@test "gc, stock: a launched interpreter is counted from its start, with stacks" {
    take_priority
    truth=$("$EVALSNOOP" gc -o out.json -- "$STOCK" "$TARGETS/stock_gc.py" launched)
    counts_are "$truth"
    nothing_lost
    line=$(line_of stock_gc.py '    gc.collect()')
    holds out.json ".frames as \$frames | .stacks | map(select(.generation == 2)) | max_by(.max_ns) |
        [\$frames[.frames[]]] | map(.name) == [\"<module>\", \"work\", \"sweep_large_heap\"] and .[-1].line == $line"
    holds out.json '([.stacks[].collections] | add) == ([.generations[].collections] | add)'
}

@test "gc, stock: a forked child is followed" {
    start_target "$STOCK" "$TARGETS/stock_gc.py" fork
    await ready
    start_tracer gc -p "$TARGET" -o out.json
    ask
    stop_tracer
    counts_are "$SAID"
    holds out.json '(.processes | length) == 2 and any(.frames[]; .name == "litter")'
}

# bats test_tags=sanitized
@test "gc: one run counts a stock and a probed interpreter, each once" {
    # shellcheck disable=SC2016  # Python's code
    "$EVALSNOOP" gc --per-process -o all.json -- "$STOCK" -c 'import subprocess, sys
for python in sys.argv[2:]:
    child = subprocess.Popen([python, sys.argv[1], "launched"], stdout=subprocess.PIPE, text=True)
    print(child.pid, child.communicate()[0], end="")' "$TARGETS/stock_gc.py" "$STOCK" "$PYTHON" >truths
    same "$(wc -l <truths)" 2
    while read -r pid truth; do
        jq ".generations |= map(select(.pid == $pid))" all.json >out.json
        counts_are "$truth"
    done <truths
}

@test "gc, stock: an interpreter that was not foreseen says that its start is missing" {
    "$EVALSNOOP" gc -o out.json -- env "$STOCK" "$TARGETS/stock_gc.py" launched
    holds out.json '.lost.late_attach == 1'
}

@test "gc, stock: under --duty, a missing start is not reported again by each window" {
    take_priority
    start_target "$EVALSNOOP" gc --duty 1s/1050ms -i 100ms --format json -o parts.json -- \
        env "$STOCK" -c 'import gc, select
while not select.select([0], [], [], 0.001)[0]:
    gc.collect(0)'
    # The interpreter starts well within the first window, and is found again by the later ones.
    eventually jq -es 'map(select(.generations != []).duration_ns) | add > 3.5e9' parts.json &>/dev/null
    tell
    finish "$TARGET"
    "$EVALSNOOP" report parts.json -o out.json
    holds out.json '.lost.late_attach == 1 and .lost.duty_off_ms > 0'
}

# bats test_tags=needs:plain
@test "gc, stock: an interpreter without any probes gets the agent at a launch, and is else refused" {
    truth=$("$EVALSNOOP" gc -o out.json -- "$PLAIN_PYTHON" "$TARGETS/stock_gc.py" launched)
    holds out.json '.processes[0].agent and .lost == {}'
    holds out.json "[.generations[] | select(.generation == 2).collections] == [($truth)[2][0]]"
    start_target "$PLAIN_PYTHON" "$TARGETS/stock_gc.py"
    await ready
    run -1 "$EVALSNOOP" gc -p "$TARGET"
    contains "$output" "without the agent"
    contains "$output" "--inject"
}

@test "gc, stock: CPython's own probes need no agent, and nothing counts twice beside one" {
    "$EVALSNOOP" gc -o out.json -- "$STOCK" -c 'assert "agent" not in open("/proc/self/maps").read()'
    truth=$("$EVALSNOOP" record --verbs gc,calls -o both.json -- "$STOCK" "$TARGETS/stock_gc.py" launched)
    jq '.parts[] | select(.verb == "gc")' both.json >out.json
    holds out.json '.processes[0].agent'
    counts_are "$truth"
}
