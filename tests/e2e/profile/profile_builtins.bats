# `profile`: the names of built-in and extension functions.
# shellcheck disable=SC2016  # the variables in single quotes are jq's

# bats file_tags=unprobed
load ../../support/helpers
load ../../support/sampling

# profile_of JOB OPTION...
profile_of() {
    start_target "$PY" "$TARGETS/builtin_calls.py" "$1"
    await ready
    is_in "read 0x0" "$TARGET"
    start_sampler "${@:2}" -p "$TARGET"
    ask
    stop_tracer
}

shows_cases() {
    local between=true
    [[ $1 != 3.9 && $1 != 3.10 ]] || between=false
    # A few quick calls may go unsampled, but no other name may appear.
    shows "$(<expected.json) as \$expected | "'[rows_with_builtins[] | select(.frames[1].name == "cases") |
            {case: .frames[2].name, samples, names: [.frames[3:][] | select(.kind == "builtin").name]}] |
        . as $rows | $expected | to_entries | all(. as {$key, $value} |
            $rows | map(select(.case == $key)) | (map(.samples) | add) as $all |
            ([.[].names[]] | unique) as $seen | $all > 0 and $seen - $value == [] and
            (($key | test("^returns_|^sort_by")) or $value == [] or
                ($seen == $value and (map(select(.names != []).samples) | add) > $all / 2)))'
    shows "samples(leaf.name == \"slow_key\") > 0 and
        all(rows_with_builtins[] | select(leaf.name == \"slow_key\"); (.frames[-2].name == \"sorted\") == $between)"
    shows '[rows_with_builtins[] | select(.path | endswith(";nap;time.sleep")).off_cpu_ns] | add > 9e7'
    # One of these waits began before the attach.
    shows '[rows_with_builtins[] | select(.frames[1].line == '"$(line_of builtin_calls.py 'step("ready")')"') |
        select(.waits > 0 and leaf.kind != "marker").path] | unique == ["<module>;cases;step;wait;posix.read"]'
}

# bats test_tags=needs:download
@test "the table of calls is what the interpreters give" {
    use_conda python=3.13
    "$ROOT/scripts/derive-layouts.sh" call | diff - "$ROOT/src/target/cpython/call_layouts.inc"
}

# bats test_tags=needs:download
@test "built-in functions are named at every kind of call site, never wrongly, on every version" {
    for version in "${VERSIONS[@]}"; do
        [[ $version != debian ]] || continue
        use_python "$version"
        profile_of cases --wall
        shows_cases "$version"
    done
}

# bats test_tags=core,sanitized
@test "a built-in function has a row of its own, but its time is its caller's line's" {
    use_python debian
    profile_of cases --wall
    shows_cases debian
    run -0 "$EVALSNOOP" report -n 0 out.json
    grep -E ' re.Pattern.match +<built-in>$' <<<"$output"
    run -0 "$EVALSNOOP" report -n 0 --lines out.json
    grep -E "^ *[1-9][0-9]*\..% .* nap +builtin_calls.py:$(line_of builtin_calls.py time.sleep)$" <<<"$output"
    run -1 grep -F '<built-in>' <<<"$output"
    # A recording that names none, as one of an earlier release, compares by the other frames.
    jq '.frames as $frames | .stacks[].frames |= map(select($frames[.].kind != "builtin"))' out.json >old.json
    "$EVALSNOOP" diff old.json out.json -o diff.json
    holds diff.json '.changes | length > 9 and all(.before == .after)'
    "$EVALSNOOP" diff out.json out.json -o diff.json
    holds diff.json 'any(.changes[]; .name == "sorted")'
    profile_of cases --native
    shows 'samples(true) > 100 and all(.frames[]; .kind != "builtin")'
}

# bats test_tags=needs:download
@test "the functions and methods of numpy are named" {
    use_conda python=3.13 numpy
    PY=$CONDA/bin/python3
    OPENBLAS_NUM_THREADS=1 profile_of with_numpy
    shows '[rows_with_builtins[] | select(.frames[1].name == "with_numpy" and .samples > 9) | leaf |
        select(.kind == "builtin").name] | unique == ["numpy.dot", "numpy.ndarray.cumsum", "sin"]'
}
