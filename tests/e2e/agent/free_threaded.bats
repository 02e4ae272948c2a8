# A free-threaded build, with threads that run at once, each in its own copy of the bytecode.

# bats file_tags=stock-314t
load ../../support/trace

# all_count ROUNDS: each part of out.json shows so many rounds.
all_count() {
    local verb
    for verb in opcodes allocs calls lines; do
        jq -c --arg verb $verb '.parts[] | select(.verb == $verb)' out.json >$verb.json
        nothing_lost $verb.json
    done
    same "$(figure types Widget count allocs.json) $(calls_of unit calls.json)" "$1 $1"
    holds lines.json ".lines[] | select(.line == $(line_of parallel.py 'return ~number')).count == $1"
    holds opcodes.json ".opcodes[] | select(.name == \"UNARY_INVERT\").count == $1"
}

@test "free-threaded: threads in parallel are counted exactly" {
    launch record --verbs opcodes,allocs,calls,lines -f unit -- parallel.py busy 200000
    all_count 800000
    launch lines -f unit -- parallel.py busy 500000
    holds out.json '[.lines[].count] == [2000000, 2000000]'
}

@test "free-threaded: so are threads that were there before the tracer" {
    attach record --verbs opcodes,allocs,calls,lines -f unit -- parallel.py waiting 50000
    ask
    stop_tracer
    all_count 200000
}

@test "free-threaded: a generator is one call, whichever threads resume it and free it" {
    launch calls -f traveller -- parallel.py travelling
    function_holds traveller '[.calls, .resumes, .open_at_start, .open_at_end] == [200, 700, 0, 0]'
    nothing_lost
    "$EVALSNOOP" trace -f traveller -o out.jsonl -- "$PYTHON" "$TARGETS/parallel.py" travelling
    read_as jsonl out.jsonl
    holds read.json '.lost == {} and .unseen == null'
    lines_hold 'map(select(.name == "traveller").event) | group_by(.) | map({(.[0]): length}) | add ==
        {call: 200, resume: 700, return: 200, yield: 800}'
}

@test "free-threaded: a frame that moves to another copy of its code runs one RESUME" {
    launch record --verbs opcodes,calls -- parallel.py travelling
    holds out.json '(.parts[0].opcodes | map(select(.family == "RESUME").count) | add) ==
        (.parts[1].functions | map(.calls + .resumes) | add)'
}

@test "free-threaded: a trace has each thread's calls under its name" {
    "$EVALSNOOP" trace -f unit -o out.jsonl -- "$PYTHON" "$TARGETS/parallel.py" busy 2000
    read_as jsonl out.jsonl
    lines_hold 'map(select(.event == "call").tid) | group_by(.) | map(length) == [2000, 2000, 2000, 2000]'
    lines_hold 'map(select(.event == "thread").name) - ["MainThread"] | sort ==
        ["worker-0", "worker-1", "worker-2", "worker-3"]'
}

@test "free-threaded: code that another thread frees leaves no name behind" {
    launch record --verbs calls,lines -f 'made_*' -- parallel.py churning
    holds out.json '[.parts[0].functions[].calls] | length == 12 and unique == [100]'
    holds out.json '[.parts[1].lines[].count] == [300, 300, 300, 300] and all(.parts[]; .lost == {})'
}

@test "free-threaded: collections that any thread sets off equal gc.get_stats()" {
    attach gc -- parallel.py collecting
    tell
    await "done"
    stop_tracer
    same "$(jq -r '.generations | "\(map(.collections) | add) \(map(.collected) | add)"' out.json)" "$SAID"
    nothing_lost
}

@test "free-threaded: counting goes on while another thread starts and stops tracemalloc" {
    launch allocs -- parallel.py tracemallocs
    holds out.json '([.sizes[].count] | add) > 300000'
    nothing_lost
}

@test "free-threaded: allocs --live and --peak are refused, with the cause" {
    for option in --live --peak; do
        run -1 launch allocs $option -- parallel.py busy 1
        contains "$output" "free-threaded CPython"
    done
}
