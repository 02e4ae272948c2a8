# Each export format, in the reader that its users have.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

# bats test_tags=sanitized
@test "pprof: a profile has our totals, lines and threads" {
    requires go
    recording profile
    "$EVALSNOOP" report profile.json -o out.pb.gz
    run -0 pprof -top out.pb.gz
    contains "$output" "of 1000ms total"
    contains "$output" "700ms 70.00% 70.00% 700ms 70.00% inner"
    contains "$output" "0 0% 100% 800ms 80.00% main"
    contains "$(pprof -top -sample_index=samples out.pb.gz)" "30 30.00% 100% 30 30.00% parse"
    contains "$(pprof -top -lines out.pb.gz)" "100ms 10.00% inner app.py:35"
    contains "$(pprof -top -tagfocus thread=worker out.pb.gz)" "accounting for 200ms, "
    contains "$(pprof -top out.pb.gz out.pb.gz)" "of 2000ms total"
}

# Pyroscope makes a series for each label that is text. A range selects only labels that are numbers.
@test "pprof: no id or opcode is a label of text" {
    requires go
    recording profile
    "$EVALSNOOP" report profile.json -o out.pb.gz
    same "$(pprof -raw out.pb.gz | grep -o '[a-z]*:\[[^]]*]' | grep -v '^[pt]id:' | sort -u | xargs)" \
        "$(jq -r '.stacks[].thread | "thread:[\(.)]"' profile.json | sort -u | xargs)"
    tid=$(jq '[.stacks[] | select(.thread == "worker")][0].tid' profile.json)
    contains "$(pprof -top -tagfocus "tid=$tid:$tid" out.pb.gz)" "accounting for 200ms, "
}

@test "pprof: calls, allocs and opcodes have our totals" {
    requires go
    for verb in calls allocs opcodes; do
        recording "$verb"
        "$EVALSNOOP" report "$verb.json" -o "$verb.pb.gz"
    done
    contains "$(pprof -top -sample_index=calls calls.pb.gz)" "of 5000000031 total"
    contains "$(pprof -top calls.pb.gz)" "3s 50.00% walk"
    contains "$(pprof -top allocs.pb.gz)" "30 30.00% shop.Order"
    contains "$(pprof -top -sample_index=alloc_space -unit=B allocs.pb.gz)" "of 13520B total"
    contains "$(pprof -raw allocs.pb.gz)" "PeriodType: space bytes"
    contains "$(pprof -top opcodes.pb.gz)" "of 1000 total"
    "$EVALSNOOP" report opcodes.json --table pairs -o pairs.pb.gz
    contains "$(pprof -top pairs.pb.gz)" "250 76.92% LOAD_FAST BINARY_OP_ADD_INT"
}

@test "pprof: names and loss come through" {
    requires go
    recording awkward profile
    "$EVALSNOOP" report profile.json -o out.pb.gz
    run -0 pprof -top -sample_index=samples out.pb.gz
    harmless "$output"
    contains "$output" "of $AWKWARD_TOTAL total"
    same "$(grep -c '^ [0-9]* [0-9.]*% ' <<<"$output")" "$AWKWARD_NAMES"
    contains "$output" "% <module>"
    contains "$(pprof -comments out.pb.gz)" ": 3 items were lost"
}

@test "a native function is one frame, wherever its inlined lines are from" {
    requires go
    recording profile
    edit profile.json '.frames[3, 5] += {kind: "native", image: "libm.so"} | .frames[5].file = "a.h"' in.json
    "$EVALSNOOP" report in.json -o out.speedscope.json
    holds out.speedscope.json '[.shared.frames[] | select(.name == "inner").file] == ["libm.so"]'
    "$EVALSNOOP" report in.json -o out.pb.gz
    contains "$(pprof -top -lines out.pb.gz)" "100ms 10.00% inner a.h:35"
}

# bats test_tags=sanitized
@test "pstats: counts, times and callers" {
    recording calls
    "$EVALSNOOP" report calls.json -o out.pstats
    /usr/bin/python3 "$READERS/pstats_file.py" out.pstats >read.json
    holds read.json '.[] | select(.name == "walk") == {name: "walk", file: "tree.py", line: 5,
        primitive: 3, calls: 30, self: 3, cumulative: 3,
        callers: {main: [3, 3, 1, 3], walk: [27, 3, 2, 2]}}'
    holds read.json '.[] | select(.name == "load") | .calls == 5e9'
}

