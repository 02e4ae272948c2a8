#!/usr/bin/env bash
# Builds BUILD/evalsnoop_VERSION_ARCHITECTURE.deb. `make deb` runs it; it needs no privileges.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/tree
architecture=$(dpkg --print-architecture)

# A package must name an address. The project has none, and mail to .invalid goes to nobody.
maintainer=${MAINTAINER:-The evalsnoop authors <nobody@evalsnoop.invalid>}
[[ $maintainer =~ ^[^\<\>[:cntrl:]]+\ \<[^\<\>@[:space:]]+@[^\<\>@[:space:]]+\>$ ]] || {
    printf 'evalsnoop: %s\nhint: %s\n' "MAINTAINER is not a name with an address" \
        "write MAINTAINER='NAME <USER@HOST>'" >&2
    exit 1
}

# move FILE FOLDER: both are under /usr.
move() {
    mkdir -p "$tree/usr/$2"
    mv "$tree/usr/$1" "$tree/usr/$2"
    rmdir "$tree/usr/${1%/*}"
}

changelog() {
    cat <<END
evalsnoop ($VERSION) unstable; urgency=medium

  * CHANGELOG.md, in this folder, has the changes and the steps to upgrade.

 -- $maintainer  $(date -Ru -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y CHANGELOG.md)}")
END
}

packaging/install.sh install /usr "$tree"
move lib/pkgconfig/evalsnoop.pc "lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)/pkgconfig"
move share/zsh/site-functions/_evalsnoop share/zsh/vendor-completions
strip --remove-section .comment "$tree/usr/bin/evalsnoop" "$tree"/usr/lib/evalsnoop/*.so
strip --remove-section .comment --strip-debug "$tree/usr/lib/libevalsnoop.a"
gzip -9n "$tree"/usr/share/man/man1/*
changelog | gzip -9n >"$tree/usr/share/doc/evalsnoop/changelog.gz"
install -D -m 644 packaging/lintian-overrides "$tree/usr/share/lintian/overrides/evalsnoop"
size=$(du -sk "$tree" | cut -f 1)

# dpkg-shlibdeps insists on a source package's folder, though it reads nothing from it.
mkdir "$work/debian" "$tree/DEBIAN"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O tree/usr/bin/evalsnoop)
suggests=$(xargs <<<"ca-certificates curl gcc libbz2-dev libc6-dev libexpat1-dev libffi-dev liblzma-dev
    libreadline-dev libsqlite3-dev libssl-dev make patch pkg-config python3 systemtap-sdt-dev uuid-dev
    xz-utils zlib1g-dev")

cat >"$tree/DEBIAN/control" <<END
Package: evalsnoop
Version: $VERSION
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $size
Depends: ${depends#shlibs:Depends=}
Suggests: ${suggests// /, }
Section: devel
Priority: optional
Description: eBPF tracing and profiling of running Python interpreters
 Counts bytecodes, allocations and calls, and samples stacks, in a live process
 on a stock CPython. The suggested packages are for evalsnoop-build, which
 compiles an interpreter with probes of its own.
END
for script in postinst prerm postrm; do
    install -m 755 "packaging/$script.sh" "$tree/DEBIAN/$script"
done
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

package=$BUILD/evalsnoop_${VERSION}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "$package"
