# PyPy: `profile` and `dump` on an untouched process, and what it is refused.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=unprobed
load ../../support/dump
load ../../support/serving # after that, which has a start_server too
load ../../support/sampling

JITTED=$TARGETS/jitted.py

teardown() {
    terminal kill-server 2>/dev/null || true
    end_processes
}

runtime_of_pypy() {
    "$1" -c 'import sys; print("PyPy %d.%d.%d" % sys.pypy_version_info[:3])'
}

# has FILTER: as `shows`. Each row also has `marked`: its path, with "*" after each compiled frame.
has() {
    shows '.frames as $all_frames | .stacks[] |= (.marked = (.frames |
        map($all_frames[.] | .name + if .kind == "jit" then "*" else "" end) | join(";"))) | '"$1"
}

# has_split SEVENTY THIRTY: those callers of `loop` have these shares, and no stack under them is
# impossible.
has_split() {
    has "[samples(within(\"$1\")), samples(within(\"$2\"))] as [\$most, \$rest] |
        \$most + \$rest > 500 and (100 * \$most / (\$most + \$rest) | near(70; 3)) and
        samples(within(\"loop\") and
            (.path | test(\"split;($1|$2);loop(;step(;scramble)?)?$\") | not)) < \$most / 100 and
        dropped < \$most / 100 and .lost.unnamed == null"
}

start_jitted() {
    start_target pypy3 "$JITTED" "$@"
    await ready
}

# bats test_tags=core
@test "two callers of one compiled loop have their 70 and 30 percent, with inlined calls by name" {
    sample -- pypy3 "$JITTED" split 0.8
    has_split seventy thirty
    has ".processes[0].runtime == \"$(runtime_of_pypy pypy3)\""
    has 'samples(.marked == "<module>;split;seventy;loop*;step*;scramble*" and
        .opcode == "[JIT code]") > samples(within("seventy")) / 2'
    has "[.frames[] | select(.name == \"scramble\") | [.file, .first_line]] | unique ==
        [[\"$JITTED\", $(line_of jitted.py 'def scramble')]]"
    [[ $("$EVALSNOOP" report out.json) =~ \;\ [5-9][0-9.]+%\ in\ compiled\ code ]]
}

@test "the shares are the same when the callers are compiled too" {
    sample -- pypy3 "$JITTED" hot_split 4
    has_split short_seventy short_thirty
    has 'samples(.marked | contains("hot_split*;short_seventy*;loop*")) > samples(true) / 3'
}

# bats test_tags=needs:download
@test "the layout of another build is worked out too" {
    use_conda pypy3.9=7.3.15
    sample -- "$CONDA/bin/pypy3" "$JITTED" split 0.8
    has_split seventy thirty
    has '.processes[0].runtime == "PyPy 7.3.15"'
}

@test "PyPy's own profiler agrees, and the vmprof format marks compiled frames as it does" {
    sample -- pypy3 "$JITTED" under_vmprof 2
    "$EVALSNOOP" report out.json -o ours.vmprof
    for file in own ours; do
        "$STOCK" "$ROOT/tests/support/readers/vmprof_file.py" $file.vmprof >$file.json
    done
    # vmprof does not see where compiled code is unless it has called out, so its shares can be
    # compared only for the callers. It takes no more than 250 samples a second.
    jq -s '{both: map({interpreter, names, total: ([.stacks[]] | add),
        stacks: (.stacks | to_entries | map(select(.key | contains(";split;"))))})}' \
        own.json ours.json >both.json
    holds both.json '.both | map(.stacks | (map(select(.key | contains("seventy")).value) | add) /
        (map(.value) | add)) | .[0] - .[1] | fabs < 0.07'
    holds both.json '.both | all(.interpreter == "pypy") and
        (map(.names | map(select(test("^py:(split|seventy|thirty|loop|step|scramble):.*jitted")))) |
            .[0] == .[1] and (.[0] | length) == 6)'
    holds ours.json '.stacks["<module>;under_vmprof;split;seventy;loop*;step*;scramble*"] > 500'
}

@test "blocked threads have their stacks, compiled or not, in dump and in a profile of waits" {
    start_jitted blocked
    eventually is_napping
    dump
    dumped '.lost == {} and (.threads | map(.path) | sort) ==
        ["<module>;blocked;nap", "_bootstrap;_bootstrap_inner;run;sleeper"]'
    dumped "named(.threads).MainThread | .tid == $TARGET and .state == \"sleeping\""
    dumped '[.frames[] | select(.kind == "jit").name] | sort == ["blocked", "nap"]'
    start_sampler --wall -p "$TARGET"
    stop_tracer
    has '.lost == {} and ([rows[].marked] | sort) ==
        ["<module>;blocked*;nap*", "_bootstrap;_bootstrap_inner;run;sleeper"]'
}

# Only the last of its reads asks for a byte.
is_napping() {
    [[ $(<"/proc/$TARGET/syscall") =~ ^0\ 0x0\ [^\ ]+\ 0x1\  ]]
}

# bats test_tags=core,sanitized
@test "an untouched process is attached to, and dumped while it runs compiled code" {
    start_jitted busy
    dump
    dumped '.lost == {} and (.threads[0] | .state == "running" and
        (.path | test("^<module>;busy;loop(;step(;scramble)?)?$")))'
    finds_inlined() { dump && dumped '.threads[0].path | endswith("scramble")' 2>/dev/null; }
    eventually finds_inlined
    contains "$("$EVALSNOOP" dump -p "$TARGET")" "loop (jitted.py [JIT code])"
    sample -p "$TARGET" -d 0.5
    has '.lost == {} and samples(true) > 0 and
        samples(.marked | startswith("<module>;busy;loop*")) == samples(true)'
}

