# `serve`: how it treats its clients, and wrong options.
# shellcheck disable=SC2030,SC2031  # each test has a $URL of its own

# bats file_tags=core
load ../../support/serving

CLIENTS=(/usr/bin/python3 "$ROOT/tests/support/readers/clients.py")

# bats test_tags=sanitized
@test "malformed and oversized requests are refused, and scrapes go on" {
    serve_script work.py
    run -0 "${CLIENTS[@]}" malformed "${URL##*:}"
    same "${#lines[@]}" 8
    for line in "${lines[@]}"; do
        [[ $line =~ \ ([45][0-9][0-9]|closed)$ ]]
    done
    contains "$output" $'body 413\nchunks 413\npost 405\nfile 404'
    for seconds in 0 -1 301 1.5 1x '' 99999999999999999999999; do
        same "$(status_of "/debug/pprof/profile?seconds=$seconds")" 400
    done
    same "$(status_of /debug/pprof/goroutine)" 404
    scrape
    stop_tracer
}

@test "idle clients do not keep a scraper out, and one that drips is cut off" {
    serve_script work.py
    start_target "${CLIENTS[@]}" idle "${URL##*:}"
    await ready
    scrape
    (($(find "/proc/$TRACER/fd" -lname 'socket:*' | wc -l) <= 70))
    same "$("${CLIENTS[@]}" drip "${URL##*:}")" cut
    scrape
    stop_tracer
}

@test "profiles are capped in number, do not hold up a scrape, and are answered at the end" {
    serve_script busy.py
    clients=()
    for number in {1..5}; do
        get '/debug/pprof/profile?seconds=300' -o "body$number" -w '%{http_code}\n' >>codes 3>&- &
        clients+=($!)
    done
    eventually grep -q 429 codes
    scrape
    same "$(cat codes)" 429
    stop_tracer
    wait "${clients[@]}"
    same "$(sort codes | xargs)" "200 200 200 200 429"
}

@test "pages are rationed, and scrapes are not" {
    serve_script work.py
    contains "$(get '/debug/pprof/allocs?[1-60]' | tr -cd '[:print:]')" "too many pages"
    same "$(get '/metrics?[1-30]' | grep -c '^evalsnoop_build_info')" 30
}

@test "a token guards all but /healthz" {
    printf 'open-sesame\r\n' >token
    serve_script work.py --token-file token
    for path in / /metrics /targets /debug/pprof/allocs; do
        same "$(status_of "$path")" 401
        same "$(status_of "$path" -H 'Authorization: Bearer open-sesam')" 401
        same "$(status_of "$path" -H 'Authorization: Bearer open-sesame')" 200
    done
    same "$(status_of /healthz)" 200
}

@test "without a token, a foreign Host is refused" {
    serve_script work.py --allow-host proxy.test
    for host in localhost LocalHost:1 127.0.0.1:9464 '[::1]:9464' proxy.test:443; do
        same "$host $(status_of /metrics -H "Host: $host")" "$host 200"
    done
    for host in rebound.test localhost.rebound.test 127.0.0.1.rebound.test:9464 192.0.2.1 0.0.0.0 \
        localhost:1@rebound.test '[::1' '[::1]x'; do
        same "$host $(status_of /metrics -H "Host: $host")" "$host 403"
    done
    for path in / /targets /debug/pprof/allocs /healthz; do
        same "$(status_of "$path" -H 'Host: rebound.test')" 403
    done

    echo secret >token
    start_server -p "$TARGET" --token-file token
    same "$(status_of /metrics -H 'Host: any.test' -H 'Authorization: Bearer secret')" 200
}

@test "nothing that is served holds a target's arguments" {
    # shellcheck disable=SC2046  # these are several flags
    cc -o host "$TARGETS/host.c" $(pkg-config --libs python3-embed)
    cp "$TARGETS"/{discreet,steps}.py .
    cp discreet.py 'two words.py'
    cat >commands <<END
"$PYTHON" 'two words.py' --password 'a SECRET' &
"$PYTHON" -X SECRET -uW ignore:SECRET -Bmdiscreet SECRET &
"$PYTHON" -Bc 'import discreet # SECRET' SECRET &
"$PYTHON" discreet.py retitle SECRET &
./host discreet.py SECRET &
wait
END
    start_target "$EVALSNOOP" serve --listen 127.0.0.1:0 -F 999 -- sh commands 2>log
    URL=$(said log 'listening on \Khttp://[^/]+')
    for _ in {1..5}; do
        await ready
    done
    get / -o page
    get /metrics -o metrics
    for kind in 'profile?seconds=1' allocs; do
        get "/debug/pprof/$kind" | gunzip >>profiles
    done
    run -1 grep -l SECRET page metrics profiles
    probed=$(realpath "$PYTHON")
    diff <(grep -oP '"command": ?"\K[^"]*' page | sed 's|\\/|/|g' | sort -u) <(sort <<END
$probed two words.py
$probed -m discreet
$probed -c
$probed discreet.py
$(realpath host)
END
    )

    # This server starts after the target has written a title over its command line.
    start_server -p "$(pgrep -P "$(pgrep -P "$TARGET")" -f '^job SECRET')" -F 999
    get '/debug/pprof/profile?seconds=1' | gunzip >profiles
    get / -o page
    run -1 grep -l SECRET page profiles
    grep -q 'spin' profiles
}

@test "listening beyond loopback needs a token, or --no-token" {
    # In a network namespace of its own, so that nothing can reach it.
    # shellcheck disable=SC2034  # start_server reads it
    WRAPPER=(unshare --net sh -c 'ip link set lo up && exec "$@"' -)
    for address in :9464 0.0.0.0:9464 '[::]:9464' 192.0.2.1:9464; do
        run -2 "${WRAPPER[@]}" "$EVALSNOOP" serve --listen "$address" -- touch ran
        contains "$output" "--no-token"
    done
    [[ ! -e ran ]]
    echo secret >token
    LISTEN=:9464 serve_script work.py --token-file token
    LISTEN=:9464 start_server -p "$TARGET" --no-token
    for answer in "192.0.2.1 200" "$(uname -n) 200" "rebound.test 403"; do
        same "${answer% *} $(nsenter --net -t "$TRACER" curl -s --noproxy '*' -o /dev/null \
            -w '%{http_code}' -H "Host: ${answer% *}" http://127.0.0.1:9464/metrics)" "$answer"
    done

    run -0 unshare --net sh -c 'ip link set lo up && exec "$@"' - "$EVALSNOOP" serve -p "$TARGET" -d 10ms
    contains "$output" "listening on http://127.0.0.1:9464/"
    [[ $output != *warning* ]]
}

@test "a wrong address, a taken port and a bad token file are refused before anything runs" {
    for address in 9464 127.0.0.1 127.0.0.1: 127.0.0.1:65536 no-such-host:1 ::1:80 '[::1'; do
        run -2 "$EVALSNOOP" serve --listen "$address" -- touch ran
        contains "$output" "--listen cannot be"
    done
    serve_script work.py
    run -1 "$EVALSNOOP" serve --listen "${URL#http://}" -- touch ran
    contains "$output" "Address already in use"

    : >empty
    echo two words >words
    head -c 5000 /dev/zero | tr '\0' a >long
    for file in missing empty words long .; do
        run -1 "$EVALSNOOP" serve --listen 127.0.0.1:0 --token-file "$file" -- touch ran
        contains "$output" "hint: put one word"
    done
    run -2 "$EVALSNOOP" serve --listen 127.0.0.1:0 --duty 2s/1s -- touch ran
    [[ ! -e ran ]]
}
