# `profile --native` and `--kernel`.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=unprobed
load ../../support/helpers
load ../../support/sampling

# mixed KIND [OPTION...]: samples targets/mixed.py on $PY. It lives until the sampler has stopped.
mixed() {
    start_target "${PY:-$STOCK}" "$TARGETS/mixed.py" "$1"
    await ready
    start_tracer profile -F 997 -o out.json -p "$TARGET" "${@:2}"
    tell
    await "done"
    stop_tracer
    tell
    finish "$TARGET"
}

build_sandwich() {
    "${CC:-cc}" -O2 -g -fomit-frame-pointer -shared -fPIC -o sandwich.so "$TARGETS/sandwich.c"
}

# The frames of the sandwich, without those of the interpreter and of ctypes between them.
LAYERS='[rows[] | select(leaf.name == "c_leaf") | {samples, root: .frames[0].name,
    layers: [.frames[] | select(.kind == "python" or (.image | endswith("sandwich.so")))]}]'
IN_ORDER='(map(.samples) | add) > 100 and all(.root == "_start" and
    (.layers | map(.name | sub(".*\\."; "")) == ["<module>", "sandwich", "py_outer", "c_outer",
        "c_inner", "py_inner", "repeat", "py_leaf", "c_leaf"]))'

# bats test_tags=needs:download
@test "Python, C, Python and C come in their true order, with no frame pointers, on every version" {
    build_sandwich
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        mixed sandwich --native
        shows "$LAYERS | $IN_ORDER"
    done
}

# bats test_tags=core,sanitized
@test "native frames have their image, file and line, from gcc and from clang" {
    call=$(line_of sandwich.c 'the call back')
    for CC in gcc clang; do
        build_sandwich
        mixed sandwich --native
        shows "$LAYERS | $IN_ORDER and all(.layers[4] | .kind == \"native\" and
            .image == \"$PWD/sandwich.so\" and .file == \"$TARGETS/sandwich.c\" and .line == $call)"
    done
    run -0 "$EVALSNOOP" profile --native -F 499 -- "$STOCK" "$TARGETS/mixed.py" sandwich </dev/null
    grep -E '% .* c_leaf +sandwich.so +sandwich.c:[0-9]+$' <<<"$output"
}

@test "numpy's time is shown in its libraries, under the Python line that called it" {
    OPENBLAS_NUM_THREADS=1 mixed arrays --native
    shows 'samples(within("repeat")) as $all | $all > 200 and
        samples((leaf.image | test("blas")) and .frames[0].name == "_start" and
            ([.frames[] | if .kind == "python" then .name else .image end] | join(";") |
                test("repeat;.*<lambda>;.*_multiarray_umath.*blas"))) > 0.9 * $all'
}

@test "generated code is named from a perf map, even one that is mostly rubbish" {
    mixed generated --native
    shows 'samples(leaf.name == "jitted loop" and leaf.kind == "jit" and
        .frames[0].name == "_start" and within("repeat")) > 100'
}

# bats test_tags=needs:download
@test "CPython's own perf trampolines are named and unwound" {
    use_python 3.13
    PYTHONPERFSUPPORT=1 mixed through_c --native
    rm "/tmp/perf-$TARGET.map"
    shows 'samples(.frames[0].name == "_start" and
        (.path | test("py::through_c:.*;through_c;.*;py::spin:[^;]*;spin"))) > 100'
}

@test "unwinding passes through a signal handler and the vDSO" {
    mixed handler --native
    shows 'samples(within("spin")) as $all | $all > 100 and
        samples(.frames[0].name == "_start" and (.path | test(";handler;.*raise;.*;spin"))) == $all'
    shows 'samples(any(.frames[]; .image == "[vdso]") and within("spin")) > 0'
}

