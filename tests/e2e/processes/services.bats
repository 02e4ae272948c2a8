# What service a process belongs to, and --service. Each test has a PID and a mount namespace of its
# own, which stand for a host.
# shellcheck disable=SC2016  # the variables in single quotes are jq's, or an inner shell's

# bats file_tags=unprobed
load ../../support/probes
load ../../support/scopes

start_host() {
    start_target unshare --pid --fork --mount-proc --kill-child sh -c \
        'for folder in /var/log /var/lib /run; do mount -t tmpfs none $folder; done; echo ready; exec cat'
    await ready
    local first
    first=$(pgrep -P "$TARGET")
    INSIDE=(nsenter --target "$first" --pid --mount --wd="$PWD")
    HOST=/proc/$first/root
}

# start_inside COMMAND...: waits until it says "ready".
start_inside() {
    start_target "${INSIDE[@]}" "$@"
    await ready
}

# start_in_cgroup PATH COMMAND...
start_in_cgroup() {
    mkdir -p "$GROUP/$1"
    start_target within_cgroup "$GROUP/$1" "${INSIDE[@]}" "${@:2}"
    await ready
}

# services [PREFIX...]: a line for each interpreter that `list` finds, in the order of their starts.
services() {
    "$@" "$EVALSNOOP" list --format json |
        jq -r '.processes[] | [.service, .namespace, .pod, .container | values] | join(" ")'
}

id_of() {
    sha256sum <<<"$1" | cut -c 1-64
}

# put FILE: writes standard input to that file of the host.
put() {
    install -D /dev/stdin "$HOST$1"
}

IDLE=("$STOCK" -S "$TARGETS/found.py")

