# For the tests of `profile`. Load helpers.bash first.
# shellcheck disable=SC2034  # the variables are for the files that load this one
# shellcheck disable=SC2016  # those in single quotes are jq's

VERSIONS=(debian 3.9 3.10 3.11 3.12 3.13 3.14 3.14t 3.15)
[[ -z ${SAMPLED:-} ]] || read -ra VERSIONS <<<"$SAMPLED"

# use_python VERSION: sets $PY to that interpreter.
use_python() {
    echo "with $1:"
    case $1 in
    debian) PY=$STOCK && return ;;
    probed) PY=$PYTHON && return ;;
    *t) use_conda "python-freethreading=${1%t}" ;;
    *) use_conda "python=$1" ;;
    esac
    PY=$CONDA/bin/python3
}

# sample ARGUMENT...: profiles at a high rate, into out.json.
sample() {
    "$EVALSNOOP" profile -F 1999 -o out.json "$@"
}

# start_sampler ARGUMENT...: the same in the background, until stop_tracer.
start_sampler() {
    start_tracer profile -F 1999 -o out.json "$@"
}

# Prints the largest of the counters in which the tracer's BPF programs count what they lose.
largest_kernel_loss() {
    local PATH=$PATH:/usr/sbin
    sed -n 's/^map_id:\t//p' "/proc/$TRACER"/fdinfo/* | xargs -n 1 bpftool -j map show id |
        jq 'select(.name | endswith(".bss")).id' | xargs -n 1 bpftool -j map dump id |
        jq -se '[.. | .losses? // empty | .[]] | max'
}

# Keeps `crowd.py paced` busy until the ring buffer of its stopped sampler has overflowed, however
# low the kernel has set the sampling rate. Sets $ROUNDS to the number of calls of late().
# Only a stack that is new takes room in the buffer, so each round has new ones.
overflow_sampler() {
    local lost=0 deadline=$((SECONDS + PATIENCE))
    # A few samples can be lost for other reasons. With a full buffer, all are.
    for ((ROUNDS = 0; lost < 100; ROUNDS++)); do
        ((SECONDS < deadline))
        ask late_anew
        lost=$(largest_kernel_loss)
    done
}

# shows FILTER: the filter, with the functions of sampling.jq, must give true for out.json.
shows() {
    local definitions
    definitions=$(cat "$ROOT"/tests/support/{strict,sampling}.jq)
    [[ $(jq "$definitions $1" out.json) == true ]] && return
    echo "does not hold: $1" >&2
    jq -c "$definitions"' .lost, .processes[:5], (rows | sort_by(-.cpu_ns - .off_cpu_ns)[:15][] |
        [.pid, .thread, .samples, .waits, .off_cpu_ns, .path[-300:]])' out.json >&2
    return 1
}

# shows_split: out.json has the 60/30/10 split of targets/split.py, and lost under 1% of it.
shows_split() {
    shows '[samples(within("sixty")), samples(within("thirty")), samples(within("ten"))] as $parts |
        ($parts | add) as $all | $all > 300 and dropped < $all / 100 and
        ($parts | map(100 * . / $all) | (.[0] | near(60; 3)) and (.[1] | near(30; 3)) and
            (.[2] | near(10; 3)))'
}

# shows_chains: out.json has only stacks that targets/chains.py can have, and lost under 1%.
shows_chains() {
    shows 'samples(within("alternate")) as $all | $all > 500 and dropped < $all / 100 and
        samples((.path | test("\\b[ab][1-4]\\b")) and (.path | test(
            "^<module>;alternate;(a1(;a[24](;a3)?)?|b1(;b[24](;b3)?)?)$") | not)) == 0'
}

# shows_reuse: out.json has each of the 100 functions of `shapes.py reuse`, with its own file and
# about as many samples as the others.
shows_reuse() {
    shows '[rows[] | select(leaf.name == "spin") | {samples, made: .frames[-2]}] |
        group_by(.made.name) | length == 100 and
        all(.[][].made; .name[-3:] == .file[-3:]) and
        (map(map(.samples) | add) | sort | .[90] < 3 * .[10])'
}
