# A probed MicroPython behaves as its twin without probes does.

# bats file_tags=micropython,needs:cpython-313,needs:plain
load ../../support/probes

FOLDERS=(basics micropython float misc stress)
RUNNER=$BUILD/cpython-3.13/bin/python3 # it runs under the tracers, which would refuse a stock one

# These tests of threads can fail on any build when the machine is busy, so they are left out. The
# first four are judged by the clock, and the others race with the collector as threads start.
UNSTEADY='thread/(thread_coop|thread_sleep2|stress_schedule|stress_aes|thread_gc1|stress_heap)'

# MicroPython's runner compares each test's output with a file TEST.exp, or else with CPython's.
# expect_from INTERPRETER FOLDER: writes the missing files with that interpreter's output.
expect_from() {
    local test
    for test in "$PWD/tests/$2"/*.py; do
        [[ -e $test.exp || $test == */mutate_* || $test =~ $UNSTEADY ]] ||
            (cd "tests/$2" && "$1" "$test" &>"$test.exp" </dev/null) || true
    done
}

setup_file() {
    local folder
    cd "$BATS_FILE_TMPDIR" || return
    tar -xf "$("$ROOT/scripts/fetch-source.sh" micropython)" --strip-components 1 --no-same-owner \
        --wildcards '*/tests' '*/tools'
    for folder in "${FOLDERS[@]}"; do
        expect_from "$PLAIN_PYTHON" "$folder"
    done
    # The twin is no guide for threads: it often crashes in stress_recurse.py.
    expect_from "$RUNNER" thread
    outcomes "$PLAIN_PYTHON" "${FOLDERS[*]}" env >twin.txt
}

# outcomes INTERPRETER FOLDERS WRAPPER...: prints each test with "pass", "FAIL" or "skip".
outcomes() {
    # shellcheck disable=SC2086  # one word for each folder
    (cd "$BATS_FILE_TMPDIR/tests" && MICROPY_MICROPYTHON=$1 "${@:3}" "$RUNNER" run-tests.py \
        -j 1 -r "$(mktemp -d -p "$BATS_FILE_TMPDIR")" -e "$UNSTEADY" -d $2 </dev/null 3>&-) |
        awk '/^(pass|FAIL|skip) / { print $2, $1 }' | sort
}

# run_suite WRAPPER...: no test of threads fails, and all others come out as on the twin.
run_suite() {
    (($(grep -c ' pass$' "$BATS_FILE_TMPDIR/twin.txt") > 650))
    outcomes "$PYTHON" "${FOLDERS[*]} thread" "$@" >probed.txt
    diff "$BATS_FILE_TMPDIR/twin.txt" <(grep -v ^thread/ probed.txt)
    run -1 grep '^thread/.* FAIL$' probed.txt
    (($(grep -c '^thread/.* pass$' probed.txt) >= 20))
}

@test "MicroPython's tests give the same results on the idle probed build as on its twin" {
    run_suite env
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
}
