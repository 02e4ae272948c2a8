# Where an interpreter's source comes from. The scripts run on a mirror of the test's own, in a
# folder, with a CPython of three files.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

# bats file_tags=unprobed
load ../../support/helpers

setup_file() {
    export GNUPGHOME=$BATS_FILE_TMPDIR/keys
    mkdir -m 700 "$GNUPGHOME"
    for name in archive stranger; do
        gpg -q --batch --passphrase '' --quick-generate-key "$name@localhost" ed25519 sign 3>&-
    done
    gpg --export archive@localhost >"$GNUPGHOME/keyring.gpg"
}

teardown_file() {
    gpgconf --kill all
}

# change FILE OLD NEW: prints a patch for a file of one line.
change() {
    printf -- '--- a/%s\n+++ b/%s\n@@ -1 +1 @@\n-%s\n+%s\n' "$1" "$1" "$2" "$3"
}

# make_tarball RELEASE [HOOKED_LINE]: makes Python-RELEASE.tar.gz.
make_tarball() {
    mkdir -p "Python-$1/Include"
    echo "#define PY_VERSION \"$1\"" >"Python-$1/Include/patchlevel.h"
    echo "${2:-unhooked}" >"Python-$1/eval.c"
    for file in layout cve crash; do
        echo original >"Python-$1/$file"
    done
    tar -czf "Python-$1.tar.gz" "Python-$1"
}

# list_files FOLDER FILE...: as apt's indexes do.
list_files() {
    local file
    for file in "${@:2}"; do
        echo " $(sha256sum <"$1/$file" | cut -d ' ' -f 1) $(stat -c %s "$1/$file") $file"
    done
}

# publish SUITE VERSION [SIGNER [HOOKED_LINE]]: that becomes the suite's only package.
publish() {
    local files=("python3.13_${2%-*}.orig.tar.gz" "python3.13_$2.debian.tar.gz") suite=mirror/dists/$1
    mkdir -p debian/patches mirror/pool "$suite"/main/{source,binary-amd64}
    make_tarball "${2%-*}" "${4:-}"
    mv "Python-${2%-*}.tar.gz" "mirror/pool/${files[0]}"
    change layout original debian >debian/patches/layout.diff
    change cve original fixed >debian/patches/CVE-1.patch
    change crash original fixed >debian/patches/crash.patch
    printf '%s\n' layout.diff '#unused.diff' CVE-1.patch crash.patch >debian/patches/series
    tar -czf "mirror/pool/${files[1]}" debian
    printf 'Package: python3.13\nBinary: python3.13\nVersion: %s\nDirectory: pool\nChecksums-Sha256:\n%s\n' \
        "$2" "$(list_files mirror/pool "${files[@]}")" >"$suite/main/source/Sources"
    echo "Package: none" >"$suite/main/binary-amd64/Packages"
    printf 'Label: Debian\nSuite: %s\nDate: %s\nSHA256:\n%s\n' "$1" "$(date -Ru)" \
        "$(list_files "$suite" main/source/Sources main/binary-amd64/Packages)" |
        gpg --clearsign -u "${3:-archive}@localhost" >"$suite/InRelease"
}

# Makes a copy of the scripts that knows only this mirror, whose stable suite has 3.13.5.
use_mirror() {
    mkdir -p copy/probes/cpython/3.13 lists/partial
    cp -R "$ROOT/scripts" copy
    sed -i "s|^KEYRING=.*|KEYRING=$GNUPGHOME/keyring.gpg|" copy/scripts/fetch-source.sh
    echo "cpython-3.13 stable,testing/python3.13 3.13.5-2+deb13u2 layout.diff 0 -" >copy/scripts/sources.txt
    change eval.c unhooked hooked >copy/probes/cpython/3.13/hooks.patch
    publish stable 3.13.5-2+deb13u2
    echo "deb [trusted=yes arch=amd64] copy:$PWD/mirror stable main" >sources.list
    printf '%s "%s";\n' Dir::Etc::sourcelist "$PWD/sources.list" Dir::Etc::sourceparts - Dir::Etc::parts "$PWD/lists/partial" \
        Dir::State::lists "$PWD/lists" Dir::Cache "$PWD/lists" APT::Sandbox::User root >apt.conf
    export APT_CONFIG=$PWD/apt.conf EVALSNOOP_CACHE=$PWD/cache
    apt-get -qq update
}

