# `make image`, run by crun as packaging/daemonset.yaml says. The "node" has PID, mount and network
# namespaces of its own, so the pod sees nothing of this machine.
# shellcheck disable=SC2016  # the variables in single quotes are an inner shell's, or jq's

# bats file_tags=unprobed,needs:static
load ../../support/serving

MANIFEST=$ROOT/packaging/daemonset.yaml
CONTAINER_ID=$(printf 'c0ffee00%.0s' {1..8})

setup_file() {
    export BUNDLE=$BATS_FILE_TMPDIR/bundle
    local archive
    archive=$(make -s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")" image | tail -n 1)
    mkdir "$BATS_FILE_TMPDIR/image"
    (cd "$ROOT" && tar -xf "$archive" -C "$BATS_FILE_TMPDIR/image")
    # The manifest's tag must be that of the image.
    umoci unpack --image "$BATS_FILE_TMPDIR/image:$(grep -oP 'image: evalsnoop:\K\S+' "$MANIFEST")" "$BUNDLE"
    mkdir -m 755 "$BUNDLE/app-root"
}

teardown() {
    end_processes 2>/dev/null
    [[ -d ${GROUP:-} ]] || return 0
    eventually grep -qx "populated 0" "$GROUP/cgroup.events"
    find "$GROUP" -depth -type d -delete
}

pod() {
    "$STOCK" "$ROOT/tests/support/pod.py" "$1" "$BUNDLE/config.json" "${@:2}"
}

# Starts a node, and on it a stock Python in the container "web" of the pod "shop-1", as $TARGET.
# $APP is its PID on the node.
start_node() {
    GROUP=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)$(sed -n 's/^0:://p' /proc/self/cgroup)/evalsnoop-test-$$
    local app=$GROUP/kubepods/pod11111111-2222-3333-4444-555555555555/$CONTAINER_ID
    mkdir -p "$app" secrets/evalsnoop-token
    echo open-sesame >secrets/evalsnoop-token/token
    start_target unshare --pid --fork --mount-proc --net --kill-child sh -ec '
        mount -t cgroup2 none /sys/fs/cgroup; mount -t tmpfs none /run; mount -t tmpfs none /var/log
        mkdir /var/log/containers; touch "/var/log/containers/shop-1_prod_web-$0.log"
        echo ready; read -r _' "$CONTAINER_ID"
    await ready
    NODE=$(pgrep -P "$TARGET")
    pod app "$TARGETS" >app.json
    write_runner app
    start_target sh -c 'echo $$ >"$0/cgroup.procs" && exec ./app' "$app"
    await ready
    APP=$(<app.pid)
}

# write_runner NAME: writes the program NAME, which runs the container of NAME.json on the node.
write_runner() {
    local words=(nsenter -t "$NODE" -p -m -n crun --cgroup-manager disabled run --no-new-keyring
        --bundle "$BUNDLE" --config "$PWD/$1.json" --pid-file "$PWD/$1.pid" "$1")
    printf '#!/bin/bash\nexec %s\n' "${words[*]@Q}" >"$1"
    chmod +x "$1"
}

# make_pod [--without WHAT] [ARGUMENT...]: ./pod then runs the manifest's container.
make_pod() {
    pod daemonset "$MANIFEST" "$PWD/secrets" "$@" >pod.json
    write_runner pod
}

start_pod() {
    make_pod "$@"
    rm -f pod.log
    ./pod >out.json 2>pod.log </dev/null 3>&- &
    TRACER=$!
    STARTED+=("$TRACER")
    said pod.log '^evalsnoop: tracing' || { cat pod.log && return 1; }
}

stop_pod() {
    nsenter -t "$NODE" -p -m kill -TERM "$(<pod.pid)"
    finish "$TRACER"
}

# from_pod PATH [OPTION...]: asks the server, on the loopback address of the pod's own network.
from_pod() {
    nsenter -t "$NODE" -p -m nsenter -t "$(<pod.pid)" -n \
        curl -sS --noproxy '*' --max-time "$PATIENCE" "${@:2}" "http://127.0.0.1:9464$1"
}

@test "the pod samples a stock Python in another container, names it, and counts it with --inject" {
    cmp "$BUNDLE/rootfs/usr/share/doc/evalsnoop/copyright" <("$BUILD/static/evalsnoop" --licenses)
    start_node
    start_pod profile --all -F 999 --format json
    ask burn
    stop_pod
    holds out.json 'any(.frames[]; .name == "burn")'
    tell poll
    start_pod calls --all --inject -f unit --format json
    ask stop
    ask rounds
    stop_pod
    same "$(calls_of unit)" 1000
    nothing_lost
    holds out.json "[.processes[] | [.pid, .service, .pod, .namespace]] == [[$APP, \"web\", \"shop-1\", \"prod\"]]"

    start_pod
    same "$(from_pod "$(grep -oP 'httpGet: \{path: \K[^,]+' "$MANIFEST")")" ok
    same "$(from_pod /metrics -o /dev/null -w '%{http_code}')" 401
    ask collect
    from_pod /metrics -H "Authorization: Bearer open-sesame" >metrics
    same "$(metric gc_pause_seconds_count)" 7
    stop_pod
}

@test "the pod needs everything that the manifest grants it" {
    start_node
    tell poll
    start_pod calls --inject -p "$APP"
    stop_pod
    count=(calls -d 100ms -p "$APP")
    make_pod "${count[@]}"
    ./pod </dev/null
    declare -A complaints=([hostPID]="no such process" [SYS_ADMIN]="needs privileges"
        [SYS_PTRACE]="no permission" [DAC_OVERRIDE]="no permission" [token]="cannot read /etc/evalsnoop/token")
    for grant in $(pod grants "$MANIFEST" | jq -r '.[]'); do
        if [[ $grant == token ]]; then
            make_pod --without "$grant"
        else
            make_pod --without "$grant" "${count[@]}"
        fi
        run -1 ./pod </dev/null
        contains "$output" "${complaints[$grant]:?}"
    done
}
