#!/usr/bin/env bash
# Prints the licence notices of the static file: ours, and those of the packages that these are from.
#   packaging/static/notices.sh ARCHIVE...
set -euo pipefail

# The compiler gives a bare name for an archive that it cannot find.
for archive; do
    [[ $archive == /* ]] && continue
    printf 'evalsnoop: the static library %s is missing\nhint: %s\n' "$archive" \
        "run \`make setup\` on Debian or Ubuntu; elsewhere, install that library's static package" >&2
    exit 1
done

heading() {
    printf '\n======== %s ========\n\n' "$1"
}

cat "$(dirname "$0")/../../LICENSE"
heading "The libraries in this file"
cat <<'END'
This file is statically linked with the libraries below, all unmodified. Some are under the GNU
Lesser General Public License: glibc, GLib, elfutils, libmicrohttpd and parts of libiberty. libbpf is
used under its BSD licence. You may change those libraries, link evalsnoop with your versions, and
reverse-engineer it to debug that. To do so, install your version, and run `make clean static` in
evalsnoop's source. `apt-get source NAME=VERSION` gets the source of each library.

END

# dpkg knows a file under /usr/lib or under /lib, whichever its package says.
mapfile -t archives < <(realpath "$@")
owners=$(dpkg-query --search "${archives[@]}" "${archives[@]#/usr}" 2>/dev/null) || true
for archive in "${archives[@]}"; do
    [[ $owners != *"${archive#/usr}"* ]] || continue
    warning="${archive##*/} is from no Debian package, so its notice is missing: do not pass this build on"
    echo "$warning"
    echo "warning: $warning" >&2
done
[[ $owners ]] || exit 0

packages=$(cut -d ' ' -f 1 <<<"$owners" | sed 's/:$//' | sort -u)
# shellcheck disable=SC2086  # a list
sources=$(dpkg-query --show -f '${source:Package}=${source:Version} ${Package}\n' $packages | sort -u -k 1,1)
cut -d ' ' -f 1 <<<"$sources"

files=()
while read -r source package; do
    heading "$source"
    files+=("/usr/share/doc/$package/copyright")
    cat "${files[-1]}"
done <<<"$sources"

# Debian's notices refer to these texts. Version 3 of the LGPL is an addition to that of the GPL.
{
    grep -ohP '/usr/share/common-licenses/[\w.-]*\w' "${files[@]}"
    printf '/usr/share/common-licenses/%s\n' LGPL-2.1 LGPL-3 GPL-3
} | xargs realpath -qe | sort -u | while read -r text; do
    heading "$text"
    cat "$text"
done
