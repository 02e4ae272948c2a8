# make install, uninstall and deb. All goes into temporary folders, never into this system.

# bats file_tags=needs:installable
load ../../support/probes

setup_file() {
    export STAGE=$BATS_FILE_TMPDIR/stage
    export USR=$STAGE/opt/tools
    build install "DESTDIR=$STAGE" PREFIX=/opt/tools
}

build() {
    make -s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")" "$@"
}

# counts_alone BINARY PYTHON: it counts exactly, with no program at all on its PATH.
counts_alone() {
    echo 1234 | env PATH=/nonexistent "$1" calls -o out.json -- "$2" "$TARGETS/work.py"
    same "$(calls_of unit)" 1234
}

# bats test_tags=check
@test "uninstall removes all that install made, and nothing else" {
    mkdir -p "my stage/usr/local/bin"
    touch "my stage/usr/local/bin/other"
    build install "DESTDIR=$PWD/my stage"
    [[ $("my stage/usr/local/bin/evalsnoop" --version) =~ ^evalsnoop\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    build uninstall "DESTDIR=$PWD/my stage"
    same "$(find "my stage" -type f -o -name '*evalsnoop*')" "my stage/usr/local/bin/other"

    run -2 build install "DESTDIR=$PWD/stage" PREFIX=relative
    contains "$output" "give an absolute path"
}

@test "the installed preload.so prepares a stock interpreter" {
    start_target env LD_PRELOAD="$USR/lib/evalsnoop/preload.so" "$STOCK" "$TARGETS/work.py"
    await ready
    start_tracer calls -o out.json -p "$TARGET"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234
}

# bats test_tags=check
@test "the manual page renders cleanly, with every option of every verb" {
    requires man
    MANWIDTH=200 LC_ALL=C man --warnings -l "$USR/share/man/man1/evalsnoop.1" >page 2>warnings
    same "$(cat warnings)" ""
    for verb in $("$EVALSNOOP" --help | awk '/^  [a-z]/ { print $1 }'); do
        section=$(awk -v verb="$verb" '/^   [a-z]+$/ { inside = $1 == verb } inside' page)
        contains "$section" "evalsnoop $verb"
        for option in $("$EVALSNOOP" "$verb" --help | sed -nE 's/^ +(-., )?(--[^ ]+).*/\2/p'); do
            [[ $option == --help ]] || contains "$section" "$option"
        done
    done
    [[ $verb && $option ]]
}

completions() {
    # shellcheck source=packaging/completion.bash
    source "$USR/share/bash-completion/completions/evalsnoop"
    COMP_WORDS=("$USR/bin/evalsnoop" "$@") COMP_CWORD=$#
    _evalsnoop "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# bats test_tags=check
@test "bash completes verbs, options and their choices" {
    same "$(completions opc)" opcodes
    same "$(completions calls --fun)" --function
    same "$(completions calls --sort sel)" self
    same "$(completions calls --format spe)" speedscope
    same "$(completions trace --format '')" "text jsonl chrome pfw json html csv"
    same "$(completions diff --format s)" svg
    same "$(completions calls -- python3 --fun)" ""
}

# tests/e2e/interpreters/vm.bats builds an interpreter against it.
# bats test_tags=check
@test "pkg-config gives the library's version" {
    same "evalsnoop $(PKG_CONFIG_PATH=$USR/lib/pkgconfig pkg-config --modversion evalsnoop)" \
        "$("$EVALSNOOP" --version)"
}

@test "the package builds a probed interpreter and traces it, outside the checkout" {
    package=$(cd "$ROOT" && realpath "$(build deb | tail -n 1)")
    contains "$(dpkg-deb --field "$package" Depends)" libbpf1
    run -1 grep -E 'gcc|clang|llvm' <(dpkg-deb --field "$package" Depends)
    same "$(dpkg-deb --contents "$package" | awk '{ print $2 }' | sort -u)" root/root
    dpkg-deb --raw-extract "$package" unpacked
    (cd unpacked && md5sum --quiet --check DEBIAN/md5sums)

    unpacked/usr/bin/evalsnoop-build cpython-3.13 python
    counts_alone unpacked/usr/bin/evalsnoop python/bin/python3

    run -2 unpacked/usr/bin/evalsnoop-build cpython-2.7 python
    contains "$output" "choose one of:"
}

@test "a clone by git URL installs, and works once the clone is gone" {
    git init -q origin
    (cd "$ROOT" && git -c safe.directory="$ROOT" ls-files -coz --exclude-standard |
        tar -c --null --ignore-failed-read -T -) | tar -x -C origin --no-same-owner
    git -C origin add -A
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
    git clone -q "file://$PWD/origin" clone
    env -u BUILD make -s -C clone -j "$(nproc)" install "PREFIX=$PWD/prefix" CFLAGS=-O0 >/dev/null
    rm -rf clone origin
    counts_alone prefix/bin/evalsnoop "$PYTHON"
}
