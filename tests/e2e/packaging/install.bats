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

# bats test_tags=check
@test "each shell's completion is installed" {
    cmp "$ROOT/packaging/completion.bash" "$USR/share/bash-completion/completions/evalsnoop"
    cmp "$ROOT/packaging/completion.zsh" "$USR/share/zsh/site-functions/_evalsnoop"
    cmp "$ROOT/packaging/completion.fish" "$USR/share/fish/vendor_completions.d/evalsnoop.fish"
}

# bats test_tags=check
@test "nothing that is installed sends its user to a make target" {
    # "make all" is plain English too.
    names=$(make -C "$ROOT" -np help | sed -n 's/^.PHONY: //p' | xargs -n 1 | grep -vx all | paste -sd '|')
    contains "|$names|" "|cpython-3.13|"
    strings "$USR/bin/evalsnoop" >said
    sed 's/\\-/-/g' "$USR/share/man/man1/evalsnoop.1" >>said
    grep -hv '^ *#' "$USR/bin/evalsnoop-build" "$USR"/share/evalsnoop/scripts/*.sh >>said
    contains "$(<said)" "builds one"
    run -1 grep -E "\\bmake ($names)\\b|to make\"|build the target" said
}

@test "the loader and the agent are hardened" {
    for file in bin/evalsnoop lib/evalsnoop/{preload,agent,agent-musl}.so; do
        readelf -Wdl "$USR/$file" >headers
        grep -E 'FLAGS.*BIND_NOW' headers
        grep GNU_RELRO headers
        grep -E 'GNU_STACK.* RW ' headers
        grep -E 'file type is DYN' headers
    done
    for file in bin/evalsnoop lib/evalsnoop/agent.so; do
        contains "$(nm "$USR/$file")" __stack_chk_fail
        objdump -d -j .text "$USR/$file" | grep -c 'call.*<__snprintf_chk'
    done
}

# A fortified call that probes/agent/fortify.c lacks would keep the agent out of every musl process.
@test "the agent asks the C library for nothing that musl lacks" {
    nm -D --defined-only /lib/ld-musl-*.so.1 | awk '{ print $3 }' | sort -u >offered
    nm -Du "$USR"/lib/evalsnoop/{preload,agent-musl}.so | awk '$1 == "U" { print $2 }' | sort -u >asked
    contains "$(<asked)" malloc
    same "$(comm -13 offered asked)" ""
}

# tests/systemd/ runs it.
@test "systemd finds no fault in the unit, and rates its exposure at 2.6 or less" {
    sed "s|/opt/tools|$USR|" "$USR/lib/systemd/system/evalsnoop.service" >evalsnoop.service
    run -0 systemd-analyze verify --man=no ./evalsnoop.service
    same "$output" ""
    systemd-analyze security --offline=true --threshold=26 ./evalsnoop.service
}

# tests/e2e/interpreters/vm.bats builds an interpreter against it.
# bats test_tags=check
@test "pkg-config gives the library's version" {
    same "evalsnoop $(PKG_CONFIG_PATH=$USR/lib/pkgconfig pkg-config --modversion evalsnoop)" \
        "$("$EVALSNOOP" --version)"
}

# Sets $package, which is built once.
build_package() {
    package=$BATS_FILE_TMPDIR/evalsnoop.deb
    [[ -e $package ]] || (cd "$ROOT" && cp "$(build deb | tail -n 1)" "$package")
}

@test "lintian has no error or warning for the package" {
    build_package
    lintian --allow-root --fail-on error,warning "$package"
    run -2 build deb MAINTAINER=nobody
    contains "$output" "NAME <USER@HOST>"
}

@test "the package's stripped agent counts exactly, and zsh and pkg-config look where its files are" {
    build_package
    dpkg-deb --extract "$package" unpacked
    start_target env LD_PRELOAD="$PWD/unpacked/usr/lib/evalsnoop/preload.so" "$STOCK" "$TARGETS/work.py"
    await ready
    EVALSNOOP=unpacked/usr/bin/evalsnoop start_tracer calls -o out.json -p "$TARGET"
    ask 1234
    stop_tracer
    same "$(calls_of unit)" 1234

    # shellcheck disable=SC2016  # for zsh
    contains "$(zsh -fc 'echo $fpath')" "$(find unpacked -name _evalsnoop -printf '%h' | cut -c 9-)"
    contains "$(pkg-config --variable pc_path pkg-config)" "$(find unpacked -name evalsnoop.pc -printf '%h' | cut -c 9-)"
}

@test "the package builds a probed interpreter and traces it, outside the checkout" {
    build_package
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

@test "a git URL installs by pip and by make, and each works once the source is gone" {
    git init -q origin
    (cd "$ROOT" && git -c safe.directory="$ROOT" ls-files -coz --exclude-standard |
        tar -c --null --ignore-failed-read -T -) | tar -x -C origin --no-same-owner
    git -C origin add -A
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
    git clone -q "file://$PWD/origin" clone
    # The clone is the older, so make reuses the objects that pip has had compiled.
    export BUILD=$PWD/built CFLAGS=-O0
    "$STOCK" -m venv --without-pip venv
    "$STOCK" -m pip --isolated -q --python venv/bin/python3 install --no-index --no-cache-dir "git+file://$PWD/origin"
    make -s -C clone -j "$(nproc)" install "PREFIX=$PWD/prefix" >/dev/null
    rm -rf built clone origin
    counts_alone venv/bin/evalsnoop "$STOCK"
    counts_alone prefix/bin/evalsnoop "$PYTHON"
}
