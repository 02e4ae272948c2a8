# `trace --format pfw`: PerfFlowAspect's files and options.

load ../../support/trace

HOST=$(uname -n)

# pfw OPTIONS SCENARIO [OPTION...]
pfw() {
    PERFFLOW_OPTIONS=$1 trace "$2" --format pfw "${@:3}"
}

id_of() {
    printf %s "$1" | sha1sum | cut -c 1-8
}

# bats test_tags=core,cpython-313,agent
@test "pfw: each process has PerfFlowAspect's file, with its keys in its order" {
    before=$(date +%s)
    pfw "" forks >pids
    read -r parent child <pids
    same "$(find . -name '*.pfw' | wc -l)" 2
    for pair in "$parent:5" "$child:6"; do
        pid=${pair%:*}
        read_as pfw "perfflow.array.$HOST.$pid.pfw"
        holds read.json "length == 2 * ${pair#*:} and all(.ts / 1e6 | . >= $before and . < $(date +%s) + 1)"
        same "$(grep -cvE "^\{\"name\": \"t_[a-z]+\", \"cat\": \"__main__\", \"pid\": $pid, \"tid\": $pid, \"ts\": [0-9]+\.[0-9]+, \"ph\": \"[BE]\"\},$" \
            "perfflow.array.$HOST.$pid.pfw")" 1
    done
}

@test "pfw: Compact, Object, a folder and a name; a second run appends" {
    options=log-event=Verbose:log-event=compact:log-format=OBJECT:log-dir=a/b:name=job:log-filename-include=name,hostname:other=1
    pfw $options plain
    file=a/b/perfflow.object.job.$HOST.pfw
    same "$(head -n 6 "$file")" $'{\n  "displayTimeUnit": "us",\n  "otherData": {\n\n  },\n  "traceEvents": ['
    read_as pfw "$file"
    holds read.json 'length == 16 and .[0].name == "t_leaf" and .[-1].name == "t_builtins" and
        all(keys_unsorted == ["name", "cat", "pid", "tid", "ts", "ph", "dur"] and .ph == "X")'
    pfw $options plain
    read_as pfw "$file"
    same "$(grep -c '^    {"name' "$file")" 32
}

# bats test_tags=cpython-313,agent
@test "pfw: generators and exceptions nest, and coroutines are asynchronous events" {
    pfw "" mixed -o out.pfw
    read_as pfw out.pfw
    holds read.json 'map(select(.name == "t_task").ph) | sort == ["b", "b", "b", "e", "e", "e"]'
    holds read.json 'map(select(.name == "t_fail").ph) == ["B", "E"] and (map(.tid) | unique | length) == 4'
}

# bats test_tags=sanitized,cpython-313,agent
@test "pfw: cpu-mem-usage adds two counter events to each call" {
    take_priority
    cpu_us=$(pfw cpu-mem-usage=True usage -o out.pfw)
    read_as pfw out.pfw
    holds read.json 'map(.ph) == ["B", "C", "C", "E", "B", "C", "C", "E"] and .[1].ts == .[0].ts and
        .[2].ts == .[3].ts and .[2].args == {cpu_usage: 0, memory_usage: 0}'
    # t_burn holds 50 MB, and uses at least 0.1 s of CPU time by a clock that ticks every 0.01 s.
    holds read.json '(.[5].args.memory_usage - .[1].args.memory_usage | . > 45000 and . < 55000) and
        (.[5].args.cpu_usage / 100 * (.[7].ts - .[4].ts) | . > 80e3 and . < 1.2 * '"$cpu_us"' + 20e3) and
        .[1].args.cpu_usage < 20'
    pfw cpu-mem-usage=true:log-event=Compact usage -o out.pfw
    read_as pfw out.pfw
    holds read.json 'map(.ph) == ["C", "C", "X", "C", "C", "X"]'
}

@test "pfw: instance-path follows the batch system" {
    unset FLUX_JOB_ID FLUX_URI SLURM_JOB_ID LSB_JOBID PERFFLOW_INSTANCE_PATH
    options=log-filename-include=instance-path
    pfw $options plain
    SLURM_JOB_ID=12 SLURM_STEP_ID=3 LSB_JOBID=4 LS_JOBPID=5 pfw $options plain
    LSB_JOBID=4 LS_JOBPID=5 pfw $options plain
    FLUX_URI=local:///tmp/flux-x/local-0 pfw $options plain
    FLUX_JOB_ID=f2a PERFFLOW_INSTANCE_PATH=outer pfw $options plain
    for path in 356a192b "$(id_of 12.3)" "$(id_of 4.5)" "$(id_of /tmp/flux-x)" outer.f2a; do
        read_as pfw "perfflow.array.{$path}.pfw"
    done
}

@test "pfw: no events or log-enable=False make no file; wrong settings are named" {
    pfw log-enable=False plain
    run -0 "$EVALSNOOP" trace -f nothing --format pfw -- "$PYTHON" -c pass
    contains "$output" "no call was traced"
    run -2 pfw log-event=Short plain
    contains "$output" "write log-event=Verbose or log-event=Compact"
    run -2 pfw "" plain --events
    run -2 pfw cpu-mem-usage=True plain --slower-than 1ms
    run -1 pfw log-dir=/dev/null/logs plain
    contains "$output" "choose another folder"
    same "$(find . -name '*.pfw')" ""
    run -0 pfw junk:log-filename-include=rank plain
    contains "$output" "ignoring 'junk'"
    contains "$output" "ignoring 'rank'"
    read_as pfw perfflow.array.pfw
}

@test "pfw: a link under the file's name is not followed" {
    echo precious >other
    for kind in -s -P; do
        ln -f $kind other perfflow.array.generic.pfw
        run -1 pfw log-filename-include=name plain
        contains "$output" "it is a link"
    done
    same "$(cat other)" precious
}

@test "trace: under sudo, the invoking user owns what is written" {
    chmod 777 .
    start_target "$PYTHON" "$TARGETS/work.py"
    await ready
    export SUDO_UID=65534 SUDO_GID=65534 PERFFLOW_OPTIONS=log-dir=logs:log-filename-include=pid
    start_tracer trace -f unit -p "$TARGET" -o out.jsonl
    local first=$TRACER
    start_tracer trace -f unit -p "$TARGET" --format pfw
    ask 1
    stop_tracer_when_blocked
    stop_tracer "$first"
    same "$(stat -c %u:%g out.jsonl logs "logs/perfflow.array.$TARGET.pfw" | uniq)" 65534:65534
}