# Prints the release that is fetched, and what its three other files say.
fetched() {
    rm -rf tree
    mkdir tree
    tar -xf "$(copy/scripts/fetch-source.sh cpython-3.13)" -C tree --strip-components 1
    { cut -d '"' -f 2 tree/Include/patchlevel.h; cat tree/{layout,cve,crash}; } | xargs
}

a_week_passes() {
    touch --no-dereference -d '8 days ago' cache/sources/cpython-3.13
}

@test "the source has Debian's fixes without its packaging, and follows the mirror" {
    use_mirror
    same "$(fetched)" "3.13.5 original fixed fixed"
    first=$(copy/scripts/fetch-source.sh cpython-3.13)
    echo damage >>"$first"
    same "$(copy/scripts/fetch-source.sh cpython-3.13)" "$first"
    contains "$first" "$(sha256sum <"$first" | cut -d ' ' -f 1)"

    publish testing 3.13.15-1
    same "$(fetched)" "3.13.5 original fixed fixed"
    a_week_passes
    same "$(fetched)" "3.13.15 original fixed original"
    rm -r mirror/dists/testing
    a_week_passes
    same "$(fetched)" "3.13.15 original fixed original"
}

@test "a newer package that is unsigned, altered, missing or unfit for the hooks is passed over" {
    use_mirror
    for fault in signer bytes missing hooks; do
        case $fault in
        signer) publish testing 3.13.15-1 stranger ;;
        bytes)
            publish testing 3.13.15-1
            make_tarball 3.13.16
            mv Python-3.13.16.tar.gz mirror/pool/python3.13_3.13.15.orig.tar.gz
            ;;
        missing)
            publish testing 3.13.15-1
            rm mirror/pool/*3.13.15*
            ;;
        hooks) publish testing 3.13.15-1 archive moved ;;
        esac
        rm -rf cache
        same "$fault $(fetched)" "$fault 3.13.5 original fixed fixed"
    done

    publish stable 3.13.5-2+deb13u1
    rm -r cache
    run -1 copy/scripts/fetch-source.sh cpython-3.13
    contains "$output" "cannot fetch the source"
}

# bats test_tags=needs:download
@test "a supplied tarball is really the one built, and a wrong one gets a clear error" {
    make_tarball 3.12.9
    run -2 make -C "$ROOT" cpython-3.13 "TARBALL=$PWD/Python-3.12.9.tar.gz" "PREFIX=$PWD/prefix"
    contains "$output" "is CPython 3.12.9, not 3.13"
    echo "not it" >rubbish.tar.xz
    run -1 "$ROOT/scripts/fetch-source.sh" cpython-3.13 rubbish.tar.xz
    contains "$output" "is not a tarball of CPython's source"
    run -1 "$ROOT/scripts/fetch-source.sh" micropython rubbish.tar.xz
    contains "$output" "its SHA-256 must be"

    # The default source has a build in the cache, which must not stand in for this one.
    mkdir changed
    tar -xf "$("$ROOT/scripts/fetch-source.sh" cpython-3.13)" -C changed --strip-components 1 \
        --wildcards '*/Include/patchlevel.h' '*/Python/opcode_targets.h' '*/Lib/*opcode*.py'
    tar -cf changed.tar changed
    run -2 make -C "$ROOT" cpython-3.13 "TARBALL=$PWD/changed.tar" "PREFIX=$PWD/prefix"
    contains "$output" "the probes do not fit the source in $PWD/changed.tar"
}
