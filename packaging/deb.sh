#!/usr/bin/env bash
# Builds BUILD/evalsnoop_VERSION_ARCHITECTURE.deb. `make deb` runs it; it needs no privileges.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/tree
architecture=$(dpkg --print-architecture)

packaging/install.sh install /usr "$tree"
strip "$tree/usr/bin/evalsnoop"
strip --strip-debug "$tree/usr/lib/libevalsnoop.a"
gzip -9n "$tree/usr/share/man/man1/evalsnoop.1"
size=$(du -sk "$tree" | cut -f 1)

# dpkg-shlibdeps insists on a source package's folder, though it reads nothing from it.
mkdir "$work/debian" "$tree/DEBIAN"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O tree/usr/bin/evalsnoop)

cat >"$tree/DEBIAN/control" <<END
Package: evalsnoop
Version: $VERSION
Architecture: $architecture
Maintainer: ${MAINTAINER:-The evalsnoop maintainers}
Installed-Size: $size
Depends: ${depends#shlibs:Depends=}
Suggests: ca-certificates, curl, gcc, libbz2-dev, libc6-dev, libexpat1-dev, libffi-dev,
 liblzma-dev, libreadline-dev, libsqlite3-dev, libssl-dev, make, patch, pkg-config, python3,
 systemtap-sdt-dev, uuid-dev, xz-utils, zlib1g-dev
Section: devel
Priority: optional
Description: eBPF tracing and profiling of running Python interpreters
 Counts bytecodes, allocations and calls, and samples stacks, in a live process
 on a stock CPython. The suggested packages are for evalsnoop-build, which
 compiles an interpreter with probes of its own.
END
install -m 755 packaging/prerm.sh "$tree/DEBIAN/prerm"
install -m 755 packaging/postinst.sh "$tree/DEBIAN/postinst"
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

package=$BUILD/evalsnoop_${VERSION}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "$package"
