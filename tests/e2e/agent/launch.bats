# The agent's first way in: with the command, into whatever that starts.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's

load ../../support/probes

BEATS=$'def beat(): pass\nfor _ in range(1000): beat()'

# beats COMMAND...: runs BEATS with it, under `calls`.
beats() {
    "$EVALSNOOP" calls -o out.json -- "$@" -c "$BEATS"
    same "$(calls_of beat)" 1000
    nothing_lost
}

# bats test_tags=core,unprobed,sanitized
@test "launch: the system's python3 is counted from its first bytecode, also with -I or -S and through wrappers" {
    for flags in -B -I -S; do
        beats "$STOCK" $flags
        holds out.json 'any(.functions[]; .name == "<module>" and .calls == 1 and
            .file == "<frozen importlib._bootstrap>")'
        holds out.json 'all(.functions[]; .open_at_start == 0 and .file != "<evalsnoop>")'
    done
    beats sh -c 'env nice "$@"' _ "$STOCK"
}

# bats test_tags=core,unprobed,arm64
@test "launch: children that are forked, spawned or started by a shell are all counted" {
    "$EVALSNOOP" calls -f beat --per-process -o out.json -- "$STOCK" -c '
import os, subprocess, sys
subprocess.run([sys.executable, "-I", "-c", sys.argv[1]], check=True)
subprocess.run(["sh", "-c", "$0 -c \"$1\"; true", sys.executable, sys.argv[1]], check=True)
if os.fork() == 0:
    exec(sys.argv[1])
    os._exit(0)
os.wait()
os.execv(sys.executable, [sys.executable, "-c", sys.argv[1]])' "$BEATS"
    holds out.json '[.functions[].calls] == [1000, 1000, 1000, 1000] and .lost == {}'
}

# bats test_tags=unprobed
@test "launch: a child that is not Python behaves as before, and the user's own preload stays" {
    cat >child.c <<'END'
#include <pthread.h>
#include <stdio.h>
int main(void)
{
    pthread_condattr_t attributes;
    clockid_t clock;
    pthread_condattr_init(&attributes);
    printf("%d ", pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    printf("%d ", pthread_condattr_setclock(&attributes, -7));
    pthread_condattr_getclock(&attributes, &clock);
    return printf("%d\n", clock) < 0;
}
END
    cc -o plain child.c
    cc -fsanitize=address -o sanitized child.c
    script='./plain; ./sanitized; grep -c agent /proc/self/maps; "$0" -c pass'
    run -0 --separate-stderr "$EVALSNOOP" calls -o out.json -- sh -c "$script" "$STOCK"
    same "$output" "$(sh -c "$script" "$STOCK")"
    # shellcheck disable=SC2154  # `run` sets it
    same "$(grep -vc '^evalsnoop: ' <<<"$stderr")" 0
    LD_PRELOAD=libz.so.1 "$EVALSNOOP" calls -o out.json -- sh -c 'grep -q libz /proc/self/maps && "$0" -c pass' "$STOCK"
}

# bats test_tags=core
@test "launch: a probed build never gets the agent, and its stock child does" {
    run -0 "$EVALSNOOP" calls -f beat -o out.json -- "$PYTHON" -c 'import subprocess, sys
print("copies", open("/proc/self/maps").read().count("agent.so"))
subprocess.run(sys.argv[1:])' "$STOCK" -c "$BEATS"
    contains "$output" "copies 0"
    holds out.json '[.functions[].calls] == [1000] and .lost == {}'
}

# bats test_tags=unprobed,needs:download
@test "launch: an embedded CPython, linked in, shared or loaded late, stripped or not" {
    config=/usr/lib/python3.11/config-3.11-x86_64-linux-gnu
    for flags in -pie -no-pie; do
        cc -s $flags -rdynamic -o server "$TARGETS/host.c" "$config/libpython3.11-pic.a" -lm -lz -lexpat
        PYTHONHOME=/usr beats ./server
    done
    cc -o server "$TARGETS/host.c" -lpython3.11
    PYTHONHOME=/usr beats ./server
    cc -o server -DLOAD_LATE "$TARGETS/host.c"
    for release in 3.9 3.10 3.12 3.13 3.14; do
        use_conda "python=$release"
        strip -o engine.so "$CONDA/lib/libpython$release.so"
        PYTHONHOME=$CONDA ENGINE=./engine.so beats ./server
    done
}

# bats test_tags=unprobed,needs:download
@test "launch: a host that keeps CPython's symbols to itself, and starts it three times on three threads" {
    cc -o server "$TARGETS/restarting_host.c"
    program=$BEATS$'\nclass Kept: pass\nfor _ in range(50): Kept(), bytes(70000)'
    for release in 3.10 3.13; do
        use_conda "python=$release"
        PYTHONHOME=$CONDA ENGINE=$CONDA/lib/libpython$release.so "$EVALSNOOP" allocs -o allocs.json -- \
            "$EVALSNOOP" calls -o out.json -- ./server "$program" "$program" "$program"
        same "$(calls_of beat)" 3000
        holds allocs.json '.sizes[] | select(.max_bytes == 131072) | .count >= 150 and .count < 200'
    done
    same "$(figure types Kept count allocs.json)" 150
}

# bats test_tags=unprobed,needs:download
@test "launch: under glibc 2.17, where a child that is not Python may lack libdl and libpthread" {
    use_conda python=3.14 sysroot_linux-64=2.17
    system=$CONDA/x86_64-conda-linux-gnu/sysroot
    old=("$system/lib64/ld-linux-x86-64.so.2" --library-path "$system/lib64:$system/usr/lib64")
    contains "$("${old[@]}" "$CONDA/bin/python3" -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))')" 2.17
    beats "${old[@]}" "$CONDA/bin/python3"
    run -0 "$EVALSNOOP" calls -o out.json -- sh -c '"$@" && "$0" -c pass' "$STOCK" \
        env LD_BIND_NOW=1 "${old[@]}" "$system/usr/bin/getconf" GNU_LIBC_VERSION
    contains "$output" "glibc 2.17"
}

# bats test_tags=unprobed,needs:musl
@test "musl: launched, prepared and injected" {
    cp -R "$BUILD/cpython-musl" musl
    PYTHON=$PWD/musl/bin/python3
    contains "$(readelf -l "$PYTHON")" ld-musl
    for verb in "${VERBS[@]}"; do
        echo 1000 | launch "$verb" -- work.py
        same "$(rounds_in out.json)" 1000
        nothing_lost
    done
    attach calls --inject -- work.py spin
    ask 700
    stop_tracer
    same "$(rounds_in out.json)" 700
    "$EVALSNOOP" prepare "$PYTHON"
    attach opcodes -- work.py
    ask 300
    stop_tracer
    same "$(rounds_in out.json)" 300
}