# bats test_tags=core,sanitized
@test "the name is the variable's, else the unit's, else the script's or module's" {
    make_cgroup
    start_host
    start_in_cgroup system.slice/shop.service env OTEL_SERVICE_NAME=checkout "${IDLE[@]}"
    start_in_cgroup system.slice/shop.service env OTEL_SERVICE_NAME= MY_OTEL_SERVICE_NAME=x "${IDLE[@]}"
    start_in_cgroup user.slice/user@0.service/session-3.scope "${IDLE[@]}"
    start_in_cgroup system.slice/cron.service env PYTHONPATH="$TARGETS" "$STOCK" -X utf8 -um found
    start_inside "$STOCK" -c 'input("ready\n")'
    start_inside env OTEL_SERVICE_NAME=$'a\e[2J\xff"é' "${IDLE[@]}"
    same "$(services "${INSIDE[@]}")" 'checkout
shop
found.py
found
python
a\x1b[2J\xff"é'
    # The tracer's own unit, such as that of a CI runner, is no service.
    same "$(services within_cgroup "$GROUP/system.slice/shop.service" "${INSIDE[@]}" | sed -n 2p)" found.py
    same "$("${INSIDE[@]}" "$EVALSNOOP" list | awk '$1 ~ /^[0-9]+$/ { print $2 }' | sed 1d | xargs)" \
        "checkout found found.py python shop"
}

# bats test_tags=sanitized
@test "long names are cut short and stay apart, and the variable is found in a large environment" {
    start_host
    long=$(printf '日%.0s' {1..20000})
    for end in a b; do
        start_inside env A="$long" B="$long" OTEL_SERVICE_NAME="$long$end" "${IDLE[@]}"
    done
    "${INSIDE[@]}" "$EVALSNOOP" list --format json >list.json
    holds list.json '[.processes[].service] | unique | length == 2 and
        all(startswith("日日日") and utf8bytelength <= 256)'
    for name in "${long}b" "$(jq -r '.processes[1].service' list.json)"; do
        "${INSIDE[@]}" "$EVALSNOOP" dump --service "$name" -o out.json
        holds out.json "[.processes[].pid] == [$(jq '.processes[1].pid' list.json)]"
    done
}

# bats test_tags=sanitized
@test "each runtime's files name a pod and its container, also for a tracer in a container" {
    make_cgroup
    start_host
    uid=0e5c1a52-7d1b-4c1e-9d57-3a0c8f6b2e1
    slice=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${uid//-/_}

    put "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(id_of 1)/config.json" <<<'{"annotations":
        {"io.kubernetes.cri.container-name": "api", "io.kubernetes.cri.sandbox-name": "api-7d9f-x2",
         "io.kubernetes.cri.sandbox-namespace": "shop"}}'
    start_in_cgroup "${slice}1.slice/cri-containerd-$(id_of 1).scope" "${IDLE[@]}"
    start_in_cgroup "${slice}1.slice/cri-containerd-$(id_of 1).scope" env OTEL_SERVICE_NAME=own "${IDLE[@]}"

    put "/run/containers/storage/overlay-containers/$(id_of 2)/userdata/config.json" <<<'{"annotations":
        {"io.kubernetes.container.name": "mail", "io.kubernetes.pod.name": "mail-0",
         "io.kubernetes.pod.namespace": "post"}}'
    start_in_cgroup "${slice}2.slice/crio-$(id_of 2).scope/container" "${IDLE[@]}"

    # A damaged state file is passed over.
    put "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(id_of 3)/config.json" <<<'{"annot'
    put "/var/log/containers/feed-5c-q8_news_feed-reader-$(id_of 3).log" </dev/null
    start_in_cgroup "kubepods/besteffort/pod${uid}3/$(id_of 3)" "${IDLE[@]}"

    put "/var/log/pods/jobs_nightly-291-zz_${uid}4/report/0.log" </dev/null
    put "/var/lib/kubelet/pods/${uid}4/containers/report/5a3f09c1" </dev/null
    touch termination-log
    start_in_cgroup "${slice}4.slice/cri-containerd-$(id_of 4).scope" unshare --mount sh -c \
        'mount --bind "$0" termination-log && exec "$@"' \
        "/var/lib/kubelet/pods/${uid}4/containers/report/5a3f09c1" "${IDLE[@]}"

    # Docker makes up a new name at each start, unless it is given one.
    put "/var/lib/docker/containers/$(id_of 5)/config.v2.json" <<<'{"Name": "/brave_noether", "Config": {}}'
    start_in_cgroup "system.slice/docker-$(id_of 5).scope" "${IDLE[@]}"
    start_in_cgroup "kubepods/pod${uid}6/$(id_of 6)" "${IDLE[@]}"
    start_in_cgroup system.slice/shop.service "${IDLE[@]}"

    expected="api shop api-7d9f-x2 api
own shop api-7d9f-x2 api
mail post mail-0 mail
feed-reader news feed-5c-q8 feed-reader
report jobs nightly-291-zz report
found.py brave_noether
found.py
shop"
    same "$(services "${INSIDE[@]}")" "$expected"
    contains "$("${INSIDE[@]}" "$EVALSNOOP" list)" " news/feed-5c-q8 "
    own=$GROUP/${slice}9.slice/cri-containerd-$(id_of 9).scope
    mkdir -p "$own"
    same "$(services within_cgroup "$own" "${INSIDE[@]}" unshare --cgroup --mount sh -c \
        'for folder in /var/log /var/lib /run; do mount -t tmpfs none $folder; done; exec "$@"' -)" "$expected"

    "${INSIDE[@]}" "$EVALSNOOP" profile --service mail -d 1ms -o out.json
    "$EVALSNOOP" report out.json -o again.json
    holds again.json '[.processes[] | [.service, .namespace, .pod, .container]] ==
        [["mail", "post", "mail-0", "mail"]]'
}

# bats test_tags=stock-39,stock-315
@test "workers belong to their parent's service, however they were started" {
    start_host
    start_inside "$PYTHON" "$TARGETS/workers.py"
    # There are also the fork server and the resource tracker.
    same "$(services "${INSIDE[@]}" | uniq -c | xargs)" "6 workers.py"
}

# bats test_tags=sanitized
@test "a title that overwrites the command line and the environment changes no name" {
    start_host
    start_inside env OTEL_SERVICE_NAME=queue TOKEN=secret "$STOCK" "$TARGETS/workers.py" titled
    start_inside env PYTHONPATH="$TARGETS" "$STOCK" -m workers titled
    same "$("${INSIDE[@]}" pgrep -cf '^pool: worker')" 8
    run -1 "${INSIDE[@]}" sh -c 'grep -q OTEL "/proc/$(pgrep -of "^pool: worker")/environ"'
    same "$(services "${INSIDE[@]}" | uniq -c | xargs)" "6 queue 6 workers"
}

