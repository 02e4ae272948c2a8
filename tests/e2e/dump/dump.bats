# `dump`: threads, tasks and greenlets, compared with what the interpreter says of them.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/helpers
load ../../support/dump

# bats test_tags=core,cpython,cpython-311,stock,sanitized,arm64
@test "dump: threads, tasks, who awaits whom, and labels are as the interpreter has them" {
    start_scene "$PYTHON" tasks
    dump --label request_id
    shows_scene
    dumped '[.threads[], .tasks[] | select(.label) | {(.name): .label}] | add | del(.eager) == {
        left: "LEFT", right: "RIGHT", callee: "r-1", "part-1": "-1267650600228229401496703205376",
        "part-2": "<list>", waited: ("é" * 128 + "…"), timed: "0", python: "in Python",
        "under python": "in Python"}'
    dumped "any(.source[]; .line == $(line_of awaiting.py 'theirs.acquire()') and
        .text == \"theirs.acquire()\" and .changed == 0)"
}

# shows_blocked: out.json has the states of `awaiting.py blocked`.
shows_blocked() {
    dumped 'named(.tasks) | map_values(.state) == {blocker: "running", woken: "ready",
        overslept: "ready", new: "ready", asleep: "awaiting"} and .blocker.path == "main;block"'
}

# The main thread can hand the GIL over once more before it pauses. Until the other has woken, that
# one still waits, and nobody holds it.
waits_for_gil() {
    dump && jq -e 'any(.threads[]; .name == "wanting" and .state == "waiting for the GIL") and
        any(.threads[]; .holds_gil == 1 and .state == "sleeping")' out.json
}

# bats test_tags=core,cpython,stock,gil
@test "dump: a blocked loop has a running task, ready ones, and a thread that holds the GIL" {
    start_scene "$PYTHON" blocked
    eventually waits_for_gil
    shows_blocked
    dumped 'named(.threads) | map_values(.holds_gil) == {MainThread: 1, wanting: 0}'
}

# bats test_tags=unprobed,needs:download
@test "dump: the same under uvloop, and on a free-threaded build" {
    use_servers
    start_scene "$CONDA/bin/python3" tasks uvloop
    dump
    shows_scene
    start_scene "$CONDA/bin/python3" blocked uvloop
    dump
    shows_blocked
    use_conda python-freethreading=3.14
    start_scene "$CONDA/bin/python3" tasks
    dump --label request_id
    shows_scene
    dumped 'named(.tasks).callee.label == "r-1" and all(.threads[]; .holds_gil == 0)'
}

# bats test_tags=unprobed,needs:download
@test "dump: the tree has the tasks and the waits that 3.14's own tool finds" {
    use_conda python=3.14
    start_scene "$CONDA/bin/python3" many 20
    dump
    "$CONDA/bin/python3" -m asyncio pstree "$TARGET" >tree.txt
    # Its one root is the waiter of all the others.
    dumped "$(grep -o '(T) .*' tree.txt | cut -c 5- | jq -Rnc '[inputs]') as \$names |
        (.tasks | INDEX(.id)) as \$tasks | (\$names | length) == 21 and
        (.awaits | map([\$tasks[.waiter, .awaited | tostring].name]) | sort) ==
            (\$names[1:] | map([\$names[0], .]) | sort)"
}

# bats test_tags=unprobed,needs:download
@test "dump: the table of layouts is what the interpreters give" {
    use_conda python=3.13
    "$ROOT/scripts/derive-layouts.sh" heap | diff - "$ROOT/src/target/cpython/heap/layouts.inc"
}

# bats test_tags=unprobed,needs:download
@test "dump: greenlets have the stacks that they saw as they switched, on every version" {
    for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
        echo "with $version:"
        use_conda "python=$version" greenlet
        start_scene "$CONDA/bin/python3" greenlets
        dump --label request_id
        agrees greenlets
        dumped '.lost == {} and named(.greenlets).current.path == "finish" and
            (.greenlets | map([.name, .state, .label]) | sort) == [["current", "running", null],
                ["first", "suspended", "FIRST"], ["main", "running", null],
                ["main", "suspended", null], ["other", "suspended", "OTHER"],
                ["young", "suspended", "YOUNG"]]'
    done
}

