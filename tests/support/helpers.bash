# Loaded by every BATS file, directly or through another file here. Each test runs in an empty
# folder of its own.
#
# Tests never sleep to synchronise. A target says a word when it has reached a step and waits for a
# line before going on (targets/steps.py); a tracer says "evalsnoop: tracing".
# shellcheck disable=SC2034  # the variables are for the files that load this one

bats_require_minimum_version 1.5.0

ROOT=$(cd "${BASH_SOURCE%/*}/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
EVALSNOOP=${LOADER_BUILD:-$BUILD}/evalsnoop
TARGETS=$ROOT/tests/targets
STOCK=/usr/bin/python3 # Debian's, which is built --with-dtrace
PATIENCE=${PATIENCE:-60} # seconds to wait for any one step

# The interpreter under test, which tests/run chooses by the test's tags, and its twin without
# probes. It is a probed build, or a stock one in an environment that is prepared for the agent.
INTERPRETER=${INTERPRETER:-cpython-3.13}
case $INTERPRETER in
cpython-* | stock-*) PROGRAM=python3 VERSION=${INTERPRETER#*-} ;;
*) PROGRAM=$INTERPRETER VERSION= ;;
esac
PYTHON=$BUILD/$INTERPRETER/bin/$PROGRAM
PLAIN_PYTHON=$BUILD/$INTERPRETER-plain/bin/$PROGRAM

