# Starting a tracer is the slow part under emulation, so here one tracer counts everything.

# bats file_tags=arm64,cpython,stock
load ../../support/probes

@test "opcodes, allocations, calls and lines are exact at once, across threads and a fork" {
    PYTHONPATH=$TARGETS "$EVALSNOOP" record --verbs opcodes,allocs,calls,lines -o out.json -- "$PYTHON" -W ignore -c '
import os, threading, work
threads = [threading.Thread(target=work.rounds, args=(3000,)) for _ in range(3)]
for thread in threads:
    thread.start()
child = os.fork()
work.rounds(500)
if not child:
    os._exit(0)
os.waitpid(child, 0)'
    nothing_lost
    for verb in "${VERBS[@]}" lines; do
        jq ".parts[] | select(.verb == \"$verb\")" out.json >"$verb.json"
    done
    for verb in "${VERBS[@]}"; do
        same "$verb $(rounds_in "$verb.json")" "$verb 10000"
    done
    holds lines.json "[.lines[] | select(.line == $(line_of work.py 'return ~number') and
        (.file | endswith(\"/work.py\"))).count] == [10000]"
}