@test "a thread that calls and returns faster than it can be read keeps its outer frames in dump" {
    start_jitted restless
    for _ in {1..12}; do
        dump
        dumped '.lost == {} and (.threads[0].path | startswith("<module>;restless;fib;fib"))'
    done
}

@test "threads and forks have their own stacks, and their own names for equal ids" {
    sample --per-process -- pypy3 "$JITTED" family
    has 'samples(.marked | test("^_bootstrap;.*;run;in_thread;spin;loop\\*")) > 100 and
        samples(.marked | startswith("<module>;family;in_child;spin;loop*")) > 100'
    has 'def pids($name): [rows[] | select(within($name)).pid] | unique;
        (pids("only_in_child") | length) == 1 and pids("only_in_child") == pids("in_child") and
        (pids("only_in_parent") | length) == 1 and pids("only_in_parent") == pids("in_thread") and
        .lost.unnamed == null'
}

@test "each greenlet has its own stack" {
    sample -- pypy3 "$JITTED" greenlets 0.4
    has 'samples(within("hop") and within("loop")) > 100 and samples(within("thirty")) > 100 and
        samples(within("hop") and within("greenlets")) == 0 and dropped < 10'
}

@test "code that is freed keeps its names, and so does code that runs as the process ends" {
    sample -- pypy3 "$JITTED" churn
    has '[rows[] | select(leaf.name | startswith("made_"))] | all(leaf.file == "<\(leaf.name)>") and
        (group_by(leaf.name) | map(map(.samples) | add) | sort | length == 30 and .[27] < 3 * .[2])'
    has '.lost.unnamed == null'
    sample -- pypy3 "$JITTED" crowd
    has 'samples(leaf.name == "oldest") > 5 and samples(leaf.name == "newest_é函数") > 5 and
        .lost.unnamed == null'
}

@test "compiled code that is thrown away lends no name to what replaces it" {
    sample -- pypy3 "$JITTED" invalidation
    has 'samples(.marked | endswith("first_half;call_current*;former*")) > 50 and
        samples(.marked | endswith("second_half;call_current*;latter*")) > 50 and
        samples(.path | test("first_half.*latter|second_half.*former")) == 0'
}

@test "bridges show the calls that are open, and not all that PyPy's map has them inherit" {
    sample -- pypy3 "$JITTED" branches 1.2
    has "samples(within(\"drive\")) as \$all | \$all > 1000 and samples(within(\"drive\") and
        (.frames | [range(2; length) as \$i | [.[\$i - 1, \$i].name]] - $(<expected.json) != []))
        < \$all / 125"
}

@test "compiled recursion has about its depth" {
    sample -- pypy3 "$JITTED" recursion 0.4
    has 'samples(within("loop")) as $all | $all > 200 and samples(within("loop") and
        (.frames | map(select(.name == "descend")) | length | . >= 31 and . <= 38)) > 0.9 * $all'
}

