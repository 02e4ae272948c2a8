#!/usr/bin/env bash
# Installs or removes evalsnoop. `make install` and `make uninstall` run it, with BUILD and VERSION.
#   packaging/install.sh install|uninstall PREFIX [DESTDIR]
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."
action=$1 prefix=${2%/} top=${3:-}${2%/}

die() {
    printf 'evalsnoop: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# These folders hold nothing but ours, so all of an older release goes with them.
OURS=(include/evalsnoop lib/evalsnoop share/evalsnoop share/doc/evalsnoop)

# each_file ACTION: runs ACTION MODE SOURCE PLACE for all that is installed.
each_file() {
    local file
    $1 755 "$BUILD/evalsnoop" bin/evalsnoop
    $1 755 packaging/evalsnoop-build.sh bin/evalsnoop-build
    $1 644 "$BUILD/libevalsnoop.a" lib/libevalsnoop.a
    for file in preload.so agent.so agent-musl.so; do
        $1 644 "$BUILD/agent/$file" "lib/evalsnoop/$file"
    done
    $1 644 packaging/evalsnoop.pc.in lib/pkgconfig/evalsnoop.pc
    $1 644 packaging/evalsnoop.service.in lib/systemd/system/evalsnoop.service
    $1 644 "$BUILD/evalsnoop.1" share/man/man1/evalsnoop.1
    $1 644 packaging/evalsnoop-build.1 share/man/man1/evalsnoop-build.1
    $1 644 packaging/completion.bash share/bash-completion/completions/evalsnoop
    $1 644 packaging/completion.zsh share/zsh/site-functions/_evalsnoop
    $1 644 packaging/completion.fish share/fish/vendor_completions.d/evalsnoop.fish
    $1 644 LICENSE share/doc/evalsnoop/copyright
    $1 644 CHANGELOG.md share/doc/evalsnoop/CHANGELOG.md
    for file in docs/*.{md,png} docs/dev/*.md; do
        $1 644 "$file" "share/doc/evalsnoop/${file#docs/}"
    done
    for file in packaging/monitoring/*; do
        $1 644 "$file" "share/doc/evalsnoop/${file#packaging/}"
    done
    $1 644 examples/parcels.py share/doc/evalsnoop/parcels.py
    $1 644 examples/orders.py share/doc/evalsnoop/orders.py
    for file in include/evalsnoop/*.h; do
        $1 644 "$file" "$file"
    done
    # What evalsnoop-build needs, laid out as in a checkout.
    for file in scripts/{build-*,add-probes,cache-dir,debian-source,fetch-source}.sh; do
        $1 755 "$file" "share/evalsnoop/$file"
    done
    while read -r file; do
        $1 644 "$file" "share/evalsnoop/$file"
    done < <(find include probes scripts/*.{txt,mk} scripts/packages/build.txt -type f -not -name '*.pyc')
}

put() {
    install -D -m "$1" "$2" "$top/$3"
    [[ $2 != *.in ]] || sed -i "s|@PREFIX@|$prefix|g; s|@VERSION@|$VERSION|g" "$top/$3"
}

take_away() {
    rm -f "$top/$3"
}

[[ $2 =~ ^/[[:alnum:]/._+-]*$ ]] ||
    die "'$2' cannot be a PREFIX" "give an absolute path without spaces or punctuation"
[[ $action == install || -d $top ]] || exit 0
if ! mkdir -p "$top/" 2>/dev/null || [[ ! -w $top/ ]]; then
    die "cannot write to $top" "use sudo, or choose another PREFIX"
fi
[[ ! $top/include/evalsnoop -ef include/evalsnoop ]] ||
    die "$top is the source tree" "choose another PREFIX"

rm -rf "${OURS[@]/#/"$top"/}"
if [[ $action == install ]]; then
    each_file put
else
    each_file take_away
fi
