# The public API: the guide's tiny VM, built against an installed library.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

# bats file_tags=needs:installable
load ../../support/serving
load ../../support/sampling
load ../../support/vm

setup_file() {
    local stage=$BATS_FILE_TMPDIR/stage steps
    make -s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")" install \
        "DESTDIR=$stage" PREFIX=/opt/tools
    LIBRARY=$(PKG_CONFIG_PATH=$stage/opt/tools/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$stage \
        pkg-config --cflags --libs evalsnoop)
    export LIBRARY TINY=$BATS_FILE_TMPDIR/tiny4 SCENES=$BATS_FILE_TMPDIR/scenes
    cd "$BATS_FILE_TMPDIR" || return
    for steps in 0 1 2 3 4; do
        follow_guide "$steps" "tiny$steps.c"
        link_with cc -std=c11 -o "tiny$steps" "tiny$steps.c"
    done
    link_with cc -std=gnu11 -o scenes "$ROOT/tests/vm/scenes.c"
}

# link_with COMPILER ARGUMENT...
link_with() {
    local flags
    read -ra flags <<<"$LIBRARY"
    "$@" "${STRICT[@]}" "${flags[@]}"
}

# run_rounds COUNT VM VERB [OPTION...]: traces the whole of a run into out.json.
run_rounds() {
    "$EVALSNOOP" "${@:3}" -o out.json -- "$2" "$ROUNDS_PROGRAM" <<<"$1" >said
    same "$(<said)" $'ready 1000000\nready 999999'
}

start_tiny() {
    start_target "$TINY" "$ROUNDS_PROGRAM"
    await ready
}

# attach_for COUNT VERB [OPTION...]: traces just that many rounds of a running VM.
attach_for() {
    start_tracer "${@:2}" -o out.json -p "$TARGET"
    tell "$1"
    await ready
    stop_tracer_when_blocked
}

# counts_are TABLE KEY JSON
counts_are() {
    holds out.json "(.$1 | map({(.name): .$2}) | add) == $3"
    nothing_lost
}

# opcodes_are_exact LAUNCHED: out.json has the opcodes of 100 rounds. LAUNCHED is 1 if the run was
# traced from its start, which adds a PUSH, a CALL, a SAY and a READ before the first input.
opcodes_are_exact() {
    counts_are opcodes count "{ADD: 400000, AGAIN: 400401, NEW: 200, RETURN: 601,
        PUSH: (500 + $1), CALL: (601 + $1), SAY: (1 + $1), READ: (1 + $1)}"
}

allocs_are_exact() {
    counts_are types count '{pair: 100, page: 100}'
    counts_are types bytes '{pair: 1600, page: 409600}'
}

calls_are_exact() {
    holds out.json '.functions | map(select(.name != "ready" and .calls > 0) | [.name, .line, .calls]) |
        sort == [["heavy", 14, 100], ["light", 9, 100], ["spin", 3, 400]]'
    nothing_lost
}

# A quarter of the time is in `light`, and each frame is at the line of its call.
shows_rounds() {
    shows 'rows as $rows | samples(leaf.name == "spin") as $all | $all > 200 and dropped < $all / 100 and
        (100 * samples(.path == "main;light;spin") / $all | near(25; 8)) and
        ([rows[] | select(leaf.name == "spin") | .frames[:-1] | map([.name, .line])] | unique ==
            [[["main", 29], ["light", 11]], [["main", 30], ["heavy", 17]]]) and
        all(rows[] | select(leaf.name == "spin"); leaf.first_line == 3 and
            (leaf.file | endswith("/rounds.tiny")) and
            .opcode == {"4": "PUSH", "5": "ADD", "6": "AGAIN", "7": "RETURN"}[leaf.line | tostring]
            or .opcode == "") and all(5, 6; . as $line | $rows | any(leaf.name == "spin" and leaf.line == $line and .opcode != ""))'
}

@test "the guide adds about 50 lines, and without them the VM runs but cannot be traced" {
    added=$(diff "$BATS_FILE_TMPDIR"/tiny{0,4}.c | grep -c '^> .')
    ((added <= 55))
    same "$(grep -c '^```diff' "$ROOT/docs/dev/adapters.md")" 4
    cc -o plain "$ROOT/tests/vm/tiny.c"
    same "$(./plain "$ROUNDS_PROGRAM" <<<3)" "$("$TINY" "$ROUNDS_PROGRAM" <<<3)"
    run -1 "$EVALSNOOP" opcodes -- ./plain "$ROUNDS_PROGRAM" <<<3
    contains "$output" "found no "
}