# MicroPython runs the same targets, except for those of which it has its own.
if [[ $INTERPRETER == micropython && ${BATS_RUN_TMPDIR:-} ]]; then
    TARGETS=$BATS_RUN_TMPDIR/targets
    if [[ ! -d $TARGETS ]]; then
        cp -R "$ROOT/tests/targets" "$TARGETS"
        cp "$TARGETS"/micropython/* "$TARGETS"
    fi
fi

# CPython 3.9 has no `match`, so there the opcode that marks a round is another that is rarely used.
if [[ $VERSION == 3.9 && ${BATS_RUN_TMPDIR:-} ]]; then
    TARGETS=$BATS_RUN_TMPDIR/targets
    if [[ ! -d $TARGETS ]]; then
        cp -R "$ROOT/tests/targets" "$TARGETS"
        sed -Ei '/match \w+:$/ { N; s/match (\w+):(.*)case \{\}:/if +id(\1):\2if type(\1) is dict:/ }' \
            "$TARGETS"/{work,multitude}.py
    fi
fi

# is_since MINOR: the interpreter under test is CPython 3.MINOR or later.
is_since() {
    local minor=${VERSION#3.}
    [[ $VERSION ]] && ((${minor%t} >= $1))
}

has_gil() {
    [[ $VERSION != *t ]]
}

has_agent() {
    [[ $INTERPRETER == stock-* ]]
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PYTHONDONTWRITEBYTECODE=1
    STARTED=()
}

teardown() {
    end_processes
}

end_processes() {
    local pid
    for pid in "${STARTED[@]}"; do
        kill_tree "$pid"
        wait "$pid" 2>/dev/null || true
    done
}

kill_tree() {
    local child children
    children=$(pgrep -P "$1") || true
    kill -KILL "$1" 2>/dev/null || true
    for child in $children; do
        kill_tree "$child"
    done
}

# start_target COMMAND...: runs it in the background as $TARGET, on pipes for `tell` and `await`.
start_target() {
    local pipes=target${#STARTED[@]}
    mkfifo "$pipes.in" "$pipes.out"
    "$@" <"$pipes.in" >"$pipes.out" 3>&- &
    TARGET=$!
    STARTED+=("$TARGET")
    exec {TARGET_IN}>"$pipes.in" {TARGET_OUT}<"$pipes.out"
}

# tell [WORD]: lets the target go on.
tell() {
    echo "${1:-go}" >&"$TARGET_IN"
}

# await WORD: waits until the target says WORD. The rest of that line goes to $SAID.
await() {
    local word
    while read -r -t "$PATIENCE" -u "$TARGET_OUT" word SAID; do
        [[ $word != "$1" ]] || return 0
    done
    echo "the target never said '$1'" >&2
    return 1
}

# ask [WORD]: lets the target take a step, and waits until it says "done".
ask() {
    tell "$@" && await "done"
}

# start_tracer ARGUMENT...: runs evalsnoop in the background as $TRACER, and waits until it traces.
start_tracer() {
    local line pipe=tracer${#STARTED[@]}.err
    mkfifo "$pipe"
    "$EVALSNOOP" "$@" 2>"$pipe" 3>&- &
    TRACER=$!
    STARTED+=("$TRACER")
    exec {TRACER_ERR}<"$pipe"
    while read -r -t "$PATIENCE" -u "$TRACER_ERR" line; do
        [[ $line != "evalsnoop: tracing"* ]] || return 0
        echo "$line" >&2
    done
    return 1
}

# finish PID: waits for a background process to end, and returns its status.
finish() {
    timeout "$PATIENCE" tail -s 0.02 --pid "$1" -f /dev/null || { echo "PID $1 never ended" >&2 && return 124; }
    wait "$1"
}

# stop_tracer [PID]: as Ctrl-C does.
stop_tracer() {
    kill -INT "${1:-$TRACER}"
    finish "${1:-$TRACER}"
}

# eventually COMMAND...: waits until it succeeds. For a state that no process announces.
eventually() {
    local deadline=$((SECONDS + PATIENCE))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never held: $*" >&2 && return 1; }
        sleep 0.1
    done
}

# call_number NAME: of a system call on this processor.
call_number() {
    local -A x86_64=([read]=0 [futex]=202 [epoll_wait]=232) aarch64=([read]=63 [futex]=98 [epoll_wait]=22)
    local -n numbers=$HOSTTYPE
    echo "${numbers[$1]:-$1}"
}

# is_in 'CALL [ARGUMENT]' PID: waits until its main thread is blocked in that system call.
is_in() {
    local deadline=$((SECONDS + PATIENCE)) name=${1%% *} call
    call=$(call_number "$name")${1#"$name"}
    until [[ $(<"/proc/$2/syscall") == "$call "* ]]; do
        ((SECONDS < deadline)) || return
        sleep 0.01
    done
}

# For tests whose figures depend on elapsed time: the scheduler prefers the test, and all that it
# starts from here on, to other work on the machine.
take_priority() {
    renice --priority -10 --pid "$BASHPID" >/dev/null
}

# line_of FILE TEXT: the number of the first line that has the text, in a file of targets/.
line_of() {
    grep -n -m 1 -F "$2" "$TARGETS/$1" | cut -d : -f 1
}

# holds FILE FILTER: the jq filter must give true, once. See strict.jq for comparisons with null.
holds() {
    [[ $(jq "$(<"$ROOT/tests/support/strict.jq")"$'\n'"$2" "$1") == true ]] && return
    echo "does not hold in $1: $2" >&2
    jq -c 'map_values(if type == "array" then .[:12] else . end)' "$1" | cut -c 1-3000 >&2
    return 1
}

# same ACTUAL EXPECTED: "null" does not count, since jq prints it for any two figures that are missing.
same() {
    [[ $1 == "$2" && $1 != null ]] && return
    echo "expected '$2', got '$1'" >&2
    return 1
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] && return
    echo "expected '$2' in: $1" >&2
    return 1
}

# runtime_of INTERPRETER: its name and version, as it gives them itself.
runtime_of() {
    "$1" -c 'from sys import implementation as it
print({"cpython": "CPython", "micropython": "MicroPython"}[it.name], "%d.%d.%d" % it.version[:3])'
}

# make_venv: makes venv/bin/python. For MicroPython, that is just a link.
make_venv() {
    if [[ $INTERPRETER == micropython ]]; then
        mkdir -p venv/bin
        ln -s "$PYTHON" venv/bin/python
    else
        "$PYTHON" -m venv --without-pip venv
    fi
}

# requires PROGRAM|FILE...: skips the test if one is missing. `make check` installs nothing.
requires() {
    local name
    for name; do
        command -v "$name" >/dev/null || [[ -f $name ]] || skip "needs $name; \`make setup\` installs it"
    done
}

# use_conda PACKAGE...: sets $CONDA to an environment that has them, or skips the test.
use_conda() {
    command -v micromamba >/dev/null || skip "needs micromamba, for $*"
    CONDA=$("$ROOT/scripts/conda-env.sh" "$@")
}

# use_package NAME: as use_conda, for that package and the version under test.
use_package() {
    if has_gil; then
        use_conda "python=$VERSION" "$1"
    else
        use_conda "python-freethreading=${VERSION%t}" "$1"
    fi
}

# use_gunicorn: lets any CPython import Debian's gunicorn, and the targets.
use_gunicorn() {
    mkdir packages
    ln -s /usr/lib/python3/dist-packages/{gunicorn,pkg_resources} packages
    export PYTHONPATH=$PWD/packages:$TARGETS
}

# terminal ARGUMENT...: runs tmux, with a server of the test's own.
terminal() {
    SHELL=$BASH LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}
