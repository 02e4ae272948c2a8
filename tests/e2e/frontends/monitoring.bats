# The alert rules, the dashboard and /targets, with a real Prometheus.
# shellcheck disable=SC2016  # the variables in single quotes are Grafana's

load ../../support/serving

MONITORING=$ROOT/packaging/monitoring

# new_network: sets $WRAPPER to run a command in a new network namespace, which $TARGET holds.
new_network() {
    start_target unshare --net sh -c 'ip link set lo up && echo ready && exec cat'
    await ready
    WRAPPER=(nsenter --net --target "$TARGET")
}

# start_hosts: three of them, each joined only to the network that $WRAPPER then enters.
start_hosts() {
    local number centre
    echo secret >token
    new_network
    centre=("${WRAPPER[@]}")
    for number in 1 2 3; do
        new_network
        "${centre[@]}" ip link add "to$number" type veth peer name eth0 netns "$TARGET"
        "${centre[@]}" sh -c "ip address add 10.0.$number.1/24 dev to$number && ip link set to$number up"
        "${WRAPPER[@]}" sh -c "ip address add 10.0.$number.2/24 dev eth0 && ip link set eth0 up"
        LISTEN=:9464 start_host --token-file token --duty off -f nap
        start_service web busy.py
        start_service "only on $number" work.py
    done
    WRAPPER=("${centre[@]}")
}

# As Grafana fills them in when all hosts and services are chosen.
with_variables() {
    sed 's/\$instance\|\$service/.+/g; s/\$__rate_interval/1m/g'
}

# bats test_tags=unprobed
@test "each alert fires when it should, and none on a healthy host" {
    promtool check rules "$MONITORING/alerts.yml"
    promtool test rules "$ROOT/tests/support/alerts_test.yml"
}

@test "Prometheus finds the services of three hosts, and answers every query of the dashboard" {
    start_hosts
    token='authorization: {type: Bearer, credentials_file: token}'
    cat >prometheus.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$MONITORING/alerts.yml]
scrape_configs:
  - job_name: evalsnoop
    $token
    static_configs: [{targets: ['10.0.1.2:9464', '10.0.2.2:9464', '10.0.3.2:9464']}]
  - job_name: found
    $token
    metric_relabel_configs: [{source_labels: [__name__], regex: '.*_interpreters', action: keep},
                             {target_label: __name__, replacement: found}]
    http_sd_configs: [$(printf "{url: 'http://10.0.%s.2:9464/targets', $token}," 1 2 3)]
END
    start_prometheus
    eventually answers 'count(rate(evalsnoop_gc_pause_seconds_sum{generation="2"}[1m]) > 0)' '. == 3'
    eventually results 'found{probed="true"} == 1' '[.[].metric |
        select(.service == .exported_service) | "\(.instance) \(.service_name)"] | sort ==
        [range(1; 4) | "10.0.\(.).2:9464 " + ("init", "only on \(.)", "web")]'

    mapfile -t queries < <(jq -r '.panels[].targets[].expr' "$MONITORING/dashboard.json" | with_variables)
    ((${#queries[@]} > 10))
    for query in "${queries[@]}"; do
        eventually results "$query" 'any(.[]; .value[1] != "NaN")'
    done
    jq -r '.templating.list[].query' "$MONITORING/dashboard.json" | with_variables |
        sed -n 's/^label_values(\(.*\), \(\w*\))$/count(count by (\2) (\1))/p' >variables
    answers "$(sed -n 1p variables)" '. == 3'
    answers "$(sed -n 2p variables)" '. == 5'
    mapfile -t names < <(grep -o 'evalsnoop_\w*' "$MONITORING/alerts.yml" | sort -u)
    for name in "${names[@]}"; do
        answers "count(count by (instance) ($name))" '. == 3'
    done
}
