# gc and gil on a probed interpreter.

# bats file_tags=cpython
load probes

# The name of the innermost frame of the stack with the most of a figure.
culprit() {
    jq -r ".frames[(.stacks | max_by(.$1)).frames[-1]].name" out.json
}

@test "gc: collections and objects equal gc.get_stats(), and the longest pause has its stack" {
    attach gc -- pauses.py collections
    tell
    await "done"
    stop_tracer
    holds out.json "[.generations | sort_by(.generation)[] | {collections, collected}] == $SAID"
    holds out.json '.generations | all(.total_ns >= .max_ns and .max_ns > 0 and
        ([.histogram[].count] | add) == .collections) and max_by(.collections).collections > 100'
    same "$(culprit max_ns)" full_collection
    same "$(culprit collections)" make_cycles
    nothing_lost
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "Pauses of generation 2"
    contains "${output#*longest pauses}" "full_collection ("
}

@test "gil: a planted hog comes top, with threads named and numbered as the kernel has them" {
    attach gil -- pauses.py contention
    tell
    await "done"
    stop_tracer
    read -r hog polite <<<"$SAID"
    same "$(culprit blocking_ns)" hog
    holds out.json ".threads | max_by(.hold_ns) | .name == \"hog\" and .tid == $hog and .pid == $TARGET
        and .hold_ns > 0.95e9"
    holds out.json ".threads[] | select(.tid == $polite) | .name == \"polite\" and .waits > 5 and
        .wait_ns > 0.3e9 and ([.histogram[].count] | add) == .waits"
    holds out.json "any(.threads[]; .name == \"MainThread\" and .tid == $TARGET)"
    # Only one thread holds it at a time.
    holds out.json '([.threads[].hold_ns] | add) <= .duration_ns'
    nothing_lost
    run -0 "$EVALSNOOP" report out.json
    contains "$output" "Length of waits"
    contains "${output#*while other threads waited}" "hog ("
}

@test "gil: a thread that never lets go has its hold counted, and nobody waits" {
    start_target "$PYTHON" -c $'print("ready", flush=True)\nwhile True: pass'
    await ready
    "$EVALSNOOP" gil -p "$TARGET" -d 1s -o out.json
    holds out.json '.stacks == [] and (.threads | length == 1 and .[0].waits == 0 and .[0].hold_ns > 0.5e9)'
}

@test "gc and gil follow children" {
    launch gil -- family.py orphan
    holds out.json '[.threads[].pid] | unique | length == 2'
    "$EVALSNOOP" gc --per-process -o out.json -- "$PYTHON" -c 'import gc, os
gc.disable(); child = os.fork(); [gc.collect(1) for _ in range(30 if child else 50)]; os._exit(0)'
    holds out.json '[.generations[] | select(.generation == 1).collections] | sort == [30, 50]'
}

@test "gil: short holds are all counted, and their sampled stacks share out the time as it was held" {
    attach gil -- short_holds.py
    tell
    await "done"
    stop_tracer
    holds out.json '[.threads[] | select(.name != "MainThread").holds] | length == 4 and all(. > 20000)'
    # shellcheck disable=SC2016  # for jq
    holds out.json '.frames as $frames |
        def blocking($name): [.stacks[] | select($frames[.frames[-1]].name == $name).blocking_ns] | add;
        def held($name): [.threads[] | select(.name == $name).hold_ns] | add;
        blocking("heavy") > 1.5 * blocking("light") and blocking("light") > 0 and
        blocking("heavy") + blocking("light") <= held("heavy") + held("light")'
    nothing_lost
}