@test "sampling does not change what the JIT compiles" {
    pypy3 "$JITTED" compiled >alone.json
    sample -- pypy3 "$JITTED" compiled >sampled.json
    has 'samples(.opcode == "[JIT code]") > 20'
    same "$(jq -c 'map(.[0]) | unique' alone.json)" '["bridge","entry bridge","loop"]'
    cmp alone.json sampled.json
}

@test "a PyPy in a container is read through its own files and thread ids" {
    library=$(ldd "$(command -v pypy3)" | grep -o '/[^ ]*libpypy[^ ]*')
    start_target "$TARGETS/container.sh" "$(dirname "$library")" unshare --pid --kill-child \
        env LD_LIBRARY_PATH=box/root pypy3 "$JITTED" busy
    await ready
    inside=$(pgrep -P "$TARGET")
    grep -q box/root/libpypy "/proc/$inside/maps"
    TARGET=$inside dump
    dumped ".threads[0] | .tid == $inside and (.path | startswith(\"<module>;busy;loop\"))"
    sample -p "$inside" -d 0.3
    has "samples(true) > 0 and samples(within(\"busy\") and .tid == $inside) == samples(true)"
}

@test "list, top and serve know PyPy" {
    start_jitted busy
    runtime=$(runtime_of_pypy pypy3)
    "$EVALSNOOP" list --format json >list.json
    holds list.json ".processes[] | select(.pid == $TARGET) |
        .runtime == \"$runtime\" and .verbs == [\"profile\", \"dump\"]"
    terminal new-session -d -x 100 -y 24 "$EVALSNOOP" top -i 200ms -p "$TARGET"
    is_shown() { terminal capture-pane -p | grep -q 'scramble (jitted.py'; }
    eventually is_shown
    run -1 grep -e --inject <(terminal capture-pane -p)
    start_server -p "$TARGET"
    has_profile() { get '/debug/pprof/profile?seconds=1' --fail | gunzip | grep -qa scramble; }
    eventually has_profile
    contains "$(get /targets)" jitted.py
}

# bats test_tags=core
@test "what needs probes or CPython's objects refuses PyPy by name, and says what works" {
    start_jitted blocked
    runtime=$(runtime_of_pypy pypy3)
    for verb in opcodes allocs calls lines gc gil trace "calls --inject" "profile --tasks"; do
        # shellcheck disable=SC2086
        run -1 "$EVALSNOOP" $verb -p "$TARGET"
        contains "$output" "is $runtime, which cannot"
        contains "$output" '`evalsnoop profile` and `evalsnoop dump` work on PyPy'
    done
    for verb in "profile --native" "dump --native" "dump --label=id"; do
        # shellcheck disable=SC2086
        run -1 "$EVALSNOOP" $verb -p "$TARGET"
        contains "$output" "$runtime"
        contains "$output" "hint: leave --"
    done
}

@test "a PyPy whose layout cannot be verified is refused by name" {
    library=$(ldd "$(command -v pypy3)" | grep -o '/[^ ]*libpypy[^ ]*')
    runtime=$(runtime_of_pypy pypy3)
    export LD_LIBRARY_PATH=$PWD
    for change in "vmprof_enter_signal vmprof" "/app_main.py the registry"; do
        read -r word missing <<<"$change"
        "$STOCK" -c 'import sys; word = sys.argv[1].encode()
sys.stdout.buffer.write(sys.stdin.buffer.read().replace(word, word.upper()))' "$word" \
            <"$library" >"${library##*/}"
        start_jitted blocked
        for command in "profile -p $TARGET" "dump -p $TARGET" "prepare pypy3"; do
            # shellcheck disable=SC2086
            run -1 "$EVALSNOOP" $command
            contains "$output" "$runtime whose layout cannot be verified: found no sign of $missing"
        done
        end_processes
    done
}

@test "prepare writes nothing into PyPy, and its processes are sampled" {
    pypy3 -m venv --without-pip venv
    find venv | sort >before
    run -0 "$EVALSNOOP" prepare venv/bin/python
    contains "$output" "is PyPy, so nothing was written"
    find venv | sort | cmp - before
    start_target venv/bin/python "$JITTED" busy
    await ready
    sample -p "$TARGET" -d 0.3
    has 'samples(within("loop")) > 0'
}
