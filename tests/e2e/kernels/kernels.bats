# The binary that was built here runs every verb on Debian's kernels: on 6.1, the static file.
# bats file_tags=linux,needs:static,needs:micropython,needs:library
# shellcheck disable=SC2016  # the variables in single quotes are the guest's, or jq's

load ../../support/guest
load ../../support/sampling
load ../../support/vm

[[ ${KERNEL:-} != 6.1 ]] || EVALSNOOP=$BUILD/static/evalsnoop

setup_file() {
    follow_guide 4 "$GUEST/tiny.c"
    cc -O2 -I "$ROOT/include" -o "$GUEST/tiny" "$GUEST/tiny.c" "$BUILD/libevalsnoop.a"
    boot "$GUEST/tiny" "$BUILD/micropython/bin/micropython"
}

# chores SCRIPT: runs it beside targets/chores.py on the probed interpreter.
chores() {
    guest "start_target \$PYTHON /targets/chores.py; $1"
}

@test "the guest has this binary and that kernel, and doctor and list agree with it" {
    chores 'echo $TARGET >pid; uname -r >release; sha256sum </usr/bin/evalsnoop >sum
        evalsnoop doctor --format json >doctor.json; evalsnoop list --format json >list.json'
    same "$(<sum)" "$(sha256sum <"$EVALSNOOP")"
    same "$(cut -d . -f 1,2 release)" "$KERNEL"
    holds doctor.json ".ok and .kernel == \"$(<release)\""
    holds list.json "[.processes[] | [.pid, .probes]] == [[$(<pid), true]]"
}

@test "opcodes, allocs and calls are exact across a fork; report and diff read them" {
    chores 'for verb in opcodes allocs calls; do observe fork $verb.json $verb; done
        observe rounds half.json calls
        evalsnoop report calls.json half.json -o merged.json
        evalsnoop diff half.json calls.json --format json >diff.json
        refusal guard evalsnoop diff half.json calls.json --weight calls --fail-above 10'
    for verb in "${VERBS[@]}"; do
        same "$(rounds_in "$verb.json")" 2000
        holds "$verb.json" '.lost == {} and (.processes | length) == 2'
    done
    same "$(calls_of unit merged.json)" 3000
    contains "$(<diff.json)" '"unit"'
    contains "$(<guard)" "status 1"
}

@test "processes that are killed lose nothing, and doctor has no note of that" {
    guest 'for verb in opcodes allocs calls; do
            evalsnoop $verb -o $verb.json -- $PYTHON /targets/chores.py killed
        done
        evalsnoop opcodes --sites -o sites.json -- $PYTHON /targets/chores.py killed
        evalsnoop doctor >doctor'
    same "$(rounds_in sites.json)" 4000
    for verb in "${VERBS[@]}"; do
        same "$(rounds_in "$verb.json")" 4000
        nothing_lost "$verb.json"
    done
    [[ $(<doctor) == *"ok    counting"* && $(<doctor) != *kills* ]]
}

@test "overlay mounts of one image count once, before and after a copy-up" {
    guest 'insmod /overlay.ko
        boxes=$(mktemp -d); mount -t tmpfs none $boxes
        for box in $boxes/1 $boxes/2 $boxes/3; do
            mkdir -p $box/upper $box/work $box/root
            mount -t overlay -o lowerdir=/opt/probed,upperdir=$box/upper,workdir=$box/work none $box/root
        done
        evalsnoop calls -f unit -o launched.json -- sh -c "for box in 1 2 3 copied; do
            [ \$box != copied ] || { box=1; chmod 751 $boxes/1/root/bin/python3; }
            $boxes/\$box/root/bin/python3 -S /targets/chores.py rounds; done"
        start_target $boxes/2/root/bin/python3 -S /targets/chores.py
        chmod 751 $boxes/2/root/bin/python3
        observe rounds copied.json calls -f unit'
    same "$(calls_of unit launched.json) $(calls_of unit copied.json)" "4000 1000"
    nothing_lost launched.json
    nothing_lost copied.json
}