# bats test_tags=unprobed,needs:download
@test "dump: under a blocked gevent hub, greenlets are ready or awaiting" {
    use_servers
    for by in event socket; do
        start_scene "$CONDA/bin/python3" gevent "$by"
        dump
        dumped '.lost == {} and (.greenlets | length) > 20 and all(.greenlets[];
            .state == ({main: "awaiting", Hub: "suspended"}[.name] // (.name | sub(":.*"; ""))))
            and any(.greenlets[]; .name == "ready: new")'
        end_processes
    done
}

# bats test_tags=unprobed,needs:download
@test "dump: under a gevent loop that is not known, greenlets are only suspended" {
    use_servers
    GEVENT_LOOP=libev-cffi start_scene "$CONDA/bin/python3" gevent event
    dump
    dumped '[.greenlets[].state] | unique == ["running", "suspended"]'
}

# bats test_tags=unprobed,needs:download
@test "dump and profile --tasks find the stuck requests of servers under load" {
    use_servers
    for kind in aiohttp uvloop gevent; do
        echo "with $kind:"
        start_server "$kind"
        "$EVALSNOOP" dump --label request_id -p "$SERVER" -o out.json
        dumped '[.tasks[], .greenlets[] | select(.label // "" | startswith("stuck"))] |
            (map(.label) | sort) == [range(5) | "stuck-\(.)"] and
            all(.path | test(";(handle|app);query;sleep"))'
        # Five requests wait all the time, and up to eight more for some of it.
        "$EVALSNOOP" profile --tasks -p "$SERVER" -d 500ms -o out.json
        dumped '([.stacks[] | select(.path | test(";query;sleep")).off_cpu_ns] | add) / .duration_ns
            | . > 5 and . < 14'
        end_processes
    done
}

# dump_often COUNT: of $TARGET, merged into out.json.
dump_often() {
    local i
    for ((i = 0; i < $1; i++)); do
        "$EVALSNOOP" dump -p "$TARGET" --format json
    done >all.json
    "$EVALSNOOP" report all.json -o out.json
}

# bats test_tags=unprobed
@test "dump: a busy thread and busy tasks have no stack that never existed" {
    start_target "$STOCK" "$TARGETS/awaiting.py" alternating
    await ready
    dump_often 60
    dumped '(.threads | length) == 60 and all(.threads[].path | rtrimstr(";[changing]");
        test("^<module>;scene_alternating(;a1(;a2(;a3)?)?|;b1(;b2(;b3)?)?)?$"))'
    end_processes
    start_scene "$STOCK" hectic
    dump_often 60
    dumped '[.tasks[] | select(.name == "steady").path] == [range(60) | "forever"] and
        all(.tasks[].path | rtrimstr(";[changing]") | select(test("[ab][123]"));
            test("^(alternate;)?(a1(;a2(;a3(;sleep.*)?)?)?|b1(;b2(;b3(;sleep.*)?)?)?)$"))'
}

is_stopped() {
    [[ $(ps -L -o state= -p "$TARGET" | sort -u) == T ]]
}

# bats test_tags=core,arm64
@test "dump: a stopped process stays stopped, and --native puts C among its Python frames" {
    start_scene "$STOCK" tasks
    kill -STOP "$TARGET"
    eventually is_stopped
    dump
    shows_scene
    dump --native
    dumped 'all(.threads[]; .state == "stopped") and (named(.threads).left.path |
        test("_bootstrap;_bootstrap_inner;run;.*deadlock;.*PyThread_acquire_lock_timed;"))'
    dump -f '*deadlock'
    dumped '[.threads[].name] | sort == ["left", "right"]'
    is_stopped
}

# bats test_tags=unprobed,needs:download
@test "dump: --native finds the frames that the sampler finds with all the registers" {
    use_conda python=3.15 # it keeps frame pointers, which /proc does not give
    start_scene "$CONDA/bin/python3" tasks
    is_in read "$TARGET"
    "$EVALSNOOP" profile --off-cpu --native -p "$TARGET" -d 50ms -o sampled.json
    dump --native
    local paths='.frames as $frames | [.threads[]?, .stacks[]? | [.tid, $frames[.frames[]].name]] | sort'
    same "$(jq -c "$paths" out.json)" "$(jq -c "$paths" sampled.json)"
    dumped '.lost == {} and (.threads | length) == 5'
}

# bats test_tags=sanitized
@test "dump: memory full of false pointers does no harm" {
    start_scene "$STOCK" tasks
    kill -STOP "$TARGET"
    eventually is_stopped
    for seed in 1 2 3 4; do
        "$STOCK" "$TARGETS/scribble.py" "$TARGET" "$seed"
        timeout "$PATIENCE" "$EVALSNOOP" dump -p "$TARGET" --label request_id -o out.json
        "$EVALSNOOP" report out.json >/dev/null
    done
    dumped '(.threads | length) >= 5'
}

