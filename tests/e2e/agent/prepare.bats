# `prepare`. Each test makes a virtual environment of its own, and changes no other interpreter.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

load ../../support/probes

# new_venv [FOLDER [PYTHON]]: sets $VENV to its interpreter, and $SITE to its site folder.
new_venv() {
    "${2:-$PLAIN_PYTHON}" -m venv --without-pip "${1:-venv}"
    VENV=$PWD/${1:-venv}/bin/python
    SITE=$(echo "$PWD/${1:-venv}"/lib/python*/site-packages)
}

# loads_agent PYTHON
loads_agent() {
    "$1" -c 'import sys; sys.exit(b"evalsnoop.agent.so" not in open("/proc/self/maps", "rb").read())'
}

# In order to read any such file, `site` itself imports a codec or the locale's modules.
add_other_pth() {
    echo "# nothing" >"$SITE/other.pth"
}

# What a program can see of its start.
describe_start() {
    "$VENV" -c 'import sys; print(sorted(sys.modules), sys.path, sys.exc_info(), dir(), dir(sys))
import site; print(dir(site))' 2>&1
}

# bats test_tags=stock,needs:plain,core
@test "prepare: then -p counts exactly, programs see no change, and --undo leaves nothing" {
    new_venv
    add_other_pth
    files=$(find venv | sort)
    start=$(describe_start)
    "$EVALSNOOP" prepare venv/bin/python
    same "$(describe_start)" "$start"

    start_target "$VENV" "$TARGETS/work.py"
    await ready
    start_tracer calls -o out.json -p "$TARGET"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234
    nothing_lost

    "$EVALSNOOP" prepare --undo venv/bin/python
    same "$(find venv | sort)" "$files"
    ask 1
    run -0 "$EVALSNOOP" prepare --undo venv/bin/python
    contains "$output" "was not prepared"
}

# bats test_tags=agent,needs:plain
@test "prepare: a program starts in silence if the agent is gone or damaged, and it can be mended" {
    new_venv
    add_other_pth
    start=$(describe_start)
    "$EVALSNOOP" prepare "$VENV"
    rm "$SITE/evalsnoop.agent.so"
    same "$(describe_start)" "$start"
    echo nonsense >"$SITE/evalsnoop.agent.so"
    same "$(describe_start)" "$start"
    "$EVALSNOOP" prepare "$VENV"
    loads_agent "$VENV"
}

# bats test_tags=agent,needs:plain
@test "prepare: a path may hold spaces, quotes and any letters" {
    new_venv "it's a \"né\\w\" 環境 %41"
    "$EVALSNOOP" prepare "$VENV"
    loads_agent "$VENV"
    LC_ALL=C loads_agent "$VENV"
}

# bats test_tags=stock,needs:plain
@test "prepare: the environment may be moved" {
    new_venv
    "$EVALSNOOP" prepare "$VENV"
    mv venv moved
    loads_agent moved/bin/python
}

# remedy_for COMMAND...: what a refusal says about restarting the process that this starts.
remedy_for() {
    start_target "$@"
    await ready
    run -1 "$EVALSNOOP" calls -p "$TARGET"
    kill "$TARGET"
    finish "$TARGET" || true
}

# bats test_tags=once,unprobed
@test "prepare: a refusal names the Python of the process's own environment, or else LD_PRELOAD" {
    new_venv venv "$STOCK"
    program='import os, sys; os.chdir(sys.argv[1]); print("ready", flush=True); input()'
    remedy_for env PATH="$PWD/venv/bin:$PATH" python -c "$program" /
    contains "$output" "evalsnoop prepare $VENV\`"
    printf '#!%s\n%s\n' "$VENV" "$program" >script
    chmod +x script
    remedy_for ./script /
    contains "$output" "evalsnoop prepare $VENV\`"
    remedy_for venv/bin/python -c "$program" /
    contains "$output" LD_PRELOAD
    remedy_for "$VENV" -BS -c "$program" .
    contains "$output" LD_PRELOAD
    mkdir inside
    remedy_for unshare --mount sh -c 'mount --bind venv inside && exec "$@"' - "$PWD/inside/bin/python" -c "$program" .
    contains "$output" LD_PRELOAD
}