# bats test_tags=needs:cpython-313
@test "short processes are all found and unwound while debug information is being read" {
    # On one CPU, a busy machine holds up the programs as much as it does the sampler.
    cpu=$("$STOCK" -c 'import os; print(max(os.sched_getaffinity(0)))')
    PYTHONPATH=$TARGETS taskset -c "$cpu" "$EVALSNOOP" profile --native -F 999 --per-process -o out.json -- \
        sh -c 'for _ in $(seq 20); do "$0" -S -c "from spin import spin; spin(0.02)"; done' "$PYTHON"
    shows '[rows[] | select(within("spin") and .frames[0].name == "_start").pid] | unique | length == 20'
}

@test "a C stack that is too deep to copy keeps all its Python frames, and is marked and counted" {
    mixed towering --native
    shows '[rows[] | select(within("spin"))] | (map(.samples) | add) > 50 and
        all(within("[native frames cut]") and
            ([.frames[] | select(.name == "through_c")] | length) == 151)'
    shows '.lost.native_cut == samples(within("[native frames cut]"))'
}

# bats test_tags=core,sanitized
@test "--kernel puts the kernel's frames below the Python ones, or below the native ones" {
    mixed zeros --kernel
    shows 'samples(leaf.kind == "kernel" and (.path | test("<lambda>;(entry_SYSCALL|el0t_64_sync).*;vfs_read"))) > 50'
    mixed zeros --kernel --native
    shows 'samples(.path | test("<lambda>;.*read;(entry_SYSCALL|el0t_64_sync).*;vfs_read")) > 50'
}

@test "a library whose tables are damaged neither crashes nor hangs the loader" {
    build_sandwich
    mv sandwich.so whole.so
    for seed in 1 2 3 4 5 6; do
        rm -f sandwich.so
        readelf -SW whole.so | "$STOCK" "$TARGETS/damage.py" whole.so sandwich.so "$seed"
        mixed sandwich --native
        shows 'samples(within("py_leaf") and within("py_outer")) > 100'
    done
}

@test "C++ names are demangled, and functions with no symbol are kept apart" {
    g++ -O1 -fno-ipa-icf -shared -fPIC -o whole.so "$TARGETS/mangled.cc"
    strip -o bare.so whole.so
    sample --native -- "$STOCK" -c 'import ctypes
ctypes.CDLL("./bare.so")._ZN4shop5tallyIlEEvT_(ctypes.c_long(300_000_000))'
    starts=$(nm -C whole.so | sed -nE 's/^0*(\w+) t (first|second)\(.*/"bare.so+0x\1"/p' | sort | paste -sd ,)
    shows '[rows[] | select(.frames[-2].name == "void shop::tally<long>(long)" and
        (leaf.image | endswith("bare.so"))) | leaf.name] | unique == '"[$starts]"
}

# bats test_tags=needs:download
@test "time in the JIT's code is marked, and is given no stale line" {
    for version in 3.13 3.14 3.15; do
        use_python "$version"
        PYTHON_JIT=1 sample -- "$PY" "$TARGETS/compiled.py"
        shows 'samples(leaf.name == "mix") as $all | $all > 100 and dropped < $all / 50 and
            samples(leaf.name == "mix" and leaf.kind == "jit" and leaf.line == 0 and
                .opcode == "[JIT code]") > 0.9 * $all'
        shows "samples(leaf.line == $(line_of compiled.py 'not in a loop') and leaf.name == \"run\") > 20"
        run -0 "$EVALSNOOP" report out.json --lines
        grep -E ' mix +compiled.py \[JIT code\]$' <<<"$output"
        same "$("$EVALSNOOP" report out.json -n 0 | grep -c ' mix ')" 1

        PYTHON_JIT=1 sample --native -- "$PY" "$TARGETS/compiled.py"
        shows 'samples(within("mix")) as $all | samples(within("[unknown]") and within("run")) == 0 and
            samples(.frames[0].name == "_start" and (.path | contains("mix;[JIT code]"))) > 0.8 * $all'
        PYTHON_JIT=0 sample -- "$PY" "$TARGETS/compiled.py"
        shows 'samples(within("mix")) > 100 and all(.frames[]; .kind != "jit")'
    done
}