# bats test_tags=core
@test "dump: text groups what is alike, draws the tree, and is the same from a saved file" {
    start_scene "$STOCK" many 1000
    is_in epoll_wait "$TARGET"
    "$EVALSNOOP" dump -p "$TARGET" >live.txt
    dump
    "$EVALSNOOP" report out.json | tail -n +2 | diff - <(tail -n +2 live.txt)
    same "$(sed -n '/^1,001 tasks/,$p' live.txt | sed -E 's/ \(\S*[0-9]\)//; s/(\S) +/\1 /g')" \
        '1,001 tasks

  Task-1: awaiting, on MainThread
      scene_many.<locals>.main await asyncio.gather(*tasks)
   -> 1,000 tasks: awaiting
        Task-2, Task-3, Task-4, Task-5, Task-6, Task-7, Task-8, Task-9 and 992 more
          through await make()
          iterate async for _ in rows():
          rows await forever()
          forever await asyncio.get_running_loop().create_future()'
    start_scene "$STOCK" tasks
    run -0 "$EVALSNOOP" dump -p "$TARGET"
    contains "$output" "A cycle: egg, hen await each other."
}

# bats test_tags=unprobed
@test "dump: names and labels stay text, in the terminal and on the page" {
    start_scene "$STOCK" names
    run -0 "$EVALSNOOP" dump -p "$TARGET" --label request_id
    contains "$output" '<img src=x onerror=alert(1)>\x1b[2J [request_id=</script>\n\x1b]0;x\x07\xff]'
    "$EVALSNOOP" dump -p "$TARGET" --label request_id -o page.html
    TMPDIR=$BATS_RUN_TMPDIR /usr/bin/python3 "$ROOT/tests/support/readers/page.py" dump page.html 3>&-
}

# bats test_tags=unprobed
@test "dump: the line of a file that was written after the start is marked" {
    echo 'import sys, time; time.sleep(0.1); print("ready", flush=True); sys.stdin.read()' >app.py
    start_target "$STOCK" app.py
    await ready
    echo 'another_text()' >app.py
    run -0 "$EVALSNOOP" dump -p "$TARGET"
    contains "$output" "[file changed since the start] another_text()"
}

# bats test_tags=unprobed
@test "dump: it needs no privileges for one's own process, and says so for another's" {
    local as_user=(setpriv --reuid 61002 --regid 61002 --clear-groups)
    [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0 ]] || skip "Yama forbids it"
    start_target "${as_user[@]}" "$STOCK" -c 'print("ready", flush=True); input()'
    await ready
    # The user may not be able to reach the build folder by its path.
    "${as_user[@]}" /dev/fd/9 dump -p "$TARGET" --format json >out.json 9<"$EVALSNOOP"
    dumped '.threads | map(.path) == ["<module>"]'
    start_scene "$STOCK" names
    run -1 "${as_user[@]}" /dev/fd/9 dump -p "$TARGET" 9<"$EVALSNOOP"
    contains "$output" "no permission to look into process $TARGET"
    contains "$output" "sudo"
}

# bats test_tags=unprobed
@test "dump: children, another PID namespace, and --all" {
    start_target unshare --pid --fork --mount-proc --kill-child "$STOCK" "$TARGETS/awaiting.py" tasks
    await ready
    local inner
    inner=$(pgrep -P "$TARGET")
    dump
    dumped "[.processes[].pid] == [$inner] and
        ([.threads[].tid] | sort) == $(ps -L -o tid= -p "$inner" | jq -sc sort)"
    run -1 dump --no-children
    contains "$output" "found no Python interpreter in PID $TARGET"
    nsenter --target "$inner" --pid --mount "$EVALSNOOP" dump --all --format json >out.json
    shows_scene
}

# bats test_tags=unprobed
@test "dump: the threads of a container are found though its user is in 2,000 groups" {
    start_target setpriv --groups "$(seq -s , 100001 102000)" \
        unshare --pid --fork --kill-child --mount-proc "$STOCK" "$TARGETS/awaiting.py" tasks
    await ready
    dump
    dumped "([.threads[].tid] | sort) == $(ps -L -o tid= -p "$(pgrep -P "$TARGET")" | jq -sc sort)"
}

# bats test_tags=check,unprobed
@test "dump: wrong usage is refused with the remedy" {
    run -2 "$EVALSNOOP" dump
    contains "$output" "evalsnoop dump -p PID"
    run -2 "$EVALSNOOP" dump -- "$STOCK"
    contains "$output" "launches none"
    run -2 "$EVALSNOOP" record --verbs dump -p 1
    contains "$output" "--verbs cannot name 'dump'"
    run -2 "$EVALSNOOP" profile --tasks --native -p 1
    contains "$output" "--tasks does not go with --native"
}
