# `profile`: Python stacks, on every supported version.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=core,unprobed
load ../../support/helpers
load ../../support/sampling

# bats test_tags=needs:download
@test "the table of layouts is what the interpreters' headers give" {
    use_conda python=3.13
    "$ROOT/scripts/derive-layouts.sh" frame | diff - "$ROOT/src/target/cpython/layouts.inc"
}

# bats test_tags=needs:download
@test "a 60/30/10 split is measured within 3 points, on every version" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/split.py" 0.8
        shows_split
        shows ".processes[0].runtime == \"C$("$PY" -V)\""
    done
}

# bats test_tags=needs:download,arm64
@test "stacks agree with the interpreter's own, in names, files and lines, on every version" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/tangle.py"
        shows "[rows[] | select(leaf.name == \"spin\")] | (map(.samples) | add) > 100 and
            all(.frames[:-2] | map([.name, .file, .line]) == $(<expected.json))"
    done
}

# bats test_tags=needs:download
@test "code that is made and freed at the same addresses keeps its own names" {
    for version in debian 3.9 3.13 3.14t; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/shapes.py" reuse
        shows_reuse
    done
}

# bats test_tags=needs:download
@test "any name or file comes through, and is harmless in a terminal" {
    for version in debian 3.9 3.13 3.14t; do
        use_python "$version"
        start_target "$EVALSNOOP" profile -F 1999 -o out.json -- "$PY" "$TARGETS/shapes.py" names
        await "done"
        tell
        finish "$TARGET"
        shows "[rows[] | select(leaf.name == \"spin\") | .frames[-2] | [.name, .file]] | unique ==
            ($(<expected.json) | sort)"
    done
    for format in text folded; do
        echo | "$EVALSNOOP" profile -n 0 --format "$format" -o out -- "$PY" "$TARGETS/shapes.py" names
        iconv -f UTF-8 -t UTF-8 out >/dev/null
        grep -q '函数.*script' out
        run -1 grep $'\e' out
    done
}

# bats test_tags=needs:download
@test "deep stacks are whole up to 1,024 frames, and then cut, marked and counted" {
    for version in debian 3.9 3.13 3.14; do
        use_python "$version"
        for depth in 100 1000; do
            sample -- "$PY" "$TARGETS/shapes.py" deep "$depth"
            shows "[rows[] | select(leaf.name == \"spin\") | .frames | length] | unique ==
                [$depth + 3]"
            shows '.lost.stack_cut == null'
        done
    done
    for depth in 2000 20000; do
        "$EVALSNOOP" profile -F 199 -o out.json -- "$STOCK" "$TARGETS/shapes.py" deep "$depth"
        shows 'samples(leaf.name == "spin") > 10 and
            .lost.stack_cut == samples(.frames[0].name == "[cut]") and
            samples(leaf.name == "spin" and .frames[0].name != "[cut]") == 0'
    done
}

# bats test_tags=needs:download
@test "two call chains that alternate are never mixed, and over 99% of samples resolve" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        "$EVALSNOOP" profile -F 9999 -o out.json -- "$PY" "$TARGETS/chains.py" 300000
        shows_chains
    done
}

# bats test_tags=needs:download
@test "a subinterpreter's stacks are its own" {
    for version in debian 3.12 3.13 3.15; do
        use_python "$version"
        sample -- "$PY" "$TARGETS/shapes.py" subinterpreter
        shows 'samples(.path == "<module>;inside;spin") > 150 and
            samples(.path == "<module>;subinterpreter;descend;spin") > 150'
    done
}

@test "with more stacks than the table holds, the rest are counted as lost" {
    sample --max-entries 20 -- "$STOCK" "$TARGETS/shapes.py" many 300
    shows '.lost.table_full > 500 and samples(true) + dropped > 0.9 * 1200'
    run -0 "$EVALSNOOP" profile -F 999 --max-entries 5 -- "$STOCK" "$TARGETS/shapes.py" many 100
    contains "$output" "raise --max-entries"
}

@test "a name on a page that is not resident is recovered" {
    start_target "$EVALSNOOP" profile -F 1999 -o out.json -- "$STOCK" "$TARGETS/shapes.py" absent
    await "done"
    tell
    finish "$TARGET"
    shows 'samples(.path | test("absent;not_resident_x{20};spin")) > 200'
}

