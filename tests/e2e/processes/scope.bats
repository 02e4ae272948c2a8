# --all and --cgroup. --all runs in a PID namespace of its own, so that it meets only our processes.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

load ../../support/helpers
load ../../support/sampling
load ../../support/scopes

# bats test_tags=needs:download
@test "--all samples interpreters that run already and that start later, and none outside" {
    use_python 3.14
    start_target "$STOCK" "$TARGETS/split.py" 600
    start_namespace "$STOCK"
    start_tracer_inside profile --all --per-process -F 1999 -o out.json
    tell early
    await "done"
    "${INSIDE[@]}" "$PY" "$CROWD" late
    "${INSIDE[@]}" unshare --pid --fork "$STOCK" "$TARGETS/shapes.py" deep 1
    stop_tracer_inside
    shows '(.processes | length) == 3 and samples(within("sixty")) == 0 and
        samples(.pid == 1 and within("early")) > 150 and
        samples(.pid > 1 and within("late")) > 150 and samples(.pid > 1 and within("descend")) > 150'
}

@test "--all waits for interpreters, and with none it reports nothing" {
    unshare --pid --fork --mount-proc "$EVALSNOOP" profile --all -d 200ms -o out.json
    holds out.json '.processes == [] and .stacks == [] and .lost == {} and .duration_ns >= 2e8'
}

# bats test_tags=needs:download
@test "--all goes on past an interpreter that it cannot sample, and counts it" {
    use_python 3.8
    start_namespace "$PY"
    start_tracer_inside profile --all -F 1999 -o out.json
    "${INSIDE[@]}" "$STOCK" "$CROWD" late
    stop_tracer_inside
    shows '.lost.untraced_process == 1 and samples(within("late")) > 150'
}

@test "--cgroup dumps its members and those below it, and no others" {
    make_cgroup
    start_target "$STOCK" "$TARGETS/awaiting.py" many 1
    await ready
    start_target "$STOCK" "$TARGETS/awaiting.py" many 2
    await ready
    echo "$TARGET" >"$GROUP/traced/below/cgroup.procs"
    "$EVALSNOOP" dump --cgroup "$GROUP/traced" -o out.json
    holds out.json "[.processes[].pid] == [$TARGET] and (.tasks | length) == 3"
}

# bats test_tags=core,sanitized
@test "--cgroup samples its members and those below it, and no others" {
    make_cgroup
    start_target "$STOCK" "$CROWD" paced
    await ready
    echo "$TARGET" >"$GROUP/traced/below/cgroup.procs"
    for path in "$GROUP/traced" "$NAME/traced"; do
        start_sampler --cgroup "$path"
        tell early
        await "done"
        within_cgroup "$GROUP/traced" "$STOCK" "$CROWD" late
        within_cgroup "$GROUP/other" "$STOCK" "$TARGETS/split.py" 0.1
        stop_tracer
        shows '(.processes | length) == 2 and samples(within("sixty")) == 0 and
            samples(within("early")) > 150 and samples(within("late")) > 150'
    done
}

@test "--cgroup follows a cgroup that is made again, from its first moment, and no namesake" {
    make_cgroup
    for removed in traced/below traced; do
        eventually grep -qx "populated 0" "$GROUP/cgroup.events"
        start_sampler --cgroup "$GROUP/traced/below"
        kill -STOP "$TRACER"
        remove_cgroup "$GROUP/$removed"
        mkdir -p "$GROUP"/{traced/below/worker,traced/below2,other/below}
        for stranger in traced traced/below2 other/below; do
            start_target within_cgroup "$GROUP/$stranger" "$STOCK" "$CROWD" paced
            await ready
        done
        start_target within_cgroup "$GROUP/traced/below/worker" "$STOCK" "$CROWD" paced
        await ready
        member=$SAID
        tell early
        await "done"
        kill -CONT "$TRACER"
        stop_tracer
        # The tracer was stopped, so these samples have no stacks.
        shows "[.processes[].pid] == [$member] and samples(.path == \"[starting]\") > 150"
        end_processes
    done
}

@test "--cgroup counts exactly across restarts, even if it sees only that cgroup's own mount" {
    make_cgroup
    mkdir mounted
    # One process runs the binary from the start. The tracer thus attaches to that file at once, and
    # each later process waits for the tracer when it starts.
    start_target within_cgroup "$GROUP/traced/below" "$PYTHON" "$CROWD" paced
    await ready
    first=$SAID
    program=$EVALSNOOP
    EVALSNOOP=unshare start_tracer --mount sh -c 'mount --bind "$0" mounted && exec "$@"' \
        "$GROUP/traced/below" "$program" calls --cgroup "$PWD/mounted" -o calls.json
    echo "$first" >"$GROUP/other/cgroup.procs"
    for _ in 1 2 3; do
        within_cgroup "$GROUP/traced/below" "$PYTHON" "$CROWD" brief
        rmdir "$GROUP/traced/below" "$GROUP/traced"
        mkdir -p "$GROUP/traced/below"
    done
    stop_tracer
    holds calls.json '[.functions[] | select(.name == "brief").calls] == [3]'
}

@test "a process counts from when it is moved in; once it is out, its children and execs do not" {
    make_cgroup
    start_target "$STOCK" "$CROWD" paced
    await ready
    start_sampler --cgroup "$GROUP/traced"
    for move in other:early traced:late other:methods; do
        echo "$TARGET" >"$GROUP/${move%:*}/cgroup.procs"
        tell "${move#*:}"
        await "done"
    done
    within_cgroup "$GROUP/traced" sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$GROUP/other" \
        "$STOCK" "$CROWD" early
    stop_tracer
    shows "samples(within(\"early\")) == 0 and samples(within(\"late\")) > 100 and
        [.processes[].pid] == [$TARGET]"
}

# bats test_tags=core
@test "--all counts exactly in probed interpreters, and names the stock one that it leaves out" {
    start_namespace "$PYTHON"
    start_tracer_inside calls --all -o calls.json
    tell early
    await "done"
    "${INSIDE[@]}" "$STOCK" "$CROWD" late
    start_target "${INSIDE[@]}" "$PYTHON" "$TARGETS/found.py"
    await ready
    tell
    await "done"
    stop_tracer_inside
    holds calls.json '.lost.untraced_process == 1 and
        (.functions | map(select(.name | test("^(early|late|marker)$")) | {(.name): .calls}) | add) ==
        {early: 1, marker: 1000}'
}

@test "--cgroup counts a probed interpreter exactly, even if it is moved out" {
    make_cgroup
    start_target "$PYTHON" "$CROWD" paced
    await ready
    echo "$TARGET" >"$GROUP/traced/cgroup.procs"
    start_tracer calls --cgroup "$GROUP/traced" -o calls.json
    for move in traced:late other:early; do
        echo "$TARGET" >"$GROUP/${move%:*}/cgroup.procs"
        tell "${move#*:}"
        await "done"
    done
    stop_tracer
    holds calls.json '[.functions[] | select(.name | test("^(early|late)$")) | [.name, .calls]] |
        sort == [["early", 1], ["late", 1]]'
}

# bats test_tags=core
@test "a wrong cgroup, or two targets, are refused with the remedy" {
    run -1 "$EVALSNOOP" profile --cgroup /no/such/group
    contains "$output" "is not a cgroup"
    contains "$output" "/proc/PID/cgroup"
    run -2 "$EVALSNOOP" profile --cgroup /no/such/group -p $$
    contains "$output" "more than one target"
    run -2 "$EVALSNOOP" profile --cgroup /no/such/group --no-children
}
