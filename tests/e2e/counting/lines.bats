# `lines`: counts by line, and lcov.

# bats file_tags=cpython,core,agent
load ../../support/probes
load ../../support/recordings

trace_branches() {
    attach lines "$@" -- branches.py
    tell
    await "done"
    stop_tracer
    nothing_lost
}

# bats test_tags=stock
@test "lines: every count equals that of sys.settrace, in library code too" {
    "$PYTHON" "$TARGETS/branches.py" settrace | jq -S . >oracle.json
    trace_branches
    # The script's last lines are what differs between the two runs.
    jq -S --argjson last "$(line_of branches.py 'def traced')" '[.lines[] | select(.count > 0) |
        select(.file | endswith("steps.py") | not) |
        select((.file | endswith("branches.py")) and .line >= $last | not) |
        .file |= sub("^<Match.__new__, generated.*"; "<string>") |
        {"\(.file):\(.line)": .count}] | add' out.json >ours.json
    holds oracle.json 'length > 800'
    diff oracle.json ours.json
}

@test "lines: those that never ran are there with 0, in a module imported before the attach too" {
    start_target env "PYTHONPATH=$TARGETS" "$PYTHON" -c 'import branches, steps
branches.flow(1); steps.step("idle"); branches.flow(1); steps.step("over")'
    await ready
    tell
    await "done"
    tell
    await idle
    start_tracer lines -f 'branches.py:*' -p "$TARGET" -o out.json
    tell
    await over
    stop_tracer
    for kind in decorated method property cached branch; do
        holds out.json ".lines[] | select(.line == $(line_of branches.py "never: $kind")).count == 0"
    done
    holds out.json ".lines[] | select(.line == $(line_of branches.py 'text, items =')).count == 1"
    holds out.json 'all(.lines[]; .file | endswith("branches.py"))'
}

# bats test_tags=once,sanitized
@test "lines: genhtml renders the lcov, with missed lines" {
    trace_branches -f flow -f 'Unused.*'
    "$EVALSNOOP" report out.json -o out.lcov
    grep -qx "DA:$(line_of branches.py 'text, items ='),500" out.lcov
    grep -qx "DA:$(line_of branches.py 'never: branch'),0" out.lcov
    run -0 genhtml -o html out.lcov
    contains "$output" "($(jq '[.lines[] | select(.count > 0)] | length' out.json) of $(jq '.lines | length' out.json) lines)"
    grep -rq 'lineNoCov.*never: branch' html
}

@test "lines: the text is annotated source, also from a recording whose source is gone" {
    printf 'for i in range(1234):\n\tif i < 0:\n\t\tprint("\x1b[2J")\n\telse:\n\t\tj = i\n' >app.py
    "$EVALSNOOP" lines -o out.json -- "$PYTHON" app.py
    rm app.py
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "app.py: 3 of 4 lines ran"
    contains "$output" '1,235     1  for i in range(1234):'
    contains "$output" 'missed     3          print("\x1b[2J")'
    contains "$output" '           4      else:'
}

# bats test_tags=once
@test "lines: a file that the target's user may not read is not read for it" {
    echo "secret = 1" >secret.py
    chmod 600 secret.py
    start_target "$PYTHON" -c 'import os; os.setgroups([]); os.setgid(65534); os.setuid(65534)
print("ready", flush=True); input(); exec(compile("pass", "'"$PWD"'/secret.py", "exec"))'
    await ready
    start_tracer lines -p "$TARGET" -o out.json
    tell
    finish "$TRACER"
    holds out.json 'any(.lines[]; .file | endswith("secret.py")) and .source == []'
}

# bats test_tags=stock
@test "lines: threads, forks, freed code and the target's own settrace are all exact" {
    line=$(line_of work.py 'return ~number')
    for case in "family.py churn:600000" "semantics.py subinterpreters:1800000" \
        "semantics.py own_settrace:1000"; do
        read -r script argument <<<"${case%:*}"
        launch lines -f unit -- "$script" "$argument"
        holds out.json ".lines[] | select(.line == $line).count == ${case#*:}"
    done
    "$EVALSNOOP" lines -o out.json -- "$PYTHON" -c 'for _ in range(300):
    exec(compile("a = 1\n" * 2000, "made", "exec"))'
    holds out.json '[.lines[] | select(.file == "made").count] | length == 2000 and all(. == 300)'
}

# bats test_tags=once
@test "lines: odd file names are records in lcov or are named as left out, and are harmless" {
    mkdir '<'
    for name in 'semi;colon' "\"quo'tes\"" '</script>' $'new\nline' $'\e[2Jclear' $'byte\xff'; do
        cp "$TARGETS/semantics.py" "$name"
    done
    launch lines -f in_odd_file -- semantics.py names "$PWD/"
    run -0 "$EVALSNOOP" report out.json -o out.lcov
    contains "$output" "cannot spell the name: $PWD/\x1b[2Jclear, $PWD/new\nline"
    contains "$output" ": $PWD/byte\xff"
    contains "$(lcov --summary out.lcov 2>&1)" "(3 of 3 lines)"
    genhtml -q -o html out.lcov
    harmless "$output $(<out.lcov) $("$EVALSNOOP" report out.json)"
}

# ASan keeps freed memory from being used again.
# bats test_tags=no-asan
@test "lines: code at the address of freed code does not count in its lines" {
    cat >app.py <<'END'
import gc
addresses = set()
gc.freeze()
for number in range(200):
    exec(compile("def made():\n    return 1", f"made{number}", "exec"))
    addresses.add(id(made.__code__))
    for _ in range(number + 1):
        made()
    gc.collect()  # with no GIL, nothing else frees a function
assert len(addresses) < 100, "the addresses were hardly used again"
END
    "$EVALSNOOP" lines -o out.json -- "$PYTHON" app.py
    holds out.json '[.lines[] | select((.file | startswith("made")) and .line == 2)] |
        length == 200 and all(.count == (.file[4:] | tonumber) + 1)'
}

@test "lines: what a blocked thread has counted outlasts a tracer that comes and goes" {
    start_target env "PYTHONPATH=$TARGETS" "$PYTHON" -c 'import steps
def counted():
    return 1
while steps.step("idle"):
    for _ in range(700):
        counted()'
    await idle
    start_tracer lines -f counted -p "$TARGET" -o out.json
    first=$TRACER
    for _ in 1 2 3; do
        tell again
        await idle
        start_tracer opcodes -p "$TARGET" -o other.json
        tell again
        await idle
        stop_tracer
    done
    stop_tracer "$first"
    holds out.json '.lines[] | select(.line == 3).count == 6 * 700'
    nothing_lost
}

# Debian's python3 is not position-independent, and has importlib's bytecode near the address 10 MB.
# bats test_tags=once,unprobed
@test "lines: code with more bytes than the address of other code is not taken for that" {
    "$STOCK" -c 'print("def f(a, b): pass\n" + "f(1, 2)\n" * 450000)' >big.py
    printf 'import big\npass\n' >main.py
    "$EVALSNOOP" lines -f 'main.py:*' -o out.json -- "$STOCK" main.py
    holds out.json '[.lines[].count] == [1, 1]'
    "$EVALSNOOP" lines --max-entries 500000 -o out.json -- "$STOCK" main.py
    holds out.json '[.lines[] | select(.file | endswith("/big.py")).count] |
        length == 450001 and add == 900001'
    nothing_lost
}
