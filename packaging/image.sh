#!/usr/bin/env bash
# Builds BUILD/evalsnoop-VERSION.oci.tar. `make image` runs it; it needs no daemon and no privileges.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

if ! command -v umoci >/dev/null; then
    printf 'evalsnoop: building an image needs umoci\nhint: %s\n' "run \`make setup\`" >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root image=$work/image:$VERSION

install -D "$BUILD/static/evalsnoop" "$root/usr/bin/evalsnoop"
install -D -m 644 "$BUILD/static-parts/notices.txt" "$root/usr/share/doc/evalsnoop/copyright"
# For other images to copy, so that their Pythons start with the agent.
install -D -m 644 -t "$root/usr/lib/evalsnoop" "$BUILD"/agent/{preload,agent,agent-musl}.so
install -d -m 1777 "$root/tmp"

case $(readelf --file-header "$root/usr/bin/evalsnoop") in
*AArch64*) architecture=arm64 ;;
*) architecture=amd64 ;;
esac

pack() {
    tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 --file "$2" -C "$1" .
}

pack "$root" "$work/layer.tar"
umoci init --layout "$work/image"
umoci new --image "$image"
umoci raw add-layer --image "$image" "$work/layer.tar"
umoci config --image "$image" --no-history --os linux --architecture "$architecture" \
    --config.entrypoint /usr/bin/evalsnoop --config.cmd --help \
    --config.env PATH=/usr/bin --config.env LANG=C.UTF-8 \
    --config.label org.opencontainers.image.title=evalsnoop \
    --config.label "org.opencontainers.image.version=$VERSION"
umoci gc --layout "$work/image"
chmod -R a+rX "$work/image"

archive=$BUILD/evalsnoop-$VERSION.oci.tar
pack "$work/image" "$archive"
echo "$archive"
