#!/usr/bin/env bash
# Makes prepared environments for the agent of `make sanitized-agent`.
#   tests/support/make-sanitized-stocks.sh FOLDER stock-VERSION...
#
# The sanitizers' library must be in a process from its start, so bin/python3 is a script that
# preloads it. Python takes each object from malloc(), so ASan also sees the agent read a dead one.
set -euo pipefail

folder=$(realpath "$1")
library=$("${CLANG:-clang}" -print-file-name="libclang_rt.asan-$(uname -m).so")
for name in "${@:2}"; do
    bin=$folder/$name/bin
    for twin in "" -plain; do
        "$(dirname "$0")/make-stock.sh" "${name#stock-}" "$folder/$name$twin"
    done
    [[ -d $bin ]] || continue
    [[ ! -L $bin/python3 ]] || ln -sfn "$(realpath "$bin/python3")" "$bin/python"
    rm "$bin/python3"
    cat >"$bin/python3" <<END
#!/bin/bash
export PYTHONMALLOC=\${PYTHONMALLOC:-$([[ $name == *t ]] || echo malloc)}
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=32:\${ASAN_OPTIONS:-}
# The system's C++ library, which would come in with ASan's, is too old for conda-forge's modules.
cxx=\${PYTHONPATH%%/python3*}/libstdc++.so.6
[[ -f \$cxx ]] || cxx=
LD_PRELOAD=${library@Q}:\$cxx:\${LD_PRELOAD:-} exec -a "\$0" ${bin@Q}/python "\$@"
END
    chmod +x "$bin/python3"
    said=$("$folder/evalsnoop" prepare "$bin/python3" 2>&1) || { echo "$said" >&2 && exit 1; }
done
