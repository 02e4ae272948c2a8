# `list` and `doctor`.

# bats file_tags=core,unprobed
load ../../support/helpers

# bats test_tags=sanitized
@test "doctor passes on a host where the tests can run" {
    "$EVALSNOOP" doctor --format json >out.json
    holds out.json '.ok and ([.checks[].name] | index("bpf") != null and index("counting") != null)'
    run -0 "$EVALSNOOP" doctor
    [[ $output != *kills* ]]
}

@test "doctor fails on a host where probes attach and yet count nothing" {
    cc -shared -fPIC -o broken.so "$TARGETS/attach_shim.c"
    LD_PRELOAD=$PWD/broken.so run -1 "$EVALSNOOP" doctor
    contains "$output" "ok    bpf"
    contains "$output" "FAIL  counting"
}

# bats test_tags=check
@test "no program shares a private layout with libbpf, which differs between its releases" {
    run -1 grep -c __bpf_usdt_spec "$EVALSNOOP"
}

@test "doctor loads every BPF program" {
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -e trace=bpf -o calls "$EVALSNOOP" doctor
    # The kernel keeps 15 characters of a name.
    # Programs whose section begins with ? load only on some kernels, and are left to kernels.bats.
    names=$(grep -hA 1 '^SEC("[^?]' "$ROOT"/bpf/*.bpf.[ch] | grep -oP '^int (BPF_\w+\()?\K\w{1,15}')
    [[ $names ]]
    for name in $names; do
        grep -qE "BPF_PROG_LOAD.*prog_name=\"$name\".* = [0-9]+$" calls || same "" "$name"
    done
}

@test "doctor names missing privileges and the remedy" {
    run -1 setpriv --bounding-set -all --inh-caps -all "$EVALSNOOP" doctor
    contains "$output" "FAIL  privileges"
    contains "$output" "sudo"
}

# bats test_tags=check
@test "list shows a stock interpreter, and no process that is not Python" {
    start_target "$STOCK" -c 'print("ready", flush=True); input()'
    await ready
    "$EVALSNOOP" list --format json >out.json
    version=$("$STOCK" -c 'import platform; print(platform.python_version())')
    holds out.json ".processes[] | select(.pid == $TARGET) |
        .runtime == \"CPython $version\" and .probes == false and .way == \"inject\""
    holds out.json "all(.processes[]; .pid != $$)"
}

@test "list and doctor fail when their output cannot be written" {
    for verb in list doctor; do
        run -1 bash -c '"$@" >/dev/full' _ "$EVALSNOOP" $verb --format json
        contains "$output" "cannot write standard output: No space left on device"
    done
}