# bats test_tags=cpython-313,stock-39,stock-314t
@test "--service counts exactly across restarts, and arms no other process" {
    take_priority
    start_host
    start_inside env OTEL_SERVICE_NAME=other "$PYTHON" "$TARGETS/work.py"
    stranger=$(pgrep -P "$TARGET")
    start_inside env OTEL_SERVICE_NAME=shop "$PYTHON" "$TARGETS/work.py"
    start_tracer_inside record --verbs calls,opcodes --service shop -o out.json
    ask 7
    tell end
    for _ in 1 2 3; do
        for job in shop:100 other:5000; do
            "${INSIDE[@]}" env OTEL_SERVICE_NAME="${job%:*}" PYTHONPATH="$TARGETS" "$PYTHON" -c \
                "import os, work; child = os.fork(); work.rounds(${job#*:}); child and os.wait()"
        done
    done
    start_inside env OTEL_SERVICE_NAME=other "$PYTHON" "$TARGETS/work.py"
    ask 9000
    contains "$(armed "$stranger")" hooks=off
    contains "$(armed "$(pgrep -P "$TARGET")")" hooks=off
    stop_tracer_inside
    holds out.json '.lost == {} and [.processes[].service] == [range(7) | "shop"]'
    jq '.parts[]' out.json >parts.json
    same "$(rounds_in parts.json)" $((2 * 607))
}

# bats test_tags=stock-311
@test "--service lets processes start while it is suspended, and says what it has missed" {
    start_host
    start_inside env OTEL_SERVICE_NAME=shop "$PYTHON" "$TARGETS/work.py"
    start_tracer_inside calls --service shop -o out.json
    kill -STOP "$(pgrep -P "$TRACER")"
    start_inside env OTEL_SERVICE_NAME=other "$PYTHON" "$TARGETS/work.py"
    ask 5000
    start_inside env OTEL_SERVICE_NAME=shop "$PYTHON" "$TARGETS/work.py"
    ask 30
    kill -CONT "$(pgrep -P "$TRACER")" "$TRACER"
    stop_tracer_inside
    holds out.json '.lost == {late_attach: 1} and [.processes[].service] == ["shop", "shop"]'
    same "$(calls_of unit)" 0
}

@test "--service keeps the samples and collections of other services out, however late it decides" {
    start_host
    start_inside env OTEL_SERVICE_NAME=shop "$STOCK" "$TARGETS/stock_gc.py"
    start_tracer_inside record --verbs gc,profile --service shop --per-process -o out.json
    kill -STOP "$(pgrep -P "$TRACER")"
    for name in other shop; do
        start_inside env OTEL_SERVICE_NAME=$name "$STOCK" -c \
            'import gc; [gc.collect() for _ in range(50)]; input("ready\n")'
    done
    kill -CONT "$(pgrep -P "$TRACER")" "$TRACER"
    stop_tracer_inside
    holds out.json '[.processes[].service] == ["shop", "shop"] and
        ([.parts[] | (.generations // .stacks)[].pid] - [.processes[].pid]) == [] and
        [.parts[0].generations[] | select(.generation == 2).collections] == [50]'
}

# bats test_tags=core
@test "an unknown service is refused with those that there are" {
    start_host
    run -1 "${INSIDE[@]}" "$EVALSNOOP" profile --service shop
    contains "$output" "start the service first"
    start_inside env OTEL_SERVICE_NAME=mail "${IDLE[@]}"
    start_inside "${IDLE[@]}"
    for verb in profile dump; do
        run -1 "${INSIDE[@]}" "$EVALSNOOP" $verb --service $'shop\e'
        contains "$output" "no service named 'shop\\x1b' is running"
        contains "$output" "choose from: found.py, mail"
        run -2 "$EVALSNOOP" $verb --service mail --all
        contains "$output" "more than one target"
    done
}