@test "pstats: names, loss, a caller with no row, and no calls at all" {
    recording awkward calls
    for change in ".:$((AWKWARD_NAMES + 1))" "del(.functions[0]):$((AWKWARD_NAMES + 1))" \
        "del(.functions, .edges, .lost):1"; do
        edit calls.json "${change%:*}" in.json
        "$EVALSNOOP" report in.json -o out.pstats
        same "$(/usr/bin/python3 "$READERS/pstats_file.py" out.pstats | jq length)" "${change#*:}"
    done
}

# bats test_tags=sanitized
@test "callgrind: callgrind_annotate finds own and inclusive times, and calls" {
    requires callgrind_annotate
    recording calls
    "$EVALSNOOP" report calls.json -o out.callgrind
    run -0 squeezed callgrind_annotate --auto=no --show-percs=no --tree=calling out.callgrind
    contains "$output" "6,000,000,000 PROGRAM TOTALS"
    contains "$output" "1,000,000,000 * app.py:main (app.py:1)"
    contains "$output" "2,000,000,000 > app.py:load (app.py:10) (5,000,000,000x)"
    contains "$(squeezed callgrind_annotate --auto=no --show-percs=no --inclusive=yes out.callgrind)" \
        "6,000,000,000 app.py:main"
    recording awkward calls
    "$EVALSNOOP" report calls.json -o out.callgrind
    run -0 callgrind_annotate --auto=no --threshold=100 out.callgrind
    harmless "$output"
    same "$(grep -c '%) .*:1)$' <<<"$output")" "$AWKWARD_NAMES"
    contains "$output" "3 items were lost"
}

@test "vmprof: one reader takes both PyPy's file and ours" {
    requires pypy3
    pypy3 - <<'END'
import _vmprof, time
def spin():
    while time.process_time() < end:
        pass
with open("pypy.vmprof", "w+b") as file:
    _vmprof.enable(file.fileno(), 0.001, 0, 0, 0, 0)
    end = time.process_time() + 0.3
    spin()
    _vmprof.disable()
END
    /usr/bin/python3 "$READERS/vmprof_file.py" pypy.vmprof >pypy.json
    holds pypy.json '.samples > 0 and .metadata.bits == "64" and any(.names[]; . == "py:spin:2:<stdin>")'
    recording profile
    "$EVALSNOOP" report profile.json -o out.vmprof
    /usr/bin/python3 "$READERS/vmprof_file.py" out.vmprof >ours.json
    holds ours.json ".version == $(jq .version pypy.json) and .metadata.os == $(jq .metadata.os pypy.json)"
    holds ours.json '.leaves == {"py:inner:30:app.py": 70, "py:parse:10:app.py": 30} and
        .period_us == 10000 and .seconds == 1 and .threads == [41, 42] and .leaf_lines == [11, 31, 35]'
}

