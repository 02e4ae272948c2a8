# The loader beside targets and files that are damaged. It must end when asked, with a report.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

load ../../support/serving
load ../../support/sampling

build_impostor() {
    "${CC:-cc}" -O1 -I "$ROOT/include" -o impostor "$TARGETS/impostor.c" "$@"
}

# witness DAMAGE VERB [OPTION...]: traces targets/impostor.c into out.json while it does that damage.
witness() {
    start_target ./impostor "$1"
    await ready
    start_tracer "${@:2}" -o out.json -p "$TARGET"
    tell
    await damaged
    stop_tracer
    kill "$TARGET"
}

# endure SCRIPT KIND VERB [OPTION...]: the same for a script of targets/, on $PY.
endure() {
    start_target "${PY:-$STOCK}" "$TARGETS/$1" "$2"
    await ready
    "${BEFORE:-true}"
    start_tracer "${@:3}" -o out.json -p "$TARGET"
    tell
    await "done"
    stop_tracer
    tell
    finish "$TARGET"
}

@test "damaged: lanes that lead in a circle count once, and those that lead nowhere are a loss" {
    build_impostor
    witness cycle calls
    holds out.json '[.functions[].calls] == [15]'
    witness wild calls
    holds out.json '.functions == [] and .lost.tail_missing == 1'
}

@test "damaged: of 16 million records that a target holds, few are copied" {
    build_impostor
    witness hoard calls --max-entries 4096
    holds out.json '.lost.tail_missing == 1 and (.functions[0].calls | . > 0 and . < 400000)'
}

# bats test_tags=sanitized
@test "damaged: rubbish in lanes, records, names and events leaves each verb with a report" {
    build_impostor
    for verb in opcodes "allocs --live" calls lines gc gil trace; do
        # shellcheck disable=SC2086  # a verb and its option
        witness noise $verb
        holds out.json '.processes[0].runtime == "Impostor" and .lost.unnamed > 0'
    done
}

@test "damaged: a target that never stops sending cannot keep the loader from ending" {
    build_impostor
    for verb in calls trace; do
        witness flood "$verb" --max-entries 1000
        holds out.json '.lost != {}'
    done
}

@test "damaged: a control block in a shared file is refused, and the file is not written" {
    build_impostor
    start_target ./impostor shared
    await ready
    cp shared before
    for verb in calls profile; do
        run -1 "$EVALSNOOP" "$verb" -p "$TARGET" -d 100ms
        contains "$output" "shared memory"
    done
    cmp shared before
}

@test "damaged: a file that lists a probe a hundred times is refused" {
    build_impostor -DMANY_SITES
    start_target ./impostor none
    await ready
    run -1 "$EVALSNOOP" calls -p "$TARGET" -d 100ms
    contains "$output" "list of probes is damaged"
}

# bats test_tags=sanitized
@test "damaged: shadow stacks of rubbish are cut, or counted as lost" {
    build_impostor
    witness stack profile -F 1999 --wall
    holds out.json '.lost.frame_unreadable > 0 and .lost.stack_cut > 0 and
        all(.stacks[]; .frames | length <= 1024 + 2)'
}

@test "damaged: a huge table of lines in a deep stack costs only the lines" {
    endure excess.py line_tables profile -F 997
    shows 'samples(leaf.name == "spin" and (.frames | length) > 900) > 50'
}

@test "damaged: a source file that is a FIFO, a device, the kernel's or huge is not read" {
    PY=$PYTHON endure excess.py sources lines -f "$PWD/*:*"
    holds out.json '(.lines | map(.file) | unique | length) == 5 and [.source[].text] == ["pass"]'
}

link_symbolically() {
    ln -s "$PWD/secret" "/tmp/perf-$TARGET.map"
}

@test "damaged: a perf map that is a link to another file is not read" {
    BEFORE=link_symbolically endure mixed.py generated profile --native -F 997
    grep -qa "jitted loop" secret
    shows 'samples(leaf.kind == "jit") > 50 and samples(leaf.name == "jitted loop") == 0'
}

@test "damaged: FIFOs in place of a library's debug link, supplement and split DWARF stay shut" {
    "${CC:-cc}" -O2 -g -gsplit-dwarf -fPIC -c "$TARGETS/sandwich.c"
    "${CC:-cc}" -shared -o sandwich.so sandwich.o
    printf '%s/supplement\0abcdefgh' "$PWD" >alternative
    objcopy --add-section .gnu_debugaltlink=alternative --add-gnu-debuglink=sandwich.dwo sandwich.so
    rm sandwich.dwo
    mkfifo sandwich.dwo supplement
    endure mixed.py sandwich profile --native -F 997
    shows 'samples(leaf.name == "c_leaf" and within("py_outer")) > 50'
}

# bats test_tags=sanitized
@test "damaged: a library that is emptied while it is mapped" {
    "${CC:-cc}" -O2 -g -shared -fPIC -o sandwich.so "$TARGETS/sandwich.c"
    start_target "$STOCK" "$TARGETS/mixed.py" sandwich
    await ready
    start_sampler --native -p "$TARGET"
    kill -STOP "$TRACER"
    tell
    await "done"
    truncate -s 1000 sandwich.so
    kill -CONT "$TRACER"
    stop_tracer
    shows 'samples(leaf.image | endswith("sandwich.so")) > 0'
}

names_shrink() {
    local before=$NAME_BYTES
    scrape
    NAME_BYTES=$(metric name_bytes)
    ((NAME_BYTES < before - 20000))
}

# serves PATH PATTERN
serves() {
    get "$1" --fail -o answer && zgrep -qa "$2" answer
}

# bats test_tags=sanitized
@test "damaged: serve frees the names that are out of use, and keeps the others right" {
    start_target "$PYTHON" "$TARGETS/excess.py" names
    await ready
    start_server -p "$TARGET" --duty 300ms/400ms --max-entries 100
    tell
    NAME_BYTES=0
    eventually names_shrink
    eventually serves / 'xxxx[0-9]'
    eventually serves /debug/pprof/allocs excess.py
    metrics_are_sound
    stop_tracer
}

# copies_open FEWEST MOST
copies_open() {
    local count
    count=$(find "/proc/$TRACER/fd" -lname "$PWD/copy*" -printf '%l\n' | sort -u | wc -l)
    ((count >= $1 && count <= $2))
}

@test "damaged: interpreter files that no process runs any more are closed" {
    build_impostor
    mkfifo never
    start_target bash -c 'for copy in copy{1..36}; do cp impostor "$copy"; "./$copy" none <>never & done
        exec cat'
    for _ in {1..36}; do await ready; done
    start_tracer calls -o out.json -p "$TARGET"
    copies_open 36 36
    # shellcheck disable=SC2046  # one word for each
    kill $(pgrep -P "$TARGET" | tail -n +2)
    eventually copies_open 1 2 # one may have ended after the tracer last looked for unused files
    stop_tracer
    holds out.json '.processes | length == 36'
}