@test "each step of the guide gives its verb, counted exactly from the first bytecode" {
    run_rounds 100 "$BATS_FILE_TMPDIR/tiny1" opcodes
    opcodes_are_exact 1
    holds out.json '.processes | map(.runtime) == ["Tiny 1.0"]'
    run_rounds 100 "$BATS_FILE_TMPDIR/tiny2" allocs
    allocs_are_exact
    run_rounds 100 "$BATS_FILE_TMPDIR/tiny3" calls
    calls_are_exact
    run_rounds 60000 "$TINY" profile -F 1999
    shows_rounds
    shows '.lost | .late_attach == null and .stack_unseen == null'
}

@test "a running VM is counted exactly, and sampled with the frames that it already had" {
    start_tiny
    attach_for 100 opcodes
    opcodes_are_exact 0
    attach_for 100 allocs
    allocs_are_exact
    attach_for 100 calls
    calls_are_exact
    attach_for 60000 profile -F 1999
    shows_rounds
}

@test "two samplers and a filtered count of calls share a VM" {
    start_tiny
    start_tracer calls -f light -o calls.json -p "$TARGET"
    counter=$TRACER
    start_tracer profile -F 1999 -o other.json -p "$TARGET"
    other=$TRACER
    attach_for 60000 profile -F 1999
    shows_rounds
    stop_tracer "$other"
    mv other.json out.json
    shows_rounds
    stop_tracer "$counter"
    same "$(calls_of light calls.json)" 60000
}

@test "what a VM does not offer is refused, with what it does" {
    for request in "allocs --stacks" gc gil lines trace; do
        read -ra words <<<"$request"
        run -1 "$EVALSNOOP" "${words[@]}" -- "$TINY" "$ROUNDS_PROGRAM"
        contains "$output" "(Tiny 1.0) has no probes for \`$request\`"
        contains "$output" 'it offers `opcodes`, `allocs`, `calls`, `profile`'
    done
    run -1 "$EVALSNOOP" profile -- "$BATS_FILE_TMPDIR/tiny1" "$ROUNDS_PROGRAM"
    contains "$output" $'has no probes for `profile`\nhint: it offers `opcodes`'
    run -1 "$EVALSNOOP" profile --native -- "$TINY" "$ROUNDS_PROGRAM"
    contains "$output" "leave --native out"
}

@test "list and serve show a VM for what it offers" {
    start_tiny
    "$EVALSNOOP" list --format json >list.json
    holds list.json ".processes[] | select(.pid == $TARGET) | .runtime == \"Tiny 1.0\" and
        (.verbs | sort) == [\"allocs\", \"calls\", \"opcodes\", \"profile\"]"
    start_server -p "$TARGET" --duty off -f light -F 999
    tell 20000
    await ready
    eventually reaches 'opcodes_total.*"NEW"' 40000
    eventually reaches '.*_count.*"light"' 20000
    metrics_are_sound
    tell 2000000000
    get '/debug/pprof/profile?seconds=1' | gunzip | grep -qa heavy
}

@test "a wait is shown at its line, and one from before the attach as not seen" {
    start_tiny
    attach_for 1 profile --off-cpu
    shows 'total(.waits; .path == "[not seen yet]") > 0 and .lost.stack_unseen > 0'
    start_tracer profile --wall --kernel -o out.json -p "$TARGET"
    tell 1
    await ready
    stop_tracer_when_blocked
    shows 'total(.waits; .opcode == "READ" and leaf.kind == "kernel" and
        (.frames[:2] | map([.name, .line])) == [["main", 28], ["ready", 23]]) > 0'
}

@test "a VM that a shell starts is sampled, and so is one that starts under --all" {
    sample -- sh -c '"$0" "$1"; true' "$TINY" "$ROUNDS_PROGRAM" <<<60000
    shows_rounds
    unshare --pid --fork --mount-proc bash -ec '
        mkfifo errors
        env --default-signal "$0" profile --all -F 1999 -o out.json 2>errors &
        exec 4<errors && read -ru 4
        "$1" "$2" <<<60000
        kill -INT $! && wait $!' "$EVALSNOOP" "$TINY" "$ROUNDS_PROGRAM"
    shows_rounds
}

