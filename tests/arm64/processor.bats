# What is particular to arm64. `make test-arm64` runs these on a processor with pointer authentication
# and landing pads, under a kernel with pages of 16 KB.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=arm64,unprobed
load ../support/probes
load ../support/sampling

# mixed KIND: samples targets/mixed.py. Emulation decides how many samples there are, and where.
mixed() {
    start_target "$STOCK" "$TARGETS/mixed.py" "$1"
    await ready
    start_tracer profile --native -F 997 -o out.json -p "$TARGET"
    ask
    stop_tracer
}

@test "arm64: native stacks are whole through a signal handler, and through code without unwind rules" {
    mixed handler
    shows '[rows[] | select(within("spin"))] | length > 0 and
        all(.frames[0].name == "_start" and (.path | test(";handler;.*raise;.*;spin")))'
    mixed generated
    shows '[rows[] | select(leaf.name == "jitted loop")] | length > 0 and
        all(.frames[0].name == "_start" and within("repeat"))'
}

@test "arm64: native stacks are whole through signed return addresses" {
    grep -qw paca /proc/cpuinfo
    cc -O2 -mbranch-protection=standard -shared -fPIC -o sandwich.so "$TARGETS/sandwich.c"
    contains "$(objdump -d sandwich.so)" paciasp
    mixed sandwich
    shows '[rows[] | select(leaf.name == "c_leaf")] | length > 0 and all(.frames[0].name == "_start" and
        (.path | test("py_outer;.*c_outer;c_inner;.*py_inner;.*py_leaf;.*c_leaf$")))'
}

# The kernel learns a thread pointer only when the thread leaves the CPU, and nothing preempts this one.
@test "arm64: a program that has never left the CPU has its Python frames" {
    # The guest's /usr is on the host, and to look for a file there is to wait.
    mkdir -p bin lib/python3.11/lib-dynload
    cp "$STOCK" bin
    cp -R --parents /lib/python3.11/{os.py,encodings/{__init__,aliases,utf_8,ascii}.py} .
    local program=(env -i LC_ALL=C bin/python3 -B -S -c 'def busy():
    for _ in range(3_000_000): pass
busy()')
    "${program[@]}"
    "$EVALSNOOP" profile -o out.json -- chrt --fifo 1 "${program[@]}"
    shows 'samples(within("busy")) > samples(true) / 2'
}

@test "arm64: the resident size counts pages at their true size" {
    (($(getconf PAGESIZE) > 4096))
    run "$EVALSNOOP" allocs --peak -o out.json -- "$STOCK" -S -c 'import posix
held = b"x" * 200_000_000
posix.kill(posix.getpid(), 9)'
    holds out.json '.peaks[0].resident_bytes | . > 200e6 and . < 260e6'
}
