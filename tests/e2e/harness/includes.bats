# The linter of includes, on small trees.

# bats file_tags=check
load ../../support/helpers

# put FILE [INCLUDE...]
put() {
    local name
    mkdir -p "$(dirname "$1")"
    for name in "${@:2}"; do
        echo "#include \"$name\""
    done >"$1"
}

passes() {
    run "$ROOT/scripts/check_includes.py"
    [[ $status == 0 && -z $output ]]
}

# fails_with TEXT...
fails_with() {
    local text
    run "$ROOT/scripts/check_includes.py"
    ((status == 1))
    for text in "$@" "hint: "; do
        [[ $output == *"$text"* ]]
    done
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    put include/evalsnoop/abi.h
    put bpf/walk.h evalsnoop/abi.h
    put src/base/error.h
    put src/base/error.c base/error.h
    put src/target/proc.h base/error.h bpf/walk.h
    put src/verbs/verb.h target/proc.h
    put src/verbs/calls/calls.h verbs/verb.h batches.skel.h
    put src/top/top.h verbs/calls/calls.h
    put src/cli/main.c top/top.h
    put probes/runtime/core/lane.h evalsnoop/abi.h
    put probes/runtime/features/gil.h ../core/lane.h
}

@test "includes: a tree that obeys the rules passes in silence" {
    passes
}

@test "includes: a later layer is refused, with the file and the line" {
    put src/export/csv.c base/error.h target/proc.h
    put probes/runtime/core/batch.c ../features/gil.h
    fails_with "src/export/csv.c:2: includes src/target/proc.h" \
        "probes/runtime/core/batch.c:1: includes probes/runtime/features/gil.h"
}

@test "includes: top and serve do not include each other" {
    put src/serve/serve.h
    put src/serve/serve.c top/top.h
    put src/top/screen.c serve/serve.h
    fails_with src/serve/serve.c:1: src/top/screen.c:1:
}

@test "includes: a verb includes no other verb, but their table may" {
    put src/verbs/table.c verbs/calls/calls.h
    passes
    put src/verbs/gil/gil.c verbs/calls/calls.h
    fails_with src/verbs/gil/gil.c:1:
}

@test "includes: the first three layers know nothing of BPF" {
    put src/recording/loss.c bpf/walk.h
    put src/export/csv.c batches.skel.h
    fails_with src/recording/loss.c:1: src/export/csv.c:1:
}

@test "includes: bpf and probes never include src, however it is spelt" {
    put bpf/peek.bpf.c src/base/error.h
    put probes/cpython/lines.c ../../src/base/error.h
    echo '#include <base/error.h>' >bpf/relay.bpf.c
    fails_with bpf/peek.bpf.c:1: probes/cpython/lines.c:1: bpf/relay.bpf.c:1:
}

@test "includes: in src, a path begins at src" {
    put src/base/text.c error.h
    fails_with src/base/text.c:1: 'write "base/error.h"'
}

@test "includes: a folder that is in no layer is refused" {
    put src/collect/runner.c
    fails_with "src/collect/runner.c:1: is in no layer"
}

@test "includes: each circle is shown whole, also one through a .c file" {
    put src/base/text.h base/error.h
    put src/base/error.c base/error.h base/text.h
    put bpf/a.bpf.h bpf/b.bpf.h
    put bpf/b.bpf.h bpf/c.h
    put bpf/c.h bpf/a.bpf.h
    fails_with circle src/base/text.h:1: src/base/error.c:2: bpf/a.bpf.h:1: bpf/b.bpf.h:1: bpf/c.h:1:
}

@test "includes: a BPF program and the header that it shares with the loader are two modules" {
    put bpf/follow.h
    put bpf/followed.bpf.h bpf/follow.h
    put bpf/follow.bpf.c bpf/followed.bpf.h
    passes
}
