# What text reports say, and how they end.

# bats file_tags=check
load ../../support/helpers
load ../../support/recordings

@test "an estimate is marked, and has its count of samples" {
    recording leaks
    recording gil
    recording calls
    run -0 squeezed "$EVALSNOOP" report leaks.json
    contains "$output" "~512 KiB 100.0% ~10 1 keep (app.py:2)"
    contains "$output" "100 objects created, 13.2 KiB"
    contains "$output" "~ marks an estimate."
    run -0 squeezed "$EVALSNOOP" report gil.json
    contains "$output" " 2.00 s 99.8% hog crunch (app.py:2)"
    contains "$output" "~4.00 ms 0.2% 4 polite reply (app.py:11)"
    edit calls.json '.lost.duty_off_ms = 900' scaled.json
    contains "$(squeezed "$EVALSNOOP" report scaled.json)" "~30 ~3.00 s ~3.00 s 1.02 us"
    [[ $("$EVALSNOOP" report calls.json) != *~* ]]
}

@test "--explain says what each figure means, in the words of the page" {
    recording gil
    "$EVALSNOOP" report gil.json -o page.html
    COLUMNS=1000 "$EVALSNOOP" report gil.json --explain | sed -n 's/^  [A-Z0-9 ]*: //p' >meanings
    (($(wc -l <meanings) >= 9))
    while read -r meaning; do
        grep -qF "$meaning" page.html
    done <meanings
}

@test "--table shows that table alone" {
    recording calls
    recording opcodes
    recording allocs
    recording gil
    run -0 squeezed "$EVALSNOOP" report calls.json --table edges
    contains "$output" " 27 2.00 s 2.00 s walk (tree.py:5) walk (tree.py:5)"
    [[ $output != *P99* ]]
    while read -r name table has lacks; do
        run -0 "$EVALSNOOP" report "$name.json" --table "$table"
        [[ $output == *"$has"* && $output != *"$lacks"* ]]
    done <<'END'
opcodes pairs FIRST executed
allocs sizes requests tuple
gil stacks HOLDER WAITS
END
}

@test "paths begin at their import root, unless two would then read alike" {
    recording calls
    edit calls.json '.edges = [] | .functions = [.functions[0] + ({file: (
        "/srv/app/main.py", "/srv/app/shop/views.py", "/opt/lib/tools/__init__.py",
        "/opt/env/lib/python3.13/site-packages/flask/app.py", "/usr/lib/python3.13/json/decoder.py",
        "/one/job.py", "/two/job.py")})]' paths.json
    same "$("$EVALSNOOP" report paths.json | sed -n 's/.*main (\(.*\):1)/\1/p' | sort | xargs)" \
        "/one/job.py /two/job.py flask/app.py json/decoder.py main.py shop/views.py tools/__init__.py"
    contains "$("$EVALSNOOP" report paths.json --full-paths)" "(/srv/app/shop/views.py:1)"
}

@test "text fits the terminal, and keeps its figures" {
    requires script
    for verb in profile calls opcodes allocs; do
        recording awkward "$verb"
        edit "$verb.json" '.lost = {}' whole.json
        script -qec "stty cols 90; '$EVALSNOOP' report whole.json -n 0" /dev/null | tr -d '\r' >shown
        same "$(LC_ALL=C.UTF-8 wc -L <shown)" 90
        grep -qE 'x…x+2(:1\))?( |$)' shown
    done
    contains "$(<shown)" "  25  "
}

@test "on a narrow terminal, lesser figures and then paths give way to names" {
    recording calls
    edit calls.json '.functions[0] += {name: "OrderRepository.find_by_name", file: "a/long/way/down.py"}' long.json
    run -0 squeezed env COLUMNS=80 "$EVALSNOOP" report long.json
    contains "$output" " OrderRepository.find_by_name"
    [[ $output == *"SELF P50 "*"P99 "* && $output != *MIN* ]]
    contains "$(squeezed env COLUMNS=80 "$EVALSNOOP" report long.json --sort min)" "SELF MIN P50"
}

@test "one of a thing is said in the singular" {
    recording waits
    recording gil
    edit waits.json 'del(.stacks[1]) | .lost = {stack_cut: 1, events: 2}' one.json
    run -0 "$EVALSNOOP" report one.json
    contains "$output" "1 wait, for 900 ms"
    contains "$output" "1 stack was too deep; its outer frames"
    contains "$output" "2 events are missing"
    contains "$("$EVALSNOOP" report gil.json)" "1 wait for the GIL"
}

@test "without enough memory there is a message, and no draft" {
    [[ -z ${LOADER_BUILD:-} ]] || skip "a sanitizer needs all the address space"
    recording large 30000
    mkdir out
    refused=0
    for ((megabytes = 24; megabytes < 200; megabytes += 1)); do
        prlimit --as=$((megabytes << 20)) "$EVALSNOOP" --version >/dev/null 2>&1 || continue
        run prlimit --as=$((megabytes << 20)) "$EVALSNOOP" report 30000.json -o out/page.html
        ((status != 0)) || break
        same "$status $(ls -A out)" "1 "
        contains "$output" $'evalsnoop: out of memory\nhint: '
        refused=$((refused + 1))
    done
    ((refused > 2))
    same "$status $(tail -n 1 out/page.html)" "0 </script>"
}
