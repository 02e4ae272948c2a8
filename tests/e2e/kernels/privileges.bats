# What each verb needs, and what it says when that is missing. Settings change only in the guest.
# bats file_tags=linux
# shellcheck disable=SC2016  # the variables in single quotes are the guest's

load ../../support/guest
load ../../support/sampling

setup_file() {
    boot
}

# beside_user PARANOIA SCRIPT: runs it with that perf_event_paranoid, while user 1000 runs a probed
# interpreter as $TARGET.
beside_user() {
    guest "echo $1 >/proc/sys/kernel/perf_event_paranoid
        start_target \$(as_user 1000) \$PYTHON /targets/chores.py; $2"
}

# refused FILE PART...: the command that `refusal` ran into FILE failed, and said each part.
refused() {
    local part
    for part in "${@:2}" "status 1"; do
        contains "$(<"$1")" "$part"
    done
}

sampled_burn() {
    shows 'samples(within("burn")) > 10'
}

@test "with no privileges, tracing is refused with the remedy, and list works" {
    beside_user 3 'user=$(as_user 1000)
        for verb in calls profile serve; do refusal $verb $user evalsnoop $verb -p $TARGET; done
        refusal doctor $user evalsnoop doctor
        $user evalsnoop list --format json >list.json'
    for file in calls profile serve doctor; do
        refused $file CAP_SYS_ADMIN sudo
    done
    holds list.json '[.processes[].probes] == [true]'
}

@test "CAP_BPF and CAP_PERFMON sample one's own processes, and --kernel adds CAP_SYSLOG" {
    beside_user 2 'WRAPPER=$(as_user 1000 bpf perfmon)
        observe burn out.json profile -F 499 --wall --native
        refusal hidden $WRAPPER evalsnoop profile --kernel -p $TARGET
        for alone in bpf perfmon; do refusal $alone $(as_user 1000 $alone) evalsnoop profile -p $TARGET; done
        WRAPPER=$(as_user 1000 bpf perfmon syslog); observe zeros kernel.json profile -F 499 --kernel'
    sampled_burn
    refused hidden CAP_SYSLOG
    refused bpf CAP_PERFMON
    refused perfmon CAP_BPF
    holds kernel.json 'any(.frames[]; .name == "vfs_read")'
}

@test "probes need CAP_SYS_ADMIN: doctor says so, and a command is not launched without it" {
    beside_user 2 'user=$(as_user 1000 bpf perfmon)
        refusal attached $user evalsnoop calls -p $TARGET
        refusal launched $user evalsnoop calls -- $PYTHON -c "open(\"ran\", \"w\")"
        refusal stock $user evalsnoop gc -- $STOCK -c "open(\"ran\", \"w\")"
        refusal doctor $user evalsnoop doctor'
    refused attached CAP_SYS_ADMIN
    refused stock CAP_SYS_ADMIN
    refused launched CAP_SYS_ADMIN '`profile` needs no probes'
    [[ ! -e ran ]]
    refused doctor "ok    bpf" "FAIL  probes" CAP_SYS_ADMIN "note  users"
}

@test "under perf_event_paranoid=3, CAP_SYS_ADMIN alone works, and less is refused by name" {
    beside_user 3 'refusal less $(as_user 1000 bpf perfmon) evalsnoop profile -p $TARGET
        refusal doctor $(as_user 1000 bpf perfmon) evalsnoop doctor
        WRAPPER=$(as_user 1000 sys_admin)
        observe burn out.json profile -F 499; observe rounds calls.json calls'
    refused less "perf_event_paranoid is 3" CAP_SYS_ADMIN
    refused doctor "FAIL  privileges" "perf_event_paranoid is 3"
    sampled_burn
    same "$(rounds_in calls.json)" 1000
}

