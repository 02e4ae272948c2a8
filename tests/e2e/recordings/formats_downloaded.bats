# The export formats whose readers are not in Debian, and have to be downloaded.

# bats file_tags=unprobed,needs:download
load ../../support/helpers
load ../../support/recordings

gprof2dot() {
    "$CONDA/bin/gprof2dot" -n 0 -e 0 "$@"
}

@test "folded: gprof2dot finds the shares, and every name" {
    use_conda gprof2dot
    recording profile
    "$EVALSNOOP" report profile.json -o out.folded
    contains "$(gprof2dot -f collapse out.folded)" 'parse\n30.00%\n(30.00%)'
    contains "$("$EVALSNOOP" report profile.json --format folded --weight cpu_ns --threads --opcodes)" \
        "MainThread (41);main (app.py:2);work (app.py:21);inner (app.py:31);BINARY_OP 400000000"
    recording awkward profile
    "$EVALSNOOP" report profile.json -o out.folded
    same "$(gprof2dot -f collapse out.folded | grep -c 'label=')" "$AWKWARD_NAMES"
    same "$(wc -l <out.folded) $(grep -c ';' out.folded)" "$AWKWARD_NAMES 0"
}

@test "speedscope: files fit its schema, and threads add up" {
    use_speedscope
    recording awkward profile
    "$EVALSNOOP" report profile.json -o awkward.speedscope.json
    recording profile
    "$EVALSNOOP" report profile.json -o out.speedscope.json
    /usr/bin/python3 -m jsonschema -i out.speedscope.json -i awkward.speedscope.json \
        "$SPEEDSCOPE/file-format-schema.json"
    holds out.speedscope.json '[.profiles[] | [.name, .endValue, (.weights | add)]] ==
        [["cpu_ns", 1e9, 1e9], ["MainThread (41)", 8e8, 8e8], ["worker (42)", 2e8, 2e8]]'
    # shellcheck disable=SC2016  # jq's variable
    holds out.speedscope.json '.shared.frames as $frames |
        [$frames[.profiles[2].samples[0][]].name] == ["run", "work", "inner"]'
    same "$(jq '[.shared.frames[].name] | unique | length' awkward.speedscope.json)" "$AWKWARD_NAMES"
    holds awkward.speedscope.json '.name | contains("3 items were lost")'
}

@test "gprof2dot reads pstats and callgrind" {
    use_conda gprof2dot
    recording calls
    for format in pstats callgrind; do
        "$EVALSNOOP" report calls.json --format "$format" -o out
        run -0 gprof2dot -f "$format" out
        contains "$output" '\n100.00%\n(16.67%)'
        contains "$output" '33.33%\n5000000000×'
    done
}

# bats test_tags=needs:cpython-313
@test "pystats: summarize_stats.py finds the opcodes and pairs" {
    tar -xf "$("$ROOT/scripts/fetch-source.sh" cpython-3.13)" --strip-components 1 --wildcards \
        '*/Tools/scripts/summarize_stats.py' '*/Python/specialize.c' '*/Include/cpython/pystats.h'
    recording opcodes
    mkdir stats awkward
    "$EVALSNOOP" report opcodes.json -o stats/a.pystats
    "$PYTHON" Tools/scripts/summarize_stats.py stats >summary.md
    output=$(sed 's/<[^>]*>//g' summary.md | tr -s '\n ' ' ')
    contains "$output" "LOAD_FAST 600 60.0%"
    contains "$output" "LOAD_FAST BINARY_OP_ADD_INT 250 25.0%"
    recording awkward opcodes
    "$EVALSNOOP" report opcodes.json -o awkward/a.pystats
    same "$("$PYTHON" Tools/scripts/summarize_stats.py awkward --json-output read.json 2>&1 >/dev/null)" ""
    holds read.json "[to_entries[] | select(.key | endswith(\"execution_count\")).value] |
        length == $AWKWARD_NAMES and add == $AWKWARD_TOTAL"
}
