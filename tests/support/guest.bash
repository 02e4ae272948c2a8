# For the tests that run on Debian's kernels. A file boots one guest of series $KERNEL,
# under software emulation and with no network device. Scripts run there; their output is judged here.
load "${BASH_SOURCE%/*}/probes"

GUEST_PATIENCE=600 # seconds for any one script
GUEST=$BATS_FILE_TMPDIR

# boot [PROGRAM...]: with these on the guest's PATH too.
boot() {
    local image
    image=$("$ROOT/scripts/fetch-kernel.sh" "$KERNEL")
    EVALSNOOP=$EVALSNOOP "$ROOT/tests/support/guest/make-initramfs.sh" "$BUILD" "$image" "$@" >"$GUEST/initramfs"
    mkfifo "$GUEST"/port.{in,out}
    # On a busy host the kernel's timer check and watchdogs raise false alarms, so they are off.
    # With a thread for each CPU, QEMU can run stale code while the kernel patches a tracepoint in.
    qemu-system-x86_64 -accel tcg,thread=single -smp 2 -m 1024 -nodefaults -nic none -display none -no-reboot \
        -kernel "$image" -initrd "$GUEST/initramfs" -serial "file:$GUEST/console" -serial "pipe:$GUEST/port" \
        -append 'console=ttyS0 quiet panic=-1 oops=panic mitigations=off init_on_alloc=0 no_timer_check nowatchdog' \
        >"$GUEST/qemu.log" 2>&1 3>&- &
    export QEMU=$!
    read_answer || return
}

teardown_file() {
    kill -KILL "$QEMU" 2>/dev/null || true
    wait "$QEMU" 2>/dev/null || true
}

# Prints what the guest answers, up to the line "@end".
read_answer() {
    # Only QEMU has the other end open, so this ends if it does.
    timeout "$GUEST_PATIENCE" sed -n '/^@end$/q 42; p' "$GUEST/port.out"
    (($? != 42)) || return 0
    echo "the guest has hung or died" >&2
    tail -n 60 "$GUEST/qemu.log" "$GUEST/console" >&2
    touch "$GUEST/dead"
    return 1
}

# guest SCRIPT: runs it under `sh -e` with the functions of guest/words.sh, in an empty folder. The files
# that it leaves there arrive in the test's own folder.
guest() {
    [[ ! -e $GUEST/dead ]] || return
    printf '%s\n@run\n' "$1" 1<>"$GUEST/port.in"
    read_answer >answer || return
    base64 -d answer | tar -xzm
    cat guest.log >&2
    [[ $(<guest.status) == 0 ]]
}
