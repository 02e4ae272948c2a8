#!/usr/bin/env bash
# Runs part of CPython's test suite on an optimised stock build, with the agent armed and without,
# and compares each test case. Such a build has no suite, so it is taken from that version's source.
#   tests/support/stock-suite.sh BUILD VERSION [REGRTEST_ARGUMENT...]
# The logs, outcomes and recording stay in BUILD/stock-suite/VERSION.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

build=$(realpath "${1:?usage: stock-suite.sh BUILD VERSION [REGRTEST_ARGUMENT...]}") version=$2
modules=("${@:3}")
((${#modules[@]})) || modules=(test_{asyncgen,call,class,code,contextlib,contextlib_async,coroutines,descr}
    test_{dis,exceptions,except_star,fork1,frame,functools,gc,generators,genexps,opcache}
    test_{cprofile,scope,super,sys,sys_setprofile,sys_settrace,threading,traceback,tracemalloc}
    test_{types,weakref,with,yield_from} test_asyncio.test_tasks test_capi.test_misc)
python=$build/stock-$version-plain/bin/python3 work=$build/stock-suite/$version
tarball=$("$here/../../scripts/fetch-source.sh" "cpython-$version")
rm -rf "$work" && mkdir -p "$work" && cd "$work"

tar -xf "$tarball" --strip-components 2 --no-same-owner --wildcards '*/Lib/test'

# run_side NAME WRAPPER...
run_side() {
    env --default-signal "PYTHONPATH=$work" "${@:2}" "$python" -m test -u none -j $((2 * $(nproc))) \
        -i test_4_daemon_threads --timeout 300 -W --junit-xml "$1.xml" "${modules[@]}" >"$1.log" 2>&1 </dev/null || true
    /usr/bin/python3 "$here/outcomes.py" "$1.xml" | sort >"$1.txt"
}

run_side plain
run_side traced "$build/evalsnoop" record --verbs opcodes,allocs,calls,lines,trace,gc,gil --live \
    --events -f "test_*raise*" -o traced.json --
jq -r '.parts[] | "\(.verb): \(.processes | length) processes, lost \(.lost)"' traced.json
diff plain.txt traced.txt
echo "All $(wc -l <traced.txt) test cases have the same outcome."