# bats test_tags=once,unprobed,check
@test "prepare: takes a name on PATH, makes files that all can read, and changes nothing twice" {
    new_venv venv "$STOCK"
    rmdir "$SITE"
    echo 'raise SystemExit("imported from the current folder")' >sysconfig.py
    (umask 077 && PATH=$PWD/venv/bin:$PATH "$EVALSNOOP" prepare python)
    same "$(stat -c %a "$SITE" "$SITE"/* | xargs)" "755 644 644"
    before=$(stat -c '%i %y' "$SITE"/*)
    "$EVALSNOOP" prepare "$VENV"
    same "$(stat -c '%i %y' "$SITE"/*)" "$before"
    "$EVALSNOOP" prepare --undo "$VENV"
    [[ ! -e $SITE ]]
}

# bats test_tags=once,unprobed
@test "prepare: --all counts processes that run already and that start later" {
    new_venv venv "$STOCK"
    "$EVALSNOOP" prepare "$VENV"
    start_target unshare --pid --fork --mount-proc --kill-child "$VENV" "$TARGETS/work.py"
    await ready
    inside=(--target "$(pgrep -P "$TARGET")" --pid --mount --wd="$PWD")
    program=$EVALSNOOP
    EVALSNOOP=nsenter start_tracer "${inside[@]}" "$program" calls -f unit --all -o out.json
    ask 1000
    echo 234 | nsenter "${inside[@]}" "$VENV" "$TARGETS/work.py"
    kill -INT "$(pgrep -P "$TRACER")"
    finish "$TRACER"
    same "$(calls_of unit)" 1234
}

# bats test_tags=once,unprobed,check
@test "prepare: refuses what is no Python, and one that reads no .pth file" {
    run -2 "$EVALSNOOP" prepare
    run -1 "$EVALSNOOP" prepare ./missing
    contains "$output" "cannot run ./missing"
    run -1 "$EVALSNOOP" prepare /usr
    contains "$output" "it is not a program"
    run -1 "$EVALSNOOP" prepare true
    contains "$output" "does not answer as CPython does"

    new_venv venv "$STOCK"
    printf '#!/bin/sh\nexec venv/bin/python -S "$@"\n' >wrapper
    chmod +x wrapper
    run -1 "$EVALSNOOP" prepare ./wrapper
    contains "$output" "reads no site folder"
}

# bats test_tags=once,unprobed
@test "prepare: refuses a folder that is read-only or noexec, and leaves nothing there" {
    new_venv venv "$STOCK"
    mounted=(unshare --mount sh -c 'mount --bind -o "$0" venv/lib venv/lib && exec "$@"')
    run -1 "${mounted[@]}" ro "$EVALSNOOP" prepare "$VENV"
    contains "$output" "cannot write to $SITE"
    run -1 "${mounted[@]}" noexec "$EVALSNOOP" prepare "$VENV"
    contains "$output" "noexec"
    same "$(ls -A "$SITE")" ""
}

# bats test_tags=once
@test "prepare: a probed build needs nothing" {
    new_venv venv "$PYTHON"
    run -1 "$EVALSNOOP" prepare "$VENV"
    contains "$output" "nothing is needed"
    same "$(ls -A "$SITE")" ""
}

# bats test_tags=once,unprobed,needs:download
@test "prepare: refuses a version that is too old" {
    use_conda python=3.8
    new_venv old "$CONDA/bin/python3"
    run -1 "$EVALSNOOP" prepare "$VENV"
    contains "$output" "3.9 to 3.15"
}

# bats test_tags=once,unprobed
@test "the agent is unpacked only where no other user can change it" {
    mkdir -m 777 open
    mkdir closed "a space"
    launched=(unshare --mount sh -c 'mount -t tmpfs -o ro none /var/cache && umask 077 && exec "$@"' -
        env -u SUDO_UID "$EVALSNOOP" calls -o out.json -- "$STOCK" -c 'import os; print(os.environ["LD_PRELOAD"])')
    XDG_CACHE_HOME=$PWD/open run -1 "${launched[@]}"
    contains "$output" "another user can change it"
    XDG_CACHE_HOME="$PWD/a space" run -1 "${launched[@]}"
    contains "$output" "a space"
    XDG_CACHE_HOME=$PWD/closed run -0 "${launched[@]}"
    contains "$output" "$PWD/closed/evalsnoop/"
    same "$(stat -c %a closed/evalsnoop closed/evalsnoop/* closed/evalsnoop/*/* | xargs)" "755 755 644 644 644"
}

# bats test_tags=stock,since:313
@test "a subinterpreter of a prepared environment starts in silence" {
    run -0 "$PYTHON" -c 'import _interpreters as sub
one = sub.create()
sub.run_string(one, "print(6 * 7, flush=True)")
sub.destroy(one)'
    same "$output" 42
}
