# `make wheel`, and the way from a virtual environment to sudo. install.bats has pip with a git URL.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

# bats file_tags=unprobed,needs:static
load ../../support/probes

# The environment is seen as /mnt/my env, where an ordinary user can reach it.
setup_file() {
    export PLACE=$BATS_FILE_TMPDIR/place
    local wheel
    wheel=$(make -s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")" wheel | tail -n 1)
    "$STOCK" -m venv --without-pip "$PLACE/my env"
    (cd "$ROOT" && "$STOCK" -m pip --isolated -q --python "$PLACE/my env/bin/python3" install --no-index "$wheel")
    cp "$TARGETS"/{work,steps}.py "$PLACE"
    printf '%s\n' 'Defaults !fqdn, env_reset, secure_path="/usr/bin:/bin"' \
        'nobody ALL=(ALL) NOPASSWD: ALL' >"$PLACE/sudoers"
    chmod 440 "$PLACE/sudoers"
    chmod 777 "$PLACE"
}

# as_user SCRIPT: runs it with the environment active. Only in there may that user run sudo.
as_user() {
    unshare --mount --net sh -ec 'mount --bind "$0" /mnt; mount --bind /mnt/sudoers /etc/sudoers; cd /mnt
        exec setpriv --reuid nobody --regid nogroup --clear-groups \
            env -i "PATH=/mnt/my env/bin:/usr/bin:/bin" bash -c "$1"' "$PLACE" "$1"
}

# follow_hint SCRIPT: it is refused, and then the command that it prints is run.
follow_hint() {
    run -1 as_user "$1"
    [[ ${lines[-1]} == "  sudo "* ]]
    HINT=${lines[-1]}
    run -0 as_user "$HINT"
}

@test "the wheel installs the static file and its notices, which prepares and counts" {
    EVALSNOOP="$PLACE/my env/bin/evalsnoop"
    cmp "$EVALSNOOP" "$BUILD/static/evalsnoop"
    "$EVALSNOOP" --licenses | cmp - "$PLACE/my env"/lib/*/site-packages/evalsnoop-*.dist-info/NOTICES
    "$STOCK" -m venv --without-pip venv
    "$EVALSNOOP" prepare venv/bin/python3
    start_target venv/bin/python3 "$TARGETS/work.py"
    await ready
    start_tracer calls -o out.json -p "$TARGET"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234
}

@test "the command that is printed for sudo runs the same Python with the same arguments" {
    words=("it's" 'a "b" $c *' '' $'two\nlines\e[1m\\ \xff' größe "$(printf 'x%.0s' {1..5000})")
    program='import os, sys, work; work.rounds(77)
open("seen", "wb").write(b"\0".join(map(os.fsencode, [sys.prefix, *sys.argv[1:], ""])))'
    follow_hint "evalsnoop calls -f 'u*t' -o out.json -- python3 -c ${program@Q} ${words[*]@Q}"
    [[ $HINT == "  sudo '/mnt/my env/bin/evalsnoop' calls "* && $HINT != *$'\e'* ]]
    printf '%s\0' "/mnt/my env" "${words[@]}" | cmp - "$PLACE/seen"
    same "$(calls_of unit "$PLACE/out.json")" 77
}

@test "the command for sudo keeps PATH for a script, and PYTHONPATH" {
    printf '%s\n' '#!/usr/bin/env python3' 'import sys, work; print(sys.prefix)' >"$PLACE/my env/bin/tool"
    chmod 755 "$PLACE/my env/bin/tool"
    follow_hint "PYTHONPATH=/mnt evalsnoop calls -o tool.json -- tool"
    same "${lines[-1]}" "/mnt/my env"
}

@test "dump and doctor print the command for sudo too" {
    start_target "$STOCK" "$TARGETS/work.py"
    await ready
    follow_hint "evalsnoop dump -p $TARGET"
    contains "$output" "work.py"
    run -1 as_user "evalsnoop doctor"
    contains "$output" " sudo '/mnt/my env/bin/evalsnoop' doctor"
}

@test "a build by pip names the tools that are missing, and their packages" {
    mkdir bin
    ln -s "$(command -v make)" "$(command -v cc)" "$(command -v pkg-config)" bin
    run -1 env -u CC -u CLANG "PATH=$PWD/bin" "$STOCK" -B -m pip --isolated wheel --no-index "$ROOT"
    contains "$output" "building from source needs clang, protoc-c"
    contains "$output" "sudo apt-get install bpftool clang"
}
