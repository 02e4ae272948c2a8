# `serve` on a host with several services, and its profiles as their stores read them.
# shellcheck disable=SC2016  # the conditions in single quotes are evaluated at each try

load ../../support/serving

STORES=(/usr/bin/python3 "$ROOT/tests/support/readers/stores.py")

# raw PROFILE FILE: fetches a profile, and has pprof write it out as text.
raw() {
    get "/debug/pprof/$1" --fail -o "$2.pb.gz"
    TZ=UTC go tool pprof -raw "$2.pb.gz" >"$2"
}

# sites PROFILE: which of the functions that named.py has made are in it.
sites() {
    get "/debug/pprof/$1" --fail | gunzip | grep -aoE 'in_(one|two|job|web|cpu)' | sort -u | xargs
}

# bats test_tags=core
@test "each service has its own exact counts, which outlive its restarts" {
    odd='a "b\ é'$(printf 'x%.0s' {1..220})
    start_host --duty off -f unit
    for name in "${odd}1" "${odd}2" web; do
        start_service "$name" work.py
        ask 7
    done
    tell end
    eventually reaches 'interpreters.*"web"' 0
    start_service web work.py
    ask 30
    scrape
    metrics_are_sound
    run -1 grep -v -e '^#' -e '[{,]service="' metrics
    same "$(metric 'function_calls_total.*"unit".*service="web"')" 37
    same "$(metric 'opcodes_total.*"MATCH_MAPPING".*service="web"')" 37
    same "$(metric 'allocated_objects_total.*"Widget".*x2"')" 7
    get /metrics -G --data-urlencode "service=${odd}1" -o metrics
    same "$(metric function_calls_total)" 7
    get '/?service=web' --fail | grep -oP '>\K\{"format_version".*' |
        jq -s '{parts: unique_by(.verb)}' >page.json
    holds page.json '[.parts[0].processes[].service] == ["web", "web"] and
        ([.parts[].functions[]?.calls] | add) == 37'
    get / --fail | grep -oP '"services": ?\K\[.*' | jq -n '{services: input}' >totals.json
    holds totals.json '[.services[] | .headlines[] | select(.name == "calls").total] == [7, 7, 37]'
    stop_tracer
}

# bats test_tags=sanitized
@test "a service that is long gone is dropped, and the host's allocations do not fall" {
    start_host --duty off --forget-after 1s
    start_service web named.py
    ask 'in_web 1'
    same "$(get /targets | jq -r '.[].labels.service' | xargs)" "init web"
    tell end
    eventually eval 'scrape && ! grep -q "service=\"web\"" metrics'
    grep -q '^evalsnoop_interpreters.*"init"' metrics
    same "$(get /targets | jq -r '.[].labels.service')" init
    same "$(sites allocs)" in_web
    stop_tracer
}

@test "a service that runs out of series and stacks takes none from another" {
    start_host --duty off -f 'job*' -f unit --max-series 1000
    start_service greedy many.py
    ask 400
    start_service modest work.py
    ask 5
    scrape
    same "$(metric 'function_calls_total.*service="greedy"')" 400
    (($(grep -c 'service="greedy"' metrics) <= 1000))
    (($(metric 'folded_rows_total.*"greedy"') > 0))
    same "$(metric 'function_calls_total\{function="unit".*service="modest"')" 5

    start_host --duty off --max-entries 300
    start_service greedy named.py
    for batch in {0..3}; do
        for number in {1..100}; do echo "f${batch}_$number 1"; done >&"$TARGET_IN"
        for _ in {1..100}; do await "done"; done
        scrape
    done
    start_service modest named.py
    ask 'in_one 1'
    same "$(sites 'allocs?service=modest')" in_one
    get '/debug/pprof/allocs?service=greedy' | gunzip | grep -qa table_full
}

@test "loss is exported at 0 before the first" {
    start_host -f 'long*'
    start_service web named.py
    lost='lost_total\{source="exact",reason="name_cut",service="\[host\]"\}'
    grep -E "^evalsnoop_$lost 0$" metrics
    ask "long$(printf 'g%.0s' {1..3000}) 1"
    eventually reaches "$lost" 1
}

