# For tests/run: testing the loader that `make sanitized` builds, and the agent of
# `make sanitized-agent`.

# sanitized COMMAND...: runs it with that loader as $EVALSNOOP.
sanitized() {
    LOADER_BUILD=$BUILD/sanitized G_SLICE=always-malloc G_DEBUG=fatal-criticals,gc-friendly \
        with_reports "$@"
}

# with_reports COMMAND...: adds a TAP line that fails if a sanitizer reported anything. Reports go to
# files, so no test can hide one by ignoring a status.
with_reports() {
    local reports found status=0
    reports=$(mktemp -d /tmp/evalsnoop-reports.XXXXXX)
    chmod 1777 "$reports" # some tests run the loader as another user
    ASAN_OPTIONS=log_path=$reports/report:handle_abort=1:handle_sigtrap=1 \
        UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1 \
        BATS_TEST_NAME_PREFIX='[sanitized] ' "$@" || status=1
    found=$(find "$reports" -type f -exec cat {} +)
    rm -r "$reports"
    echo "${found:+not }ok no sanitizer report from $1"
    [[ -n $found ]] || return $status
    echo "# ${found//$'\n'/$'\n# '}"
    return 1
}