@test "another user's process takes CAP_SYS_PTRACE, and CAP_DAC_READ_SEARCH to sample or list it" {
    beside_user 2 'for one in sys_ptrace dac_read_search; do
            refusal $one $(as_user 2000 bpf perfmon $one) evalsnoop profile -p $TARGET
            $(as_user 2000 $one) evalsnoop list --format json >$one.json
        done
        refusal all $(as_user 2000 bpf perfmon) evalsnoop profile --all -d 10ms
        $(as_user 2000 sys_ptrace dac_read_search) evalsnoop list --format json >list.json
        WRAPPER=$(as_user 2000 bpf perfmon sys_ptrace dac_read_search)
        observe burn out.json profile -F 499'
    for one in sys_ptrace dac_read_search; do
        refused $one "no permission" CAP_SYS_PTRACE CAP_DAC_OVERRIDE
        holds $one.json '.processes == [] and .hidden > 0'
    done
    contains "$(<all)" "warning: the processes of other users are out of reach"
    holds list.json '[.processes[].probes] == [true]'
    sampled_burn
}

@test "the unit's capabilities count in another user's process, and reading alone does not do" {
    unit=$(sed -n 's/^AmbientCapabilities=//p' "$ROOT/packaging/evalsnoop.service.in" | tr '[:upper:]' '[:lower:]')
    beside_user 3 "WRAPPER=\$(as_user 2000 ${unit//cap_/})"'
        observe rounds out.json calls; $WRAPPER evalsnoop doctor >doctor
        refusal reader $(as_user 2000 sys_admin sys_ptrace dac_read_search) evalsnoop calls -p $TARGET'
    same "$(rounds_in out.json)" 1000
    [[ $(<doctor) != *"note  users"* ]]
    refused reader CAP_DAC_OVERRIDE
}

@test "without BTF, or without /sys, that is named with the remedy" {
    guest 'hiding() { unshare -m sh -c "mount -t tmpfs none $1; evalsnoop $2"; }
        refusal calls hiding /sys/kernel/btf "calls --all"
        refusal profile hiding /sys/kernel/btf "profile --all"
        refusal doctor hiding /sys doctor'
    for file in calls profile doctor; do
        refused $file /sys/kernel/btf/vmlinux CONFIG_DEBUG_INFO_BTF
    done
    refused doctor "FAIL  uprobes"
}

@test "tracefs is not needed, and no setting or mount changes" {
    beside_user 3 'settings() {
            find /proc/sys/kernel /proc/sys/vm /proc/sys/fs /proc/sys/net/core -type f -perm -600 \
                ! -name ns_last_pid | xargs grep -s . || true
            cat /proc/mounts
        }
        settings >before
        start_tracer calls -p $TARGET -o calls.json; ask rounds; settings >probing; stop_tracer
        start_tracer profile --wall --kernel -p $TARGET -o out.json; settings >sampling; stop_tracer
        settings >after'
    contains "$(<before)" "perf_event_paranoid:3"
    [[ $(<before) != *tracefs* && $(<before) != *debugfs* ]]
    for moment in probing sampling after; do
        diff before $moment
    done
    same "$(rounds_in calls.json)" 1000
}

# This comes last, because a scope of 3 cannot be lowered again.
@test "under Yama, threads that were blocked before the attach have their stacks and names" {
    guest 'echo 2 >/proc/sys/kernel/perf_event_paranoid
        start_target $(as_user 1000) $STOCK /targets/chores.py; ask block
        for scope in 1 2 3; do
            echo $scope >/proc/sys/kernel/yama/ptrace_scope
            [ $scope = 3 ] || user=$(as_user 1000 bpf perfmon)
            $user evalsnoop profile --off-cpu --native -d 100ms -p $TARGET -o $scope.json
            refusal $scope.mem $user cat /proc/$TARGET/mem
            user=
        done'
    for scope in 1 2 3; do
        refused $scope.mem "Permission denied"
        cp $scope.json out.json
        shows '.lost == {} and waited_ms(.path | test("^_start;.*;<module>;step;wait;")) > 50 and
            waited_ms(.thread == "blocked for good" and within("stuck")) > 50'
    done
}