@test "allocs --peak shows what a process held when its cgroup's OOM killer ended it" {
    guest 'group=/sys/fs/cgroup/small
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir $group; echo 40M >$group/memory.max
        refusal log evalsnoop allocs --peak -o out.json -- \
            sh -c "echo 0 >$group/cgroup.procs; exec $PYTHON /targets/peaks.py endless"
        cat $group/memory.events >events; rmdir $group'
    grep -qx "oom_kill 1" events
    # The limit leaves room for the interpreter and some 38 blocks. The last was asked for, not filled.
    holds out.json '.frames as $frames | .exit_status == 137 and .lost == {} and
        ([.stacks[] | select($frames[.frames[-1]].name == "spike").peak_count] | add) as $blocks |
        $blocks > 30 and $blocks <= 42 and .peaks[0].peak_bytes > 1e7 + $blocks * 1e6 and
        .peaks[0].resident_bytes > ($blocks - 1) * 1e6 and .peaks[0].resident_bytes < 6e7'
}

@test "allocs --stacks --live finds a leak" {
    chores 'observe leak out.json allocs --stacks --live'
    same "$(figure types Leaked count) $(figure live Leaked count)" "300 100"
    holds out.json '.frames as $frames | .lost == {} and (.stacks | max_by(.live_bytes) |
        $frames[.frames[-1]].name == "leak" and (.live_bytes / 1000 | floor) == 3000)'
}

@test "trace and lines are exact" {
    chores 'observe rounds out.jsonl trace -f unit; observe rounds out.json lines -f unit'
    jq -s '{events: .}' out.jsonl >events.json
    holds events.json '.events | .[-1].lost == {} and
        (map(select(.name == "unit").event) | group_by(.) | map([.[0], length])) ==
        [["call", 1000], ["return", 1000]]'
    holds out.json '.lost == {} and ([.lines[].count] | sort) == [0, 1000, 1000, 1000, 1000]'
}

@test "gc is exact on a probed and on a stock interpreter" {
    chores 'observe collect probed.json gc
        start_target $STOCK /targets/chores.py; observe collect stock.json gc'
    for file in probed.json stock.json; do
        holds $file '[.generations[] | [.generation, .collections, .collected]] == [[1, 7, 77]] and
            [.frames[.stacks[].frames[]].name] == ["<module>", "collect"] and .lost == {}'
    done
}

@test "a stock interpreter is dumped, and counted after --inject" {
    guest 'start_target $STOCK /targets/chores.py
        evalsnoop dump -p $TARGET >dump
        echo poll >&4; start_tracer calls --inject -f unit -o out.json -p $TARGET
        ask stop; ask rounds; stop_tracer'
    contains "$(<dump)" steps.py
    same "$(calls_of unit)" 1000
}

@test "a stock interpreter is counted from its start when it is launched, or prepared in an overlay" {
    guest 'evalsnoop record --verbs opcodes,calls --sites -o launched.json -- \
            $STOCK /targets/chores.py killed
        box=$(mktemp -d); mount -t tmpfs none $box; mkdir -p $box/image/bin $box/upper $box/work $box/root
        ln -s /usr/bin/python3 $box/image/bin; echo "home = /usr/bin" >$box/image/pyvenv.cfg
        evalsnoop prepare $box/image/bin/python3
        grep -q overlay /proc/filesystems || insmod /overlay.ko
        mount -t overlay -o lowerdir=$box/image,upperdir=$box/upper,workdir=$box/work none $box/root
        start_target $box/root/bin/python3 /targets/chores.py
        observe rounds prepared.json calls -f unit --slowest 2'
    for verb in opcodes calls; do
        jq --arg verb "$verb" '.parts[] | select(.verb == $verb)' launched.json >"$verb.json"
        same "$(rounds_in "$verb.json")" 4000
        nothing_lost "$verb.json"
    done
    same "$(calls_of unit prepared.json)" 1000
    holds prepared.json '.lost == {} and [.slowest[].name] == ["unit", "unit"]'
}

@test "--service counts each life of its service, and no other" {
    guest 'start_target env OTEL_SERVICE_NAME=shop $PYTHON /targets/chores.py
        start_tracer calls -f unit --service shop -o out.json
        ask rounds
        for name in shop other shop; do OTEL_SERVICE_NAME=$name $PYTHON /targets/chores.py rounds; done
        stop_tracer'
    same "$(calls_of unit)" 3000
    holds out.json '.lost == {} and [.processes[].service] == ["shop", "shop", "shop"]'
}

