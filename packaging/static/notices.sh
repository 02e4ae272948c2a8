#!/usr/bin/env bash
# Prints the licence notices of the static file: ours, and those of the packages that these are from.
#   packaging/static/notices.sh ARCHIVE...
# In a cross build, most of those packages are in SYSROOT.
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

# describe ARCHIVE: prints the source and the notice of its package.
describe() {
    local root='' package
    [[ ! ${SYSROOT:-} || $1 != "$SYSROOT"/* ]] || root=$SYSROOT
    local file=${1#"$root"} query=(dpkg-query --admindir "$root/var/lib/dpkg")
    # dpkg knows a file under /usr/lib or under /lib, whichever its package says.
    package=$("${query[@]}" --search "$file" "${file#/usr}" 2>/dev/null | sed -n '1s/: .*//p') || true
    [[ $package ]] || return
    # shellcheck disable=SC2016  # these are dpkg's placeholders
    "${query[@]}" --show -f '${source:Package}=${source:Version} ' "$package"
    echo "$root/usr/share/doc/${package%:*}/copyright"
}

described=()
for archive; do
    if line=$(describe "$(realpath "$archive")"); then
        described+=("$line")
        continue
    fi
    warning="${archive##*/} is from no Debian package, so its notice is missing: do not pass this build on"
    echo "$warning"
    echo "warning: $warning" >&2
done
((${#described[@]})) || exit 0

sources=$(printf '%s\n' "${described[@]}" | sort -u -k 1,1)
cut -d ' ' -f 1 <<<"$sources"

files=()
while read -r source notice; do
    heading "$source"
    files+=("$notice")
    cat "$notice"
done <<<"$sources"

# Debian's notices refer to these texts. Version 3 of the LGPL is an addition to that of the GPL.
{
    grep -ohP '/usr/share/common-licenses/[\w.-]*\w' "${files[@]}"
    printf '/usr/share/common-licenses/%s\n' LGPL-2.1 LGPL-3 GPL-3
} | xargs realpath -qe | sort -u | while read -r text; do
    heading "$text"
    cat "$text"
done
