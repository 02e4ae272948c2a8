# A probed MicroPython is a drop-in.

# bats file_tags=micropython,needs:cpython-313,needs:plain
load ../../support/probes

FOLDERS=(basics micropython float misc thread stress)
RUNNER=$BUILD/cpython-3.13/bin/python3 # a tracer would refuse a stock one

# Where MicroPython's runner would ask CPython for the right output, it finds the twin's instead.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    tar -xf "$("$ROOT/scripts/fetch-source.sh" micropython)" --strip-components 1 --no-same-owner \
        --wildcards '*/tests' '*/tools'
    local folder test
    for folder in "${FOLDERS[@]}"; do
        for test in "$PWD/tests/$folder"/*.py; do
            [[ -e $test.exp || $test == */mutate_* ]] ||
                (cd "tests/$folder" && "$PLAIN_PYTHON" "$test" &>"$test.exp" </dev/null) || true
        done
    done
    outcomes "$PLAIN_PYTHON" "-d ${FOLDERS[*]}" env >twin.txt
}

# outcomes INTERPRETER ARGUMENTS WRAPPER...: prints each test with "pass", "FAIL" or "skip".
outcomes() {
    # shellcheck disable=SC2086  # the arguments are words
    (cd "$BATS_FILE_TMPDIR/tests" && MICROPY_MICROPYTHON=$1 "${@:3}" "$RUNNER" run-tests.py \
        -j 1 -r "$(mktemp -d -p "$BATS_FILE_TMPDIR")" $2 </dev/null 3>&-) |
        awk '/^(pass|FAIL|skip) / { print $2, $1 }' | sort
}

# run_suite WRAPPER...: all but the tests of threads must come out as on the twin at once.
run_suite() {
    (($(grep -c ' pass$' "$BATS_FILE_TMPDIR/twin.txt") > 650))
    outcomes "$PYTHON" "-d ${FOLDERS[*]}" "$@" >probed.txt
    diff <(grep -v ^thread/ "$BATS_FILE_TMPDIR/twin.txt") <(grep -v ^thread/ probed.txt)
}

# Tests of threads go by the clock, and some race with the collector, so on a busy machine any build
# fails one now and then. A difference counts if it lasts.
repeat_what_differed() {
    local test try outcome
    for test in $(comm -23 "$BATS_FILE_TMPDIR/twin.txt" probed.txt | awk '$2 == "pass" { print $1 }'); do
        for try in 1 2 3; do
            outcome=$(outcomes "$PYTHON" "$test" "$@")
            echo "try $try: $outcome"
            [[ $outcome != "$test pass" ]] || break
        done
        same "$outcome" "$test pass"
    done
}

@test "MicroPython's tests give the same results on the idle probed build as on its twin" {
    run_suite env
    repeat_what_differed env
}

@test "and under opcodes, allocs --stacks, calls and lines at once" {
    local verb tracers=()
    for verb in opcodes allocs calls lines; do
        tracers+=("$EVALSNOOP" "$verb" -o "$PWD/$verb.json")
        [[ $verb != allocs ]] || tracers+=(--stacks)
        tracers+=(--)
    done
    run_suite "${tracers[@]}"
    for verb in opcodes allocs calls lines; do
        holds "$verb.json" '[.processes[] | select(.runtime | startswith("MicroPython"))] | length > 650'
    done
    repeat_what_differed "${tracers[@]}" # overwrites the recordings
}
