# For the tests of `profile`: `load helpers`, then `load sampling`.
# shellcheck disable=SC2034  # the variables are for the files that load this one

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

# shows FILTER: the filter, with the functions of sampling.jq, must give true for out.json.
shows() {
    local definitions
    definitions=$(<"$ROOT/tests/sampling.jq")
    [[ $(jq "$definitions $1" out.json) == true ]] && return
    echo "does not hold: $1" >&2
    jq -c "$definitions"' .lost, .processes[:5], (rows | sort_by(-.cpu_ns - .off_cpu_ns)[:15][] |
        [.pid, .thread, .samples, .waits, .off_cpu_ns, .path[-300:]])' out.json >&2
    return 1
}

# shows_split: out.json has the 60/30/10 split of targets/split.py, and lost under 1% of it.
shows_split() {
    # shellcheck disable=SC2016  # the variables are jq's
    shows '[samples(within("sixty")), samples(within("thirty")), samples(within("ten"))] as $parts |
        ($parts | add) as $all | $all > 300 and dropped < $all / 100 and
        ($parts | map(100 * . / $all) | (.[0] | near(60; 3)) and (.[1] | near(30; 3)) and
            (.[2] | near(10; 3)))'
}