@test "the runtime works from clang, in a shared library, and in a static program" {
    clang -std=c11 "${STRICT[@]}" -Wno-pedantic -Wno-unused-parameter -Wno-missing-field-initializers \
        -fPIC -shared -I "$ROOT/include" -Dmain=run -o libtiny.so "$TINY.c" "$ROOT"/probes/runtime/*/*.c
    cc -o host -xc - -L. -ltiny -Wl,-rpath,"$PWD" \
        <<<'int run(int, char **); int main(int count, char **words) { return run(count, words); }'
    link_with cc -static -Wl,--gc-sections -s -o static "$TINY.c"
    for vm in ./host ./static; do
        run_rounds 100 "$vm" opcodes
        opcodes_are_exact 1
        run_rounds 60000 "$vm" profile -F 1999
        shows_rounds
    done
}

@test "the API compiles as C++, and no verb crashes on an adapter that is all NULL" {
    link_with clang -std=c++11 -o bare -xc++ "$ROOT/tests/vm/bare.c" -xnone
    ./bare
    link_with cc -std=c++11 -o bare -xc++ "$ROOT/tests/vm/bare.c" -xnone
    for request in opcodes "allocs --live" "trace --events" lines gc gil profile calls; do
        read -ra words <<<"$request"
        "$EVALSNOOP" "${words[@]}" --format json -o out.json -- ./bare
    done
    same "$(calls_of "<unnamed>")" 100
}

# scene NAME PATH...: these are the stacks that end in `spin`, and each has samples.
scene() {
    sample -- "$SCENES" "$1"
    same "$(jq -r "$(<"$ROOT/tests/support/sampling.jq")"'[rows[] | select(leaf.name == "spin").path] |
        unique[]' out.json)" "$(printf '%s\n' "${@:2}" | LC_ALL=C sort)"
}

@test "shadow stacks stay true through jumps, hidden frames, and ends out of order" {
    scene disorder "main;outer;"{after_jump,behind_hidden,closer}";spin" "main;after_all;spin"
    sample -- "$SCENES" alternate
    shows '[rows[] | select(.frames | length > 1).path] | unique ==
        ["main;a1", "main;a1;a2", "main;a1;a2;a3", "main;b1", "main;b1;b2", "main;b1;b2;b3"]'
}

@test "a thread that runs outside its lane is not seen, until it enters again" {
    scene outside "main;stray;spin"
    shows 'samples(.path == "[not seen yet]") > 5 * samples(.path == "main")'
}

@test "shadow stacks name code that reuses an address, and a fork that is killed" {
    scene reuse "main;made"{0..19}";spin"
    scene forked "main;"{parent,child}";spin"
    shows '.lost | .tail_missing == null and .unnamed == null'
}

@test "each thread has its own shadow stack and name, with a lock or without" {
    for name in locked_threads free_threads; do
        scene "$name" {first,second}{,";generator"}";spin"
        shows 'all(rows[] | select(leaf.name == "spin"); .thread == .frames[0].name)'
    done
}

@test "a deep shadow stack is whole up to 1,024 frames, and then cut, marked and counted" {
    scene deep "main;$(printf 'descend;%.0s' {1..1022})spin" "main;spin" \
        "[cut];$(printf 'descend;%.0s' {1..1022})deepest;spin"
    shows '.lost.stack_cut == samples(within("[cut]"))'
}

@test "a damaged shadow stack is counted by reason, and sampling goes on" {
    scene damaged "main;spin"
    shows '.lost | all(.stack_torn, .frame_unreadable, .code_unreadable, .stack_unseen, .unnamed; . > 0)'
}

@test "a loop with no calls is sampled, and disarms by itself when its sampler is killed" {
    start_target "$SCENES" endless
    await idle
    start_sampler -p "$TARGET"
    await armed
    kill -KILL "$TRACER"
    await idle
    sample -d 500ms -p "$TARGET"
    shows 'samples(.path == "main;spin") > 0'
    await armed
    await idle
}