# bats test_tags=needs:download
@test "damaged frames are counted by reason, and sampling goes on" {
    use_python 3.11
    sample -- "$PY" "$TARGETS/shapes.py" damaged
    shows '.lost.frame_unreadable > 100 and .lost.stack_torn > 100 and
        samples(.path == "<module>;damaged;spin") > 100 and samples(.path | test("victim;spin")) == 0'
}

@test "the text report gives self and cumulative shares, lines and opcodes" {
    take_priority
    run -0 "$EVALSNOOP" profile -n 0 -F 999 -- "$STOCK" "$TARGETS/split.py" 1
    grep -E '^ *(5[0-9]|6[0-3])\..% +(5[0-9]|6[0-3])\..% .* sixty +split.py:6$' <<<"$output"
    grep -E '^ *0\..% +(8[5-9]|9.)\..% .* main ' <<<"$output"
    run -0 "$EVALSNOOP" profile -F 999 --lines --opcodes -- "$STOCK" "$TARGETS/split.py" 0.5
    grep -E ' sixty +split.py:8$' <<<"$output"
    grep -E '^FOR_ITER .*%' <<<"$output"
}

# bats test_tags=needs:download
@test "the opcodes that are sampled are those of the loop that runs, on every version" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        sample -- "$PY" -c 'x = 7 ** 40000
for _ in range(100): x * x'
        shows 'samples(leaf.line == 2 and leaf.file == "<string>") as $all | $all > 50 and
            samples(.opcode | test("^BINARY_(OP|MULTIPLY)")) > 0.9 * $all'
    done
}

@test "-f keeps only the stacks that pass through the chosen functions" {
    sample -f 'Tenth.*' -f 'targets/split.py:thirty' -- "$STOCK" "$TARGETS/split.py" 0.5
    shows '[rows[].path] | unique == ["<module>;main;Tenth.ten", "<module>;main;thirty"]'
}

@test "the view options work on a saved recording" {
    sample -- "$STOCK" "$TARGETS/split.py" 0.3
    run -0 "$EVALSNOOP" report --lines --threads --opcodes out.json
    grep -E '^Thread [0-9]+ \(MainThread\)' <<<"$output"
    grep -E ' sixty +split.py:8$' <<<"$output"
    grep -E '^FOR_ITER .*%' <<<"$output"
}

@test "the default rate is 99 Hz, and a sample stands for its period" {
    take_priority
    "$EVALSNOOP" profile -o out.json -- "$STOCK" "$TARGETS/split.py" 3
    shows '.settings.frequency == 99 and (samples(within("main")) | near(3 * 105; 80)) and
        all(.stacks[]; .cpu_ns == .samples * 10101010)'
}

@test "the sampler does not fall into step with periodic work, and its total stays right" {
    take_priority
    "$EVALSNOOP" profile -F 1000 -o out.json -- "$STOCK" "$TARGETS/periodic.py" 1000000 4
    # A sampler that is in step with the work sees only one or two of the ten jobs. Ours changes its
    # phase some forty times here, and so misses half of them about once in a billion runs.
    shows '[range(10) as $job | samples(within("job\($job)"))] | add as $all |
        max < $all / 2 and (map(select(. > $all / 100)) | length) > 5'
    shows 'samples(true) + dropped | near(4000; 1000)'
}

# bats test_tags=needs:download
@test "lines agree with co_lines() at every offset of the standard library's modules" {
    # shellcheck disable=SC2046  # the flags are separate words
    cc -O2 -shared -fPIC -I"$ROOT"{,/src,/include} $(pkg-config --cflags glib-2.0) -o lines.so \
        "$ROOT/src/target/cpython/lines.c"
    for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
        use_python "$version"
        offsets=$("$PY" "$TARGETS/check_lines.py" ./lines.so)
        ((offsets > 100000))
    done
}

# bats test_tags=needs:download
@test "a version that is not known is refused by name" {
    use_python 3.8
    run -1 "$EVALSNOOP" profile -- "$PY" -c 'open("ran", "w")'
    contains "$output" "is C$("$PY" -V)"
    contains "$output" "CPython 3.9 to 3.15"
    [[ ! -e ran ]]

    # Debian's, made to call itself 3.77
    read -r _ address _ < <(readelf -W --dyn-syms "$STOCK" | grep -w Py_Version)
    cp "$STOCK" future
    printf '\x4d' | dd of=future bs=1 seek=$((16#$address - 0x400000 + 2)) conv=notrunc status=none
    run -1 "$EVALSNOOP" profile -- ./future -c pass
    contains "$output" "is CPython 3.77."

    run -1 "$EVALSNOOP" profile -- true
    contains "$output" "found no Python interpreter"
}
