# A probed CPython behaves as its twin without probes does.

# bats file_tags=cpython
load ../../support/probes

SLICE=(test_sys_settrace test_sys_setprofile test_generators test_asyncgen
    test_yield_from test_coroutines test_exceptions test_threading test_gc test_tracemalloc test_dis
    test_opcache test_fork1 test_frame test_code test_weakref test_cprofile)
[[ $VERSION == 3.11 ]] || SLICE+=(test_capi.test_mem test_monitoring)

# outcomes NAME COMMAND...: runs the slice, and lists each test case with its outcome in NAME.txt.
outcomes() {
    "${@:2}" -m test -j 4 --timeout 300 -i test_4_daemon_threads --junit-xml "$1.xml" "${SLICE[@]}" \
        >"$1.log" 2>&1 3>&- || true
    /usr/bin/python3 "$ROOT/tests/support/outcomes.py" "$1.xml" | sort >"$1.txt"
}

same_as_the_twin() {
    local twin=$BATS_FILE_TMPDIR/twin
    [[ -e $twin.txt ]] || outcomes "$twin" "$PLAIN_PYTHON"
    (($(grep -cv ' [a-z]' "$twin.txt") > 1200))
    outcomes probed "$@" "$PYTHON"
    diff "$twin.txt" probed.txt || { tail -n 80 probed.log; false; }
}

# bats test_tags=needs:plain
@test "CPython's tests give the same results on the idle probed build as on its twin" {
    same_as_the_twin env
}

# bats test_tags=needs:plain
@test "and under opcodes, allocs and calls at once" {
    same_as_the_twin "$EVALSNOOP" opcodes -o opcodes.json -- "$EVALSNOOP" allocs -o allocs.json -- \
        "$EVALSNOOP" calls -o calls.json --
    holds opcodes.json '(.processes | length) > 100 and .opcodes[0].count > 1e7'
    holds allocs.json '(.processes | length) > 100 and .types[0].count > 1e6'
    holds calls.json '(.processes | length) > 100 and (.functions | length) > 5000'
}

# bats test_tags=needs:plain
@test "and on the twin itself, with the agent armed for those three" {
    PYTHON=$PLAIN_PYTHON same_as_the_twin "$EVALSNOOP" record --verbs opcodes,allocs,calls -o out.json --
    holds out.json '.parts | length == 3 and all((.processes | length) > 100)'
    holds out.json '.parts[0].opcodes[0].count > 1e7 and (.parts[2].functions | length) > 5000'
}

# bats test_tags=needs:plain
@test "and under lines, allocs --live, gc and gil at once" {
    same_as_the_twin "$EVALSNOOP" lines -o lines.json -- "$EVALSNOOP" allocs --live -o allocs.json -- \
        "$EVALSNOOP" gc -o gc.json -- "$EVALSNOOP" gil -o gil.json --
    for verb in lines allocs gc gil; do
        holds $verb.json '(.processes | length) > 100 and (.lines // .stacks | length) > 100'
    done
}

@test "ssl, zlib, ctypes, sqlite3, venv and pip work, and it knows where it is" {
    "$PYTHON" -c 'import ctypes, sqlite3, ssl, zlib
ssl.create_default_context()
assert zlib.decompress(zlib.compress(b"x")) == b"x" and ctypes.CDLL(None).abs(-2) == 2
assert sqlite3.connect(":memory:").execute("select 6 * 7").fetchone() == (42,)'
    "$PYTHON" -m venv venv
    contains "$(venv/bin/pip --version)" "$PWD/venv"
    contains "$("$(dirname "$PYTHON")/pip3" --version)" "$(realpath "$(dirname "$PYTHON")/..")"
    [[ -f $("$PYTHON" -c 'import sysconfig; print(sysconfig.get_config_var("INCLUDEPY"))')/Python.h ]]
}

# bats test_tags=needs:plain
@test "it exports all that its twin does, and both were configured alike" {
    exported() { nm -D --defined-only "$1" | awk '$3 !~ /evalsnoop|stapsdt/ { print $3 }'; }
    contains "$(exported "$PLAIN_PYTHON")" Py_Initialize
    diff <(exported "$PLAIN_PYTHON") <(exported "$PYTHON")
    settings='import sysconfig; print(sysconfig.get_config_vars("CFLAGS", "CC", "SOABI"))'
    same "$("$PYTHON" -c "$settings")" "$("$PLAIN_PYTHON" -c "$settings")"
}

# bats test_tags=once
@test "PREFIX chooses where it goes, and a finished build is reused" {
    run -0 make -C "$ROOT" "$INTERPRETER" "PREFIX=$PWD/chosen"
    [[ $output != *compiling* ]]
    same "$(chosen/bin/python3 -c 'import sys; print(sys.prefix)')" "$PWD/chosen"
    "$EVALSNOOP" calls -o out.json -- chosen/bin/python3 -c pass
    holds out.json '.functions | length > 10'
}

@test "it has security fixes that 3.11.2 and 3.13.5 lack" {
    # CVE-2026-0672 let a control character into a cookie, and CVE-2025-15282 into a data URL.
    run -1 "$PYTHON" -c 'import http.cookies; http.cookies.SimpleCookie()["name"] = "a\nb"'
    contains "$output" CookieError
    run -1 "$PYTHON" -c 'import urllib.request; urllib.request.urlopen("data:text/plain\x01,a")'
    contains "$output" "Control characters"
}