@test "gil finds the hog" {
    chores 'observe contend out.json gil'
    holds out.json '.lost == {} and (.threads | map({(.name): .}) | add |
        .hog.hold_ns > 0.1e9 and .MainThread.waits > 0) and any(.frames[]; .name == "burn")'
}

@test "gil finds the hog of a stock interpreter, from the kernel" {
    guest 'start_target $STOCK /targets/chores.py; observe contend out.json gil'
    holds out.json '.lost == {} and .processes[0].unprobed and any(.frames[]; .name == "burn") and
        any(.stacks[]; .thread == "hog") and any(.threads[]; .name == "MainThread" and .wait_ns > 0.1e9)'
}

@test "profile shows Python, native and kernel frames in their order" {
    guest 'start_target $STOCK /targets/chores.py
        observe burn plain.json profile -F 499; observe zeros all.json profile -F 499 --native --kernel'
    cp plain.json out.json
    shows 'samples(.path | startswith("<module>;burn")) as $inside |
        $inside > 10 and $inside > samples(true) / 2 and dropped < $inside / 4'
    cp all.json out.json
    shows 'samples(.path | test("^_start;.*;zeros;.*burn;.*<lambda>;.*read;entry_SYSCALL.*;vfs_read")) > 5'
}

@test "profile --off-cpu times a new wait, and one from before the attach" {
    chores 'observe nap out.json profile --off-cpu'
    shows 'waited_ms(.path == "<module>;nap") > 250 and waited_ms(.path == "<module>;step;wait") > 0 and
        samples(true) == 0'
}