# bats test_tags=sanitized
@test "profiles are of the service or the process that is asked for, and wrong requests are refused" {
    start_host --heap -F 499
    start_service web named.py
    ask 'in_one 1'
    ask 'spin in_cpu'
    first=$TARGET
    start_service web named.py
    ask 'in_two 1'
    start_service jobs named.py
    ask 'in_job 1'
    same "$(sites heap)" "in_job in_one in_two"
    same "$(sites 'allocs?service=web')" "in_one in_two"
    same "$(sites "allocs?service=web&pid=$first")" in_one
    same "$(sites "profile?seconds=1&pid=$first")" in_cpu
    same "$(sites 'profile?seconds=1&service=jobs')" ""
    same "$(sites 'profile?seconds=1&service=web')" in_cpu

    for refusal in 'service=nobody 404' 'pid=1 404' "service=jobs&pid=$first 404" 'pid=x 400' \
        'service=web&servcie=web 400' 'service=web&service=jobs 400' 'service=web&pid 400'; do
        same "${refusal% *} $(status_of "/debug/pprof/allocs?${refusal% *}")" "$refusal"
    done
    same "$(status_of "/metrics?pid=$first")" 400
    contains "$(get '/metrics?service=%1b%ff')" "there is no service '\\x1b"

    # What a process held goes with it, and what it allocated stays.
    kill -KILL "$TARGET"
    eventually reaches 'interpreters.*"jobs"' 0
    raw 'heap?service=jobs' heap
    contains "$(go tool pprof -top heap.pb.gz)" "of 0 total"
    same "$(sites 'allocs?service=jobs')" in_job
    stop_tracer
}

@test "a memory profile over some seconds arms only the service that it is of" {
    start_host --duty 50ms/24h
    start_service other busy.py
    other=$TARGET
    start_service web named.py
    eventually eval '[[ $(armed "$other") == *hooks=off ]]'
    sites 'allocs?service=web&seconds=300' >found 3>&- &
    client=$!
    eventually eval 'ask "wake 0" && [[ $(armed "$TARGET") == *hooks=on ]]'
    contains "$(armed "$other")" hooks=off
    ask 'in_web 1'
    stop_tracer
    wait "$client"
    same "$(cat found)" in_web
}

@test "Alloy's difference of two scrapes has the right stacks, and Pyroscope would take it" {
    start_host --duty off -F 499
    start_service web named.py
    ask 'large 20'
    ask 'small 1'
    raw 'allocs?service=web' first
    ask 'small 3'
    ask 'new 2'
    asked=$(date +%s%N)
    raw 'allocs?service=web' second
    same "$("${STORES[@]}" delta first second)" "new=16 small=24"
    "${STORES[@]}" addresses first second
    (($(date -d "$(sed -n 's/^Time: \(.*\) UTC$/\1/p' second)" +%s%N) >= asked - 1000))
    grep -x 'PeriodType: space bytes' second

    ask 'spin busy'
    raw 'profile?service=web&seconds=1' cpu
    grep -x 'PeriodType: cpu nanoseconds' cpu
    same "$("${STORES[@]}" series cpu)$("${STORES[@]}" series second)" ""
}

# holds_requests COUNT: the server has read so many requests, and has yet to answer them.
holds_requests() {
    (($(ss -Htni state established "sport = :${URL##*:}" | paste - - | grep -c '^0 .*bytes_received') == $1))
}

@test "a scraper can take a CPU profile of each of many services at once" {
    start_host
    clients=()
    for number in {1..17}; do
        start_service "s$number" work.py
        get "/debug/pprof/profile?service=s$number&seconds=[297-300]" --parallel --parallel-immediate \
            --max-time 290 -o "body$number.#1" -w '%{http_code}\n' >>codes 2>/dev/null 3>&- &
        clients+=($!)
    done
    eventually holds_requests 68
    scrape
    stop_tracer
    wait "${clients[@]}"
    same "$(sort codes | uniq -c | xargs)" "68 200"
}