# bats test_tags=sanitized
@test "vmprof: names keep three colons, and an endless file is refused" {
    recording awkward profile
    "$EVALSNOOP" report profile.json -o out.vmprof
    /usr/bin/python3 "$READERS/vmprof_file.py" out.vmprof >ours.json
    holds ours.json "(.names | unique | length) == $AWKWARD_NAMES and
        all(.names[]; split(\":\") | length == 4) and (.metadata.lost | contains(\"3 items\"))"
    edit profile.json '.stacks[0].samples = 1e15' endless.json
    run -1 "$EVALSNOOP" report endless.json -o endless.vmprof
    contains "$output" "choose pprof or speedscope"
}

csv_as_json() {
    /usr/bin/python3 -c 'import csv, json, sys
json.dump(list(csv.DictReader(open(sys.argv[1], newline=""), strict=True)), sys.stdout)' "$1"
}

# bats test_tags=sanitized
@test "csv: every table has its columns and rows" {
    recording calls
    "$EVALSNOOP" report calls.json -o out.csv
    holds <(csv_as_json out.csv) 'length == 3 and (.[1] | .name == "walk" and .line == "5" and
        .calls == "30" and .p50_ns == "1087")'
    "$EVALSNOOP" report calls.json --table edges -o out.csv
    holds <(csv_as_json out.csv) '.[0] | .caller_name == "main" and .name == "walk"'
    recording profile
    edit profile.json '.settings["per-process"] = true | .stacks[].pid = 41' in.json
    "$EVALSNOOP" report in.json -o out.csv
    holds <(csv_as_json out.csv) '.[1] | .frames == "main (app.py:2);parse (app.py:11)" and .pid == "41"'
}

@test "csv: no name becomes a formula, and names stay distinct" {
    for verb in profile calls opcodes allocs; do
        recording awkward "$verb"
        run -0 "$EVALSNOOP" report "$verb.json" -o out.csv
        contains "$output" "3 items were lost"
        harmless "$(cat out.csv)"
        csv_as_json out.csv >read.json
        holds read.json 'all(.[][]; test("\\A\\s*[-=+@]") | not)'
        holds read.json "map(.name // .thread) | (unique | length) == $AWKWARD_NAMES and
            index(\"two\nlines\") != null and index(\"'=1+1\") != null"
    done
}

# bats test_tags=sanitized
@test "every format writes a recording with no rows" {
    requires go
    for pair in profile:{text,json,html,csv,pprof,folded,speedscope,vmprof} \
        calls:{pprof,pstats,callgrind} opcodes:{pprof,pystats}; do
        echo "{\"format_version\": 1, \"verb\": \"${pair%:*}\"}" >empty.json
        "$EVALSNOOP" report empty.json --format "${pair#*:}" -o "out.${pair#*:}"
    done
    contains "$(pprof -top out.pprof)" "of 0 total"
    holds out.speedscope '.profiles[0].samples == []'
}

@test "waiting is weighed by its time in every format, not by the number of waits" {
    requires go
    recording waits
    "$EVALSNOOP" report waits.json --format folded | grep -x 'main .*;long_sleep .* 900000000'
    "$EVALSNOOP" report waits.json -o out.speedscope.json
    holds out.speedscope.json '.profiles[0] | .unit == "nanoseconds" and .weights == [9e8, 1e8]'
    "$EVALSNOOP" report waits.json -o out.pb.gz
    contains "$(pprof -top out.pb.gz)" "900ms 90.00% 90.00% 900ms 90.00% long_sleep"
    "$EVALSNOOP" report waits.json --format svg | grep -F 'long_sleep (app.py:10): 900 ms, 90.0%'
    "$EVALSNOOP" report waits.json --format folded --weight waits | grep -x 'main .*;naps .* 100'
}

# draw ARGUMENT...: reads the picture that evalsnoop makes into read.json.
draw() {
    "$EVALSNOOP" "$@" -o out.svg
    /usr/bin/python3 "$READERS/svg_file.py" out.svg >read.json
}

@test "svg: boxes are as wide as their time, lie on their callers, and keep names as text" {
    recording profile
    draw report profile.json
    holds read.json '.boxes | map([(.title | sub(" .*"; "")), (.x - 10) / 11.8, .width / 11.8 | round? // .]) ==
        [["all:", 0, 100], ["main", 0, 80], ["run", 80, 20], ["parse", 0, 30], ["work", 30, 50],
         ["work", 80, 20], ["inner", 30, 50], ["inner", 80, 20]]'
    holds read.json '.boxes[3].title == "parse (app.py:10): ~300 ms, 30.0%, 30 samples" and
        (.boxes | map(.y) | unique | length) == 4 and any(.captions[]; . == "Estimated from 100 samples")'
    edit profile.json '.stacks[2].cpu_ns *= 3 | .stacks[3].cpu_ns /= 2' after.json
    draw diff profile.json after.json
    holds read.json '.boxes | (.[2].fill | endswith("e8")) and (.[3] | .fill[:3] == "#e8" and
        .title == "parse (app.py): ~300 ms before, ~900 ms after")'
    recording awkward profile
    draw report profile.json
    holds read.json "(.boxes | length) == $AWKWARD_NAMES + 1 and any(.captions[]; startswith(\"Lost, \")) and
        any(.boxes[]; .title | startswith(\"</script><script>\"))"
    edit profile.json '.stacks = []' empty.json
    draw report empty.json
    holds read.json '.boxes == [] and any(.captions[]; . == "Nothing was recorded.")'
}