@test "a CPU that comes online later, or comes back, is sampled and watched for new interpreters" {
    guest 'online=/sys/devices/system/cpu/cpu1/online
        timers() { grep -h "^link_id" /proc/$TRACER/fdinfo/* 2>/dev/null | sort | xargs; }
        has_changed() { [ "$(timers)" != "$before" ]; }
        for first in 0 1; do
            echo $first >$online
            start_tracer profile -F 499 --all -o $first.json
            before=$(timers)
            echo 0 >$online; echo 1 >$online
            eventually has_changed
            # Only the news of a mapping reveals an interpreter that the dynamic linker loads.
            taskset 2 /lib64/ld-linux-x86-64.so.2 $STOCK /targets/chores.py burn
            stop_tracer
        done'
    for first in 0 1; do
        cp $first.json out.json
        shows 'samples(within("burn")) > 10'
    done
}

@test "an interpreter that describes itself is counted and sampled" {
    guest 'echo 100 | evalsnoop calls -o calls.json -- tiny /targets/rounds.tiny
        echo 6000 | evalsnoop profile -F 499 -o out.json -- tiny /targets/rounds.tiny'
    same "$(calls_of light calls.json) $(calls_of spin calls.json)" "100 400"
    shows 'samples(.path == "main;heavy;spin") > 10 and
        samples(leaf.name == "spin") == samples(.path | test("^main;(light|heavy);spin$"))'
}

@test "MicroPython is counted and sampled" {
    guest 'start_target micropython /targets/micropython/work.py
        observe 1000 calls.json calls; observe 200000 out.json profile -F 499'
    same "$(rounds_in calls.json)" 1000
    shows 'samples(.path == "<module>;rounds;unit") > 10'
}

@test "a launched command, --all and --cgroup each count their own processes" {
    chores 'mkdir /sys/fs/cgroup/traced; echo $TARGET >/sys/fs/cgroup/traced/cgroup.procs
        start_tracer calls -f unit --all -o all.json
        ask rounds; evalsnoop calls -f unit -o launched.json -- $PYTHON /targets/chores.py fork
        stop_tracer
        start_tracer calls -f unit --cgroup traced -o cgroup.json
        ask rounds; $PYTHON /targets/chores.py rounds
        echo $TARGET >/sys/fs/cgroup/cgroup.procs; rmdir /sys/fs/cgroup/traced; mkdir /sys/fs/cgroup/traced
        sh -c "echo 0 >/sys/fs/cgroup/traced/cgroup.procs; exec $PYTHON /targets/chores.py rounds"
        stop_tracer'
    same "$(rounds_in launched.json) $(rounds_in all.json) $(rounds_in cgroup.json)" "2000 3000 2000"
    nothing_lost launched.json
}

@test "top counts calls on a terminal" {
    chores 'mkfifo keys
        TERM=vt100 /usr/bin/script -qec "stty rows 24 cols 80; evalsnoop top -p $TARGET" /dev/null <keys >screen &
        top=$! STARTED="$STARTED $!"; exec 7>keys
        saves() { printf w >&7; grep -qs "$1" calls-*.json; }
        eventually grep -q "evalsnoop top" screen
        printf 2 >&7; eventually saves functions
        ask rounds; eventually saves "\"calls\":1000,"
        printf q >&7; wait $top; cp "$(grep -l "\"calls\":1000," calls-*.json | head -n 1)" out.json'
    same "$(calls_of unit)" 1000
    contains "$(<screen)" "1 interpreter, 1 with probes"
}

@test "serve gives exact metrics, and a profile" {
    chores 'start_tracer serve -f unit --duty off -F 499 -p $TARGET
        scraped() { wget -qO metrics http://127.0.0.1:9464/metrics; grep -q "calls_total.* 1000$" metrics; }
        ask rounds; eventually scraped
        wget -qO cpu.pb.gz "http://127.0.0.1:9464/debug/pprof/profile?seconds=1" & fetch=$!
        while [ ! -s cpu.pb.gz ]; do ask burn; done
        wait $fetch; stop_tracer'
    grep -E '^evalsnoop_function_calls_total\{.*"unit".* 1000$' metrics
    grep -E '^evalsnoop_allocated_objects_total\{.*Widget".* 1000$' metrics
    gunzip <cpu.pb.gz | grep -q burn
}

@test "a killed tracer leaves no program, and the next one is exact" {
    chores 'start_tracer calls -p $TARGET; ask rounds
        bpftool prog show >during; kill -KILL $TRACER
        none_left() { ! bpftool prog show | grep -q " on_"; }
        eventually none_left; ask rounds; observe rounds out.json calls'
    contains "$(<during)" on_message
    same "$(calls_of unit)" 1000
}

@test "the verifier goes through less than half of its million instructions for each program" {
    guest 'start_target $STOCK /targets/chores.py
        for verb in "gc --per-process" gil "profile --wall --native --kernel"; do
            start_tracer $verb -p $TARGET; note_verified; stop_tracer
        done >/dev/null
        start_tracer calls -o launched.json -- $PYTHON -c "import time; time.sleep(3600)"; note_verified
        stop_tracer || true
        # One program is loaded only if /proc/PID/mem is refused.
        echo 1 >/proc/sys/kernel/yama/ptrace_scope
        start_target $(as_user 1000) $STOCK /targets/chores.py
        WRAPPER=$(as_user 1000 sys_admin)
        start_tracer profile --off-cpu -p $TARGET -o out.json; note_verified; stop_tracer
        echo 0 >/proc/sys/kernel/yama/ptrace_scope'
    sort -k 1,1 -k 2,2nr verified.txt | sort -u -k 1,1 -s >most.txt
    sed 's/^/# /' most.txt >&3
    # The kernel keeps 15 characters of a name. The optional tracepoints are for later kernels,
    # and the kprobe is for those without fentry.
    same "$(cut -d ' ' -f 1 most.txt | cut -c -15 | xargs)" "$(
        grep -hPA 1 '^SEC\("(?!\?raw_tp|\?kprobe)' "$ROOT"/bpf/*.bpf.[ch] |
            grep -oP '^int (BPF_\w+\()?\K\w{1,15}' | sort -u | xargs)"
    same "$(awk '!($2 > 0 && $2 < 500000)' most.txt)" ""
}

@test "the kernel has not complained" {
    guest 'cat /proc/sys/kernel/tainted >tainted; dmesg >log'
    contains "$(<log)" "Linux version $KERNEL."
    # W, D and B: a warning, an oops, a bad page.
    ((($(<tainted) & (1 << 9 | 1 << 7 | 1 << 5)) == 0)) || { tail -n 80 log; false; }
}
