#!/usr/bin/env bash
# Runs part of CPython's test suite on conda-forge's build, with the agent armed and without, and
# compares each test case. That build has no suite, so it is taken from Debian's newest source.
#   tests/support/stock-suite.sh BUILD VERSION [REGRTEST_ARGUMENT...]
# The logs, outcomes and recording stay in BUILD/stock-suite.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/debian-source.sh
source "$here/../../scripts/debian-source.sh"

build=$(realpath "${1:?usage: stock-suite.sh BUILD VERSION [REGRTEST_ARGUMENT...]}") version=$2
modules=("${@:3}")
((${#modules[@]})) || modules=(test_{asyncgen,call,class,code,contextlib,contextlib_async,coroutines,descr}
    test_{dis,exceptions,except_star,fork1,frame,functools,gc,generators,genexps,monitoring,opcache}
    test_{profile,scope,signal,super,sys,sys_setprofile,sys_settrace,threading,traceback,tracemalloc}
    test_{types,weakref,with,yield_from} test_asyncio.test_tasks test_capi.test_mem)
python=$("$here/../../scripts/conda-env.sh" "python=$version")/bin/python3
work=$build/stock-suite
rm -rf "$work" && mkdir -p "$work" && cd "$work"

read_indexes signed-by=/usr/share/keyrings/debian-archive-keyring.gpg forky sid
for release in $(versions_of "python$version"); do
    download "python$version=$release" && break
done
tar -xf "$(original_tarball)" --strip-components 2 --no-same-owner --wildcards '*/Lib/test' || {
    echo "Debian offers no source of CPython $version: choose an earlier one" >&2
    exit 1
}

# run_side NAME WRAPPER...
run_side() {
    env --default-signal "PYTHONPATH=$work" "${@:2}" "$python" -m test -u none -j $((2 * $(nproc))) \
        --timeout 900 -W --junit-xml "$1.xml" "${modules[@]}" >"$1.log" 2>&1 </dev/null || true
    /usr/bin/python3 "$here/outcomes.py" "$1.xml" | sort >"$1.txt"
    grep '^Total test' "$1.log"
}

run_side plain
run_side traced "$build/evalsnoop" record --verbs opcodes,allocs,calls -o traced.json --
jq -r '.parts[] | "\(.verb): \(.processes | length) processes, lost \(.lost)"' traced.json
diff plain.txt traced.txt
echo "All $(wc -l <traced.txt) test cases have the same outcome."
