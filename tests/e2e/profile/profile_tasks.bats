# `profile --tasks`: wall time by task and by greenlet. dump/dump.bats has it on real servers.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/helpers
load ../../support/dump

# has_shares EXPECTED PATTERNS [POINTS]: two objects with the same keys. Of the time in all the paths
# that match the patterns, each has its expected percentage, within 3 points or that many.
has_shares() {
    dumped "$1 as \$expected | . as \$all | $2 |
        map_values(. as \$pattern |
            [\$all.stacks[] | select(.path | test(\$pattern)) | .cpu_ns + .off_cpu_ns] | add) |
        add as \$total | all(to_entries[]; 100 * .value / \$total - \$expected[.key] | fabs < ${3:-3})"
}

shows_states() {
    has_shares "$(<expected.json)" '{nap: "^worker;nap;sleep;\\[awaiting]$",
        block: "^worker;block$", turn: "^worker;turn;sleep;__sleep0;\\[ready]$"}'
    dumped '.lost == {}'
}

# bats test_tags=core,cpython,agent,sanitized
@test "--tasks: awaiting, running and ready come out within 3 points" {
    take_priority
    "$EVALSNOOP" profile --tasks -F 999 -o out.json -- "$PYTHON" "$TARGETS/shares.py" states
    shows_states
    run -0 "$EVALSNOOP" report out.json
    [[ $output =~ WALL\ TIME\ +RUNNING\ +READY\ +AWAITING\ +TASK ]]
    [[ $output =~ Where\ tasks\ ran.*running\ +(scene_states.\<locals\>.)?worker.*block\ \(shares.py ]]
}

# bats test_tags=unprobed,needs:download
@test "--tasks: 20,000 tasks are sampled without bias, and the one that runs is never missed" {
    use_conda python=3.14
    for interpreter in "$STOCK" "$CONDA/bin/python3"; do
        start_target "$interpreter" "$TARGETS/shares.py" crowd 20000
        await ready
        "$EVALSNOOP" profile --tasks -p "$TARGET" -d 4 -o out.json
        # The tasks are drawn at random, and how many depends on the machine's speed. A share of n
        # draws has a standard error of at most 50 / sqrt(n) points, and this allows six of them.
        draws=$(jq '[.stacks[].samples] | add' out.json)
        ((draws > 1000))
        has_shares '{sixty: 60, thirty: 30, ten: 10}' \
            '{sixty: "^sixty;wait;", thirty: "^thirty;wait;", ten: "^ten;wait;"}' "300 / ($draws | sqrt)"
        dumped 'def time(rows): [rows | .cpu_ns + .off_cpu_ns] | add;
            time(.stacks[] | select(.path | startswith("hog"))) as $hog |
            (time(.stacks[]) / $hog / 20001 - 1 | fabs) < 0.02 and $hog > 0.8 * .duration_ns'
        end_processes
    done
}

# bats test_tags=unprobed,needs:download
@test "--tasks: greenlets that come and go await, run and are ready, within 3 points" {
    use_servers
    take_priority
    start_target "$CONDA/bin/python3" "$TARGETS/shares.py" greenlets
    await ready
    start_tracer profile --tasks -F 999 -o out.json -p "$TARGET"
    tell
    finish "$TRACER"
    has_shares "$(<expected.json)" '{long_nap: "^request;timed;long_nap;.*\\[awaiting]$",
        held_up: "^request;timed;held_up;\\[ready]$",
        block: "^request;timed;block$", short_nap: "^request;timed;short_nap;.*\\[awaiting]$"}'
}

# bats test_tags=unprobed,needs:download
@test "--tasks: of 5,000 greenlets, the one that runs is never missed" {
    use_servers
    start_target "$CONDA/bin/python3" "$TARGETS/shares.py" greenlet_crowd
    await ready
    "$EVALSNOOP" profile --tasks -p "$TARGET" -d 500ms -o out.json
    dumped 'def time(rows): [rows | .cpu_ns + .off_cpu_ns] | add;
        time(.stacks[]) / time(.stacks[] | select(.path | startswith("hog"))) / 5002 - 1 | fabs < 0.02'
}
