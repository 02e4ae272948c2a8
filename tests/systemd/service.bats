# The Debian package and its service under the real systemd, in a virtual machine. `make test-systemd`
# runs this. The tests share one guest, and each goes on from where the one before it ended.
#
# `shop` is a prepared Python in a home folder that only its user may enter. `mail` is a stock Python
# of another user, in a unit that is tightly confined.
# bats file_tags=linux,needs:installable
# shellcheck disable=SC2016  # the variables in single quotes are the guest's

load ../support/guest
load ../support/serving

setup_file() {
    built=$(make -s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")" deb)
    PACKAGE=$ROOT/${built##*$'\n'} GUEST_ADDITIONS=$BATS_TEST_DIRNAME/additions.bash boot
}

# host SCRIPT: as `guest`, with words for the services. It leaves the state and the log of ours.
host() {
    guest 'dpkg() { /usr/bin/dpkg --force-depends "$@"; } # not that of busybox
        fetch() { wget -qO "$1" "http://127.0.0.1:9464$2"; }
        state() { systemctl show evalsnoop -p "$1" --value; }
        use() { exec 4<>/run/$1.in 5<>/run/$1.out; }
        start() { use $1; systemctl restart $1; await ready; }
        must_run() { systemctl -q is-active evalsnoop || { cat /var/log/evalsnoop.log; exit 1; }; }
        # follows SERVICE PROBED: the service has one such interpreter.
        follows() {
            must_run
            fetch metrics /metrics 2>/dev/null && grep -qxF "evalsnoop_interpreters{probed=\"$2\",service=\"$1\"} 1" metrics
        }
        sample() {
            use $1
            fetch $1.pb.gz "/debug/pprof/profile?seconds=1&service=$1" & fetching=$!
            until [ -s $1.pb.gz ]; do must_run; ask $2; done
            wait $fetching
        }
        '"$1"'
        systemctl show evalsnoop >state; cat /var/log/evalsnoop.log >log 2>/dev/null || true'
}

# has SETTING...: of the service, as systemd reports it.
has() {
    local setting
    for setting; do
        same "$(grep "^${setting%%=*}=" state)" "$setting"
    done
}

# rounds_of SERVICE: the calls of unit(), and the runs of the opcode that only it has.
rounds_of() {
    echo "$(metric "function_calls_total.*\"unit\".*service=\"$1\"")" \
        "$(metric "opcodes_total.*\"MATCH_MAPPING\".*service=\"$1\"")"
}

@test "installing the package neither starts nor enables the service" {
    host 'dpkg -i /evalsnoop.deb; cat /proc/1/comm >init'
    same "$(<init)" systemd
    has LoadState=loaded ActiveState=inactive UnitFileState=disabled
}

@test "the service counts a prepared Python exactly, and samples that and a stock one" {
    host 'venv=/home/shop/venv; mkdir -p $venv/bin $venv/lib/$(cd /usr/lib && echo python3.*)/site-packages
        cp /usr/bin/python3 $venv/bin; echo "home = /usr/bin" >$venv/pyvenv.cfg
        evalsnoop prepare $venv/bin/python3
        chown -R shop /home/shop; chmod 700 /home/shop
        for pipe in /run/shop.in /run/shop.out /run/mail.in /run/mail.out; do
            mkfifo $pipe; sleep inf <>$pipe & # keeps it open between scripts
        done
        start shop; start mail
        echo "EVALSNOOP_OPTIONS=\"-f unit --duty off -F 499\"" >/etc/default/evalsnoop
        systemctl enable --now evalsnoop; eventually follows shop true; eventually follows mail false
        use shop; ask rounds; sample shop burn; sample mail zeros
        fetch page.html /; fetch metrics /metrics; cp /proc/$(state MainPID)/status status'
    same "$(rounds_of shop)" "1000 1000"
    contains "$(go tool pprof -top shop.pb.gz)" burn
    contains "$(go tool pprof -top mail.pb.gz)" zeros
    contains "$(<page.html)" chores.py
    grep -Px 'Seccomp:\t2' status
    grep -P '^Uid:\t6\d{4}\t' status
}

@test "it counts a service that restarts, from that one's first call" {
    host 'start shop; ask rounds; fetch metrics /metrics'
    same "$(rounds_of shop)" "2000 2000"
}

@test "it names services from another user's environment, and from files of pods that only root may read" {
    host 'id=$(printf "%064d" 7) uid=11111111-2222-3333-4444-555555555555
        pod=/sys/fs/cgroup/kubepods/pod$uid/$id; mkdir -p $pod
        mkdir -m 700 /var/log/containers; touch /var/log/containers/feed-0_news_reader-$id.log
        start_target env OTEL_SERVICE_NAME=checkout $(as_user 1001) $STOCK /targets/chores.py
        eventually follows checkout false
        start_target sh -c "echo 0 >$pod/cgroup.procs; exec $(as_user 1001) $STOCK /targets/chores.py"
        eventually follows reader false'
    same "$(metric 'container_info.namespace="news",pod="feed-0",container="reader"')" 1
}

# A refused system call is fatal from here on, so that none can fail unnoticed.
@test "after a restart with --inject it counts both, and needs no system call that it is refused" {
    host 'mkdir /etc/systemd/system/evalsnoop.service.d
        printf "[Service]\nSystemCallErrorNumber=\nRestart=no\n" >/etc/systemd/system/evalsnoop.service.d/fatal.conf
        sed -i "s/-f unit/--inject --heap &/" /etc/default/evalsnoop
        systemctl daemon-reload; systemctl restart evalsnoop
        injected() { ask nap; follows mail true; }
        eventually follows shop true; use mail; eventually injected
        ask rounds; ask rounds; use shop; ask rounds; sample shop burn
        fetch heap.pb.gz /debug/pprof/heap; fetch page.html /; fetch metrics /metrics'
    same "$(rounds_of shop), $(rounds_of mail)" "1000 1000, 2000 2000"
    has ActiveState=active NRestarts=0
}

@test "it stops cleanly, and leaves its targets running and no BPF program behind" {
    host 'bpftool prog show >during; systemctl stop evalsnoop
        none_left() { ! bpftool prog show | grep -q " on_"; }
        eventually none_left
        use shop; ask rounds; use mail; ask rounds'
    contains "$(<during)" on_message
    has ActiveState=inactive Result=success ExecMainCode=1 ExecMainStatus=0
}

@test "it listens beyond loopback with a token that only root may read" {
    host '(umask 077; echo 0123456789abcdef0123456789abcdef >/etc/evalsnoop.token)
        echo "EVALSNOOP_OPTIONS=\"--listen :9464 --token-file /etc/evalsnoop.token\"" >/etc/default/evalsnoop
        systemctl start evalsnoop
        healthy() { must_run; fetch health /healthz 2>/dev/null; }
        eventually healthy
        refusal without fetch metrics /metrics
        wget -qO metrics --header "Authorization: Bearer $(cat /etc/evalsnoop.token)" http://127.0.0.1:9464/metrics'
    contains "$(<without)" 401
    same "$(metric build_info)" 1
}

@test "an upgrade restarts the service, and removal stops and disables it" {
    host 'state MainPID >before; dpkg -i /evalsnoop.deb; state MainPID >after
        find /etc/systemd -name evalsnoop.service >enabled
        dpkg -r evalsnoop; find /etc/systemd /usr /var/lib/systemd -name "evalsnoop*" ! -name "*.d" >left'
    (($(<before) > 0 && $(<after) > $(<before)))
    contains "$(<enabled)" multi-user.target.wants
    same "$(<left)" ""
    has LoadState=not-found ActiveState=inactive MainPID=0
}
