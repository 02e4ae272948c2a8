# Each fuzzer of tests/fuzz/, from its seeds, for a fixed number of runs. `make fuzz` goes further.

# bats file_tags=unprobed,needs:fuzzers
load ../../support/helpers

# survives NAME RUNS
survives() {
    # Fixed addresses keep the runs alike. Leaks are looked for once, at the end.
    run -0 setarch -R "$ROOT/tests/fuzz/run" "$1" "$PWD/$1" -seed=1 -runs="$2" -detect_leaks=0
    [[ $output =~ new_units_added:\ +[1-9] ]] # it reached more than the seeds do
}

@test "fuzz: probe records, names and events, through each verb and format" {
    survives probes 5000
}

@test "fuzz: the control block and its lanes" {
    survives control 3000
}

@test "fuzz: names and tables of lines in code objects" {
    survives tables 20000
}

@test "fuzz: perf maps" {
    survives perf_map 10000
}

@test "fuzz: ELF files and their notes, and the prologues of functions" {
    survives elf 20000
}

@test "fuzz: PyPy's file, stacks and registry" {
    survives pypy 1000
}

@test "fuzz: lines of /proc" {
    survives proc 50000
}

# bats test_tags=needs:download
@test "fuzz: the memory of real interpreters, through all that reads it from outside" {
    survives heap 600
}

@test "fuzz: the files that name a service and its container" {
    survives service 2000
}

@test "fuzz: what a Python tells prepare" {
    survives prepare 10000
}

@test "fuzz: requests to serve" {
    survives request 10000
}

@test "fuzz: recordings, through each export" {
    survives recording 700
}

@test "fuzz: options and their values" {
    survives options 15000
}

@test "a sanitizer's report fails the run, even if the status is ignored" {
    source "$ROOT/tests/support/sanitized.bash"
    printf '%s\n' '#include <stdlib.h>' 'int main(int count, char **words) {' \
        'for (int i = 0; i < 9; i++) words[0] = malloc(1); return 1 << count * 16; }' >faulty.c
    clang -no-pie -fsanitize=address,undefined -o faulty faulty.c
    run -1 sanitized sh -c './faulty || true'
    contains "$output" "not ok"
    contains "$output" "detected memory leaks"
    run -1 sanitized sh -c './faulty more || true'
    contains "$output" "shift exponent 32"
    run -0 sanitized true
}
