# Reading, merging and writing recordings.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

# refused FILE MESSAGE
refused() {
    run -1 --separate-stderr "$EVALSNOOP" report "$1"
    same "$output" ""
    # shellcheck disable=SC2154  # run sets it
    contains "$stderr" "cannot read $1: " && contains "$stderr" "$2" && contains "$stderr" "hint: "
}

# bats test_tags=arm64
@test "recordings of format version 1 open whole" {
    for sample in "$ROOT"/tests/samples/*.v1.json; do
        "$EVALSNOOP" report "$sample" -o out.json
        # Later releases may add keys, so each value of the sample is looked for in its place.
        jq -e --slurpfile out out.json \
            '. as $old | [paths(scalars)] | all(. as $p | ($old | getpath($p)) == ($out[0] | getpath($p)))' \
            "$sample"
        contains "$("$EVALSNOOP" report "$sample")" "$(jq -r .verb "$sample") over"
    done
}

@test "report adds counts, keeps extremes, and merges histograms, processes and loss" {
    recording calls
    edit calls.json '.host = "web2" | .start_unix_ns = 1600000000000000000 | .lost.table_full = 4 |
        .processes[0] += {pid: 7, id: 7} | .functions[2] += {calls: 70, min_ns: 4096, max_ns: 4100,
        histogram: [{min_ns: 4096, max_ns: 4607, count: 70}]}' other.json
    "$EVALSNOOP" report calls.json other.json other.json -o out.json
    holds out.json '.functions[] | select(.name == "walk") | .calls == 170 and .min_ns == 1024 and
        .max_ns == 4100 and .p50_ns == 4100 and [.histogram[].count] == [30, 140]'
    holds out.json '.lost == {table_full: 8} and [.processes[].pid] == [7, 41] and
        .host == "web1, web2" and .duration_ns == 3e9 and .start_unix_ns == 1.6e18'
}

@test "frames are matched by content when files number them differently" {
    recording profile
    edit profile.json '.frames |= reverse | .stacks[].frames[] |= 5 - .' other.json
    "$EVALSNOOP" report profile.json other.json -o out.json
    holds out.json '[.stacks[].samples] == [80, 60, 40, 20]'
}

@test "a merge names the settings that differ, and claims none of them" {
    recording profile
    edit profile.json '.settings = {frequency: 99, pid: 1, native: true}' a.json
    edit profile.json '.settings = {frequency: 999, pid: 2, native: true}' b.json
    run -0 "$EVALSNOOP" report a.json b.json -o out.json
    same "$output" "evalsnoop: warning: merging recordings that differ in --frequency"
    holds out.json '.settings == {native: true, mixed: ["frequency"]}'
}

@test "recordings of different verbs are not merged" {
    recording calls
    recording allocs
    run -1 "$EVALSNOOP" report calls.json allocs.json
    contains "$output" "allocs.json: it is a recording of allocs, not of calls"
}

@test "a recording reads the same however it was spaced, ordered, encoded or compressed" {
    recording awkward profile
    "$EVALSNOOP" report profile.json -o expected.json
    jq -S . profile.json >pretty
    sed 's/$/\r/' pretty >crlf
    printf '\xef\xbb\xbf' | cat - crlf >marked
    iconv -f UTF-8 -t UTF-16 crlf >wide
    gzip <marked >zipped
    edit profile.json '.later = [{"]": "}"}] | .stacks[0].later = 1' unknown-keys
    for variant in pretty crlf marked wide zipped unknown-keys; do
        "$EVALSNOOP" report "$variant" --format json | cmp - expected.json
    done
    "$EVALSNOOP" report - --format json <zipped | cmp - expected.json
}

@test "a missing table is empty" {
    recording opcodes
    edit opcodes.json 'del(.pairs)' older.json
    "$EVALSNOOP" report older.json -o out.json
    holds out.json '.pairs == [] and (.opcodes | length) == 3'
}

@test "a recording that is cut anywhere is refused" {
    recording opcodes
    for ((size = 1; size < $(wc -c <opcodes.json) - 1; size += 23)); do
        head -c "$size" opcodes.json >short
        refused short "cut short"
    done
    gzip <opcodes.json | head -c -3 >short.gz
    refused short.gz "cut short"
}

@test "foreign, empty, missing and too new files are refused" {
    recording opcodes
    echo '{"traceEvents": []}' >foreign
    : >empty
    edit opcodes.json '.format_version = 2 | .opcodes = "changed"' new
    edit opcodes.json '.verb = "later"' verb
    refused foreign "not an evalsnoop recording"
    refused "$EVALSNOOP" "not an evalsnoop recording"
    refused /dev/zero "not an evalsnoop recording"
    refused empty "it is empty"
    refused missing "No such file"
    refused . "it is a folder"
    refused new "format version 2, and this release reads up to 1"
    refused verb "cannot read the output of 'later'"
}

@test "oversized files are refused" {
    echo '{' >huge
    truncate -s 2G huge
    refused huge "larger than the limit of 1.00 GiB"
    head -c 64M /dev/zero | gzip -1 >part.gz
    { echo '{' | gzip; for _ in {1..17}; do cat part.gz; done; } >bomb.gz
    refused bomb.gz "larger than the limit of 1.00 GiB"
    recording opcodes
    edit opcodes.json '.opcodes[0].name = "x" * 17000000' long
    refused long "larger than the limit of 16.0 MiB"
}

# bats test_tags=sanitized
@test "damaged values are refused, with their place" {
    recording profile
    while IFS='|' read -r change message; do
        jq "$change" profile.json >damaged
        refused damaged "$message"
        contains "$stderr" "line "
    done <<'END'
.stacks[1].samples = -1|"samples" must be a whole number
.stacks[1].samples = 1.5|"samples" must be a whole number
.stacks[1].samples = "7"|"samples" must be a whole number
.stacks[].samples = 5e18|"samples" adds up to more than
.stacks[1].frames = [6]|refers to a frame that is not listed
.stacks[1].thread = 7|"thread" must be a string
.stacks[1] = 7|an object was expected
.stacks = {}|"stacks" must be a list
.lost = []|"lost" must be an object
END
    sed 's/"stacks":/"stacks":[],&/' profile.json >twice
    refused twice '"stacks" is given twice'
    sed 's/},{/}{/' profile.json >comma
    refused comma "',' is missing"
}

@test "view options are those of the verb that made the recording" {
    recording allocs
    recording calls
    contains "$("$EVALSNOOP" report allocs.json --sort bytes -n 1)" "shop.Order"
    contains "$("$EVALSNOOP" report calls.json --sort calls -n 1)" "load (app.py:10)"
    run -2 "$EVALSNOOP" report allocs.json --sort p99
    contains "$output" "choose one of: count, bytes"
    run -2 "$EVALSNOOP" report allocs.json --pairs
    contains "$output" "allocs has no option --pairs"
    run -2 "$EVALSNOOP" report calls.json --weight bytes
    contains "$output" "choose one of: calls, "
    run -2 "$EVALSNOOP" report calls.json --table pairs
    contains "$output" "choose one of: functions, edges"
}

@test "report needs no privileges" {
    recording opcodes
    ((EUID != 0)) || unprivileged=(setpriv --bounding-set -all --inh-caps -all)
    run -0 "${unprivileged[@]}" "$EVALSNOOP" report opcodes.json
    contains "$output" "1,000 opcodes executed"
}

@test "names are text in the terminal" {
    for verb in profile calls opcodes allocs; do
        recording awkward "$verb"
        run -0 "$EVALSNOOP" report "$verb.json" -n 0
        harmless "$output"
        contains "$output" '\x1b[31mred\x07'
        run -0 "$EVALSNOOP" diff "$verb.json" <(jq 'del(.[] | arrays)' "$verb.json") -n 0
        harmless "$output"
        contains "$output" "$AWKWARD_NAMES of $AWKWARD_NAMES rows changed"
    done
}

# bats test_tags=sanitized
@test "the suffix picks the format, and .gz compresses it once" {
    recording profile
    for pair in json:json html:html csv:csv folded:folded speedscope:speedscope.json vmprof:vmprof; do
        "$EVALSNOOP" report profile.json -o "out.${pair#*:}.gz"
        "$EVALSNOOP" report profile.json --format "${pair%:*}" | cmp - <(zcat "out.${pair#*:}.gz")
    done
    "$EVALSNOOP" report profile.json -o out.pb.gz
    "$EVALSNOOP" report profile.json --format pprof | cmp - out.pb.gz
}

# bats test_tags=sanitized
@test "a failed write leaves the older file whole, and no draft" {
    recording large 2000
    mkdir out
    for name in old.html old.json.gz old.pb.gz; do
        echo precious >"out/$name"
        run -1 prlimit --fsize=4096 "$EVALSNOOP" report 2000.json -o "out/$name"
        contains "$output" "cannot write out/$name: File too large"
        same "$(cat "out/$name")" precious
    done
    same "$(find out -type f | wc -l)" 3
}

@test "a format that does not suit is refused before the command starts" {
    run -2 "$EVALSNOOP" opcodes --format pstats -- touch started
    contains "$output" "choose one of: text, json, html, csv, pprof, pystats"
    run -2 "$EVALSNOOP" calls -o out.vmprof -- touch started
    contains "$output" "calls has no format 'vmprof'"
    run -2 "$EVALSNOOP" calls -i 1 -o out.html -- touch started
    contains "$output" "leave -i out, or choose one of: text, json, csv"
    same "$(ls -A)" ""
}

@test "binary formats are kept off the terminal" {
    requires script
    recording calls
    run -2 script -qec "'$EVALSNOOP' report calls.json --format pstats" /dev/null
    contains "$output" "write it to a file with -o"
}

@test "a merge does not warn of options that only choose a view" {
    recording profile
    edit profile.json '.settings = {lines: true, threads: true, opcodes: true}' other.json
    run -0 "$EVALSNOOP" report profile.json other.json -o out.json
    same "$output" ""
}

@test "a well-known suffix that cannot be written is refused, unless a format is given" {
    recording profile
    for name in x.png X.PDF x.xlsx x.json.xz x.pfw; do
        run -2 "$EVALSNOOP" report profile.json -o "$name"
        contains "$output" "end the name in one of: .txt, .json, .html, .svg"
    done
    run -2 "$EVALSNOOP" trace -o x.png -- touch started
    run -2 "$EVALSNOOP" calls -o x.svg -- touch started
    run -2 "$EVALSNOOP" report "$ROOT/tests/samples/trace.v1.json" -o x.trace.json
    same "$(ls -A)" profile.json
    "$EVALSNOOP" report profile.json -o x.png --format text
    "$EVALSNOOP" report profile.json -o x.log
    cmp x.png x.log
}
