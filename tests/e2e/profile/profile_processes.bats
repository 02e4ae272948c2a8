# `profile`: threads, processes, waits, and a tracer in trouble.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=unprobed
load ../../support/helpers
load ../../support/sampling

CROWD=$TARGETS/crowd.py

# bats test_tags=needs:download,arm64
@test "threads are sampled under their Python names and their ids, and a bystander is not" {
    start_target "$STOCK" "$TARGETS/split.py" 600
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        start_target "$PY" "$CROWD" threads
        await ready
        start_sampler -p "$TARGET"
        tell
        await "done"
        stop_tracer
        read -r first second <<<"$SAID"
        shows "samples(within(\"early\") and .tid == $first and
                .thread == \"made before the attach\") > 150 and
            samples(within(\"late\") and .tid == $second and .thread == \"später\") > 150 and
            samples(within(\"sixty\")) == 0 and [.processes[].pid] == [$TARGET]"
        tell
    done
}

# bats test_tags=core
@test "--threads prints a table for each thread" {
    run -0 "$EVALSNOOP" profile -F 999 --threads -- "$STOCK" "$CROWD" threads </dev/null
    read -r _ first _ < <(grep '^done' <<<"$output")
    grep -A 2 "^Thread $first (made before the attach): " <<<"$output" | grep ' spin '
}

# bats test_tags=cpython,core
@test "workers forked before and after the attach count once, under their own PIDs" {
    start_target "$PYTHON" "$CROWD" forks
    await ready
    start_sampler --per-process -p "$TARGET"
    tell
    await "done"
    finish "$TRACER"
    read -r first second <<<"$SAID"
    shows "[rows[] | select(leaf.name == \"spin\") | [.pid, .tid, .frames[-2].name]] | unique ==
        ([[$first, $first, \"early\"], [$second, $second, \"late\"]] | sort)"
    shows '[samples(within("early")), samples(within("late"))] | all(near(330; 150))'
}

# bats test_tags=cpython
@test "all three start methods of multiprocessing are followed" {
    pids=$(sample --per-process -- "$PYTHON" "$CROWD" methods)
    shows "[rows[] | select(within(\"late\"))] | group_by(.pid) |
        map(.[0].pid) == ([$pids] | sort) and all(map(.samples) | add > 150)"
}

# bats test_tags=cpython
@test "gunicorn's workers are sampled" {
    use_gunicorn
    mkfifo log
    start_target "$PYTHON" -m gunicorn -w 2 -b unix:socket --error-logfile log crowd:application
    exec {log}<>log
    grep -q -m 1 "Booting worker" <&"$log"
    start_sampler --per-process -p "$TARGET"
    worker=$(curl -s --unix-socket socket http://localhost/)
    stop_tracer
    shows "samples(.pid == $worker and (.path | endswith(\"application;late;spin\"))) > 150"
}

# bats test_tags=needs:download
@test "an exec into another version is another process, with its own layout" {
    use_python 3.14
    sample --per-process -- "$STOCK" "$CROWD" replace "$PY"
    shows '(.processes | map({key: (.id | tostring), value: .runtime[:12]}) | from_entries) as $of |
        [rows[] | select(leaf.name == "spin") | [$of[.process | tostring], .path]] | unique ==
        [["CPython 3.11", "<module>;replace;early;spin"], ["CPython 3.14", "<module>;late;spin"]]'
}

# bats test_tags=cpython,micropython
@test "names outlive a process that ran for 100 ms, and one that was killed" {
    sample -- "$PYTHON" "$TARGETS/split.py" 0.1
    shows 'samples(.path == "<module>;main;sixty") > 50 and .lost.unnamed == null'

    start_target "$PYTHON" "$CROWD" paced
    await ready
    start_sampler -p "$TARGET"
    kill -STOP "$TRACER"
    tell late
    await "done"
    kill -KILL "$TARGET"
    wait "$TARGET" || true
    kill -CONT "$TRACER"
    finish "$TRACER"
    shows 'samples(.path == "<module>;paced;late;spin") > 150 and .lost.unnamed == null'
}

# bats test_tags=cpython,micropython
@test "10,000 short threads and 1,000 short processes are all told apart" {
    sample -- "$PYTHON" "$CROWD" short_threads
    shows '([rows[] | select(within("brief")) | .tid] | unique | length) > 1000 and
        samples(within("brief") and .thread == "MainThread") == 0 and
        samples(within("late")) > 150 and dropped < samples(true) / 100'
    sample --per-process -- "$PYTHON" "$CROWD" short_processes
    shows '[rows[] | select(leaf.name == "spin")] | (map(.pid) | unique | length) > 900 and
        all(.frames[-2].name == "in_\(.pid)")'
}

# bats test_tags=cpython
@test "a reused PID is another process" {
    unshare --pid --fork --mount-proc \
        "$EVALSNOOP" profile -F 1999 --per-process -o out.json -- "$PYTHON" "$CROWD" same_pid
    shows '[rows[] | select(leaf.name == "spin")] | all(.pid == 500) and
        (group_by(.process) | map(map(.frames[-2].name) | unique) | sort) == [["early"], ["late"]]'
}

@test "while the tracer is stopped the target runs on, and what overflows is counted" {
    start_target "$STOCK" "$CROWD" paced
    await ready
    start_tracer profile --native -F 3999 -o out.json -p "$TARGET"
    kill -STOP "$TRACER"
    overflow_sampler
    kill -CONT "$TRACER"
    stop_tracer
    shows '.lost.buffer_full > 0 and samples(within("late")) > 100 and
        samples(true) + dropped > 0.8 * 0.15 * 3999 * '"$ROUNDS"
}

@test "programs that begin and end while the tracer is stopped are counted as lost" {
    start_target "$STOCK" -c 'import subprocess, sys
print("ready", flush=True), input()
for _ in range(3): subprocess.run([sys.executable, sys.argv[1], "late"])
print("done", flush=True), input()' "$CROWD"
    await ready
    start_sampler -p "$TARGET"
    kill -STOP "$TRACER"
    tell
    await "done"
    kill -CONT "$TRACER"
    stop_tracer
    shows '.lost.unexamined_process == 3 and samples(within("late")) == 0'
}

@test "sampling works with capabilities in place of root, and names what is missing without" {
    capabilities=-all,+bpf,+perfmon,+sys_ptrace
    setpriv --bounding-set "$capabilities" --inh-caps -all \
        "$EVALSNOOP" profile -F 1999 --wall --native -o out.json -- "$STOCK" "$CROWD" late
    shows 'samples(within("late")) > 150'
    run -1 setpriv --bounding-set -all --inh-caps -all "$EVALSNOOP" profile -- "$STOCK" -c pass
    contains "$output" "CAP_BPF"
}

# bats test_tags=core
@test "--off-cpu times each wait, and --wall adds up to the time that passed" {
    take_priority
    timing=$("$EVALSNOOP" profile --off-cpu -o out.json -- "$STOCK" "$CROWD" waits)
    shows "samples(true) == 0 and (waited_ms(within(\"napping\")) | near(${timing% *}; 20)) and
        total(.waits; leaf.name == \"waits\" and leaf.line == $(line_of crowd.py 'sleep(0.001)')) >= 100"
    timing=$(sample --wall -- "$STOCK" "$CROWD" waits)
    shows "samples(within(\"late\")) > 150 and
        (total(.cpu_ns + .off_cpu_ns; within(\"waits\")) / 1e6 / ${timing#* } | near(1; 0.1))"
}

# bats test_tags=sanitized,needs:download
@test "threads that were blocked before the attach, and stay so, are shown for the whole time" {
    take_priority
    for version in debian 3.9 3.14t 3.15; do
        use_python "$version"
        start_target "$PY" "$CROWD" deadlock
        await ready
        is_in read "$TARGET"
        "$EVALSNOOP" profile --off-cpu -d 300ms -o out.json -p "$TARGET"
        shows '(.duration_ns / 1e6) as $all | [waited_ms(.path == "<module>;deadlock;wait"),
            waited_ms(leaf.name == "stuck" and .thread == "stuck for good")] |
            all(. > 200 and . <= $all)'
    done
    run -0 "$EVALSNOOP" profile --off-cpu --native --kernel -d 100ms --format folded -p "$TARGET"
    grep -E ';stuck \(.*;.*;do_syscall_64 .*futex' <<<"$output"
    run -0 "$EVALSNOOP" profile --off-cpu -d 100ms -p "$TARGET"
    grep -E '^ *[45].\..% .* ms +[0-9]+ +_thread.lock.acquire ' <<<"$output"
}

@test "every one of many waits has its time, though the kernel may not report each switch" {
    start_target "$STOCK" "$CROWD" paced
    await ready
    start_tracer profile --off-cpu -o out.json -p "$TARGET"
    ask many_naps
    stop_tracer
    shows '[rows[] | select(leaf.name == "naps")] | length > 22000 and all(.off_cpu_ns > 0)'
}

@test "a long wait is shared out over the intervals that it covers" {
    take_priority
    start_target "$STOCK" "$CROWD" paced
    await ready
    start_tracer profile --off-cpu -i 200ms -d 2s -o intervals.json -p "$TARGET"
    tell napping
    await "done"
    finish "$TRACER"
    jq -s 'map({duration_ns, waited: (.stacks | map(.off_cpu_ns) | add // 0)})' intervals.json >out.json
    holds out.json 'length >= 5 and all(.[1:][]; (.waited - .duration_ns) | fabs < 5e7) and
        ((map(.waited) | add) / (map(.duration_ns) | add) | . > 0.9 and . <= 1.001)'
}
