# `lines` puts counts only beside the text that ran.

# bats file_tags=cpython,agent
load ../../support/probes
load ../../support/recordings

OLD=$'def charge():\n    total = 1\n    return total\n'
NEW=$'def charge():\n    total = 2\n    return total\n'
SERVICE='import sys; sys.path.insert(0, sys.argv[1]); import billing
print("ready", flush=True); input(); [billing.charge() for _ in range(100)]'

# rendered LCOV: checks that genhtml accepts the file, and prints the names of the sources in it.
rendered() {
    genhtml -q -o html "$1" >&2 && sed -n 's|^SF:.*/||p' "$1" | sort | xargs
}

# shows_no_source: out.json has the counts of billing.py, and says that it has changed.
shows_no_source() {
    holds out.json '.source == [] and ([.lines[] | select(.line == 2)] | map([.count, .version])) == [[100, "changed"]]'
    contains "$("$EVALSNOOP" report out.json)" "No source: the file has changed"
}

# trace_service FOLDER COMMAND...: runs the command between the import and the attach.
trace_service() {
    start_target "$PYTHON" -c "$SERVICE" "$1"
    await ready
    "${@:2}"
    start_tracer lines -f charge -p "$TARGET" -o out.json
    tell
    finish "$TRACER"
}

@test "lines: a file that is edited after its import is not shown" {
    printf %s "$OLD" >billing.py
    "$EVALSNOOP" lines -f charge -o out.json -- "$PYTHON" -c "import billing, sys
with open('billing.py', 'a') as file: file.write('# deployed')
[billing.charge() for _ in range(100)]"
    # The loader may have been quick enough to read the old text.
    holds out.json 'all(.source[]; .text != "# deployed") and any(.lines[]; .count == 100)'
    [[ $(jq '.source | length' out.json) == 3 ]] || shows_no_source
}

@test "lines: a deploy before the attach is noticed, in place or by a link" {
    mkdir old new
    printf %s "$OLD" >old/billing.py
    printf %s "$NEW" >new/billing.py
    ln -s new current
    trace_service "$PWD/current" true
    holds out.json '.source[1].text == "    total = 2"'
    trace_service "$PWD/current" ln -sfn old current
    shows_no_source
    trace_service "$PWD/old" cp -p new/billing.py old
    shows_no_source
}

@test "lines: a module that is loaded again has the counts of each version apart" {
    printf %s "$OLD" >billing.py
    "$EVALSNOOP" lines -f charge -o out.json -- "$PYTHON" -c "import billing, importlib, os, sys
old = billing.charge
with open('billing.new', 'w') as file: file.write(sys.argv[1])
os.rename('billing.new', 'billing.py'); importlib.reload(billing)
[old() for _ in range(30)]; [billing.charge() for _ in range(50)]" "$NEW"
    # shellcheck disable=SC2016  # for jq
    holds out.json '(.source[] | select(.text == "    total = 2").version) as $new |
        [.lines[] | select(.line == 2) | [.version == $new, .count]] == [[true, 50], [false, 30]]'
}

# bats test_tags=once
@test "lines: two services with one path, and merged versions, each keep their own text" {
    mkdir one two app
    printf %s "$OLD" >one/billing.py
    printf %s "$NEW" >two/billing.py
    # shellcheck disable=SC2016  # for the inner shells
    service='mount --bind "$1" app && exec "$2" -c "import sys; sys.path.insert(0, \"app\"); import billing
[billing.charge() for _ in range($3)]"'
    # shellcheck disable=SC2016
    "$EVALSNOOP" lines -f charge -o both.json -- sh -c 'unshare -m sh -c "$0" - one "$1" 30 &
        unshare -m sh -c "$0" - two "$1" 50; wait' "$service" "$PYTHON"
    for name in one two; do
        cp "$name/billing.py" app
        "$EVALSNOOP" lines -f charge -o "$name.json" -- "$PYTHON" -c "import sys; sys.path.insert(0, 'app')
import billing; [billing.charge() for _ in range(${#name} * 10 + 20 * ('$name' == 'two'))]"
    done
    for recordings in both.json "one.json two.json"; do
        # shellcheck disable=SC2086  # one name or two
        run -0 squeezed "$EVALSNOOP" report $recordings
        [[ $output == *" 30 2 total = 1"* && $output == *" 50 2 total = 2"* && $output != *" 80 "* ]]
    done
    # Recordings without the key "version" cannot keep the two texts apart.
    jq -c 'del(.lines[].version, .source[].version)' one.json two.json >older.json
    run -0 "$EVALSNOOP" report older.json
    [[ $output == *"No source: the file has changed between"* && $output != *total* ]]
}

@test "lines: a relative name is resolved, and code with no file is named and left out of lcov" {
    mkdir job
    printf 'for i in range(40):\n    last = i\n' >job/job.py
    printf '# one line\n\n\n' >template.txt
    run -0 "$EVALSNOOP" lines -f '*job.py:*' -f '*made.py:*' -f '*.txt:*' -o out.lcov -- "$PYTHON" -c "import os, runpy
exec(compile('a = 1', '/no/such/made.py', 'exec')); exec(compile('a = 1\n' * 9, 'template.txt', 'exec'))
os.chdir('job'); runpy.run_path('./job.py'); os.chdir('/')"
    contains "$output" "since the code has no file: /no/such/made.py"
    contains "$output" "not compiled from it: $PWD/template.txt"
    same "$(rendered out.lcov)" job.py
    contains "$(<out.lcov)" "SF:$PWD/job/job.py"$'\nDA:1,41\nDA:2,40'
}

# bats test_tags=once
@test "lines: lcov has a file only where its text is now, which may be a checkout" {
    mkdir -p image/shop checkout/shop
    printf %s "$OLD" | tee image/shop/billing.py >checkout/shop/billing.py
    trace_service "$PWD/image/shop" true
    printf %s "$NEW" >image/shop/billing.py
    run -1 "$EVALSNOOP" report out.json -o out.lcov
    contains "$output" "is not there now, nor below the working folder: $PWD/image/shop/billing.py"
    contains "$output" "in a checkout"
    [[ ! -e out.lcov ]]
    cd checkout
    "$EVALSNOOP" report ../out.json -o out.lcov
    grep -x "SF:$PWD/shop/billing.py" out.lcov
    same "$(rendered out.lcov)" billing.py
}

@test "lines: a thread that is stuck in C has lost no count" {
    attach lines -f looped -- stuck.py in_c
    tell
    await stuck
    stop_tracer
    holds out.json ".lines[] | select(.line == $(line_of stuck.py 'in range(1234)')).count == 1235"
    nothing_lost
}

@test "lines: code from before the attach does not take the text of a later import" {
    for again in "importlib.reload(billing)" "del sys.modules['billing']; import billing"; do
        printf %s "$OLD" >billing.py
        start_target "$PYTHON" -B -c "import billing, importlib, sys
old = billing.charge; print('ready', flush=True); input()
with open('billing.py', 'w') as file: file.write(sys.argv[1])
$again
[old() for _ in range(30)]; [billing.charge() for _ in range(50)]" "$NEW"
        await ready
        start_tracer lines -f charge -p "$TARGET" -o out.json
        tell
        finish "$TRACER"
        holds out.json '[.lines[] | select(.line == 2 and .count > 0) | [.version == "changed", .count]] ==
            [[false, 50], [true, 30]] and .source[1].text == "    total = 2"'
    done
}

@test "lines: a relative name is not looked up in a folder that the program has moved to" {
    mkdir other
    printf %s "$OLD" >billing.py
    printf %s "$NEW" >other/billing.py
    start_target "$PYTHON" -c "import os, runpy
charge = runpy.run_path('billing.py')['charge']; os.chdir('other')
print('ready', flush=True); input(); [charge() for _ in range(100)]"
    await ready
    start_tracer lines -f charge -p "$TARGET" -o out.json
    tell
    finish "$TRACER"
    shows_no_source
}

# bats test_tags=once
@test "lines: with -i, lcov holds the sum, less a file that has gone since, and is never empty" {
    printf %s "$OLD" | tee billing.py >passing.py
    start_target "$PYTHON" -c "import billing, passing
for modules in [billing, passing], [billing]:
    print('ready', flush=True); input(); [module.charge() for module in modules * 100]"
    await ready
    start_tracer lines -f charge -p "$TARGET" -i 100ms -o out.lcov
    tell
    await ready
    eventually grep -q passing.py out.lcov
    rm passing.py
    tell
    finish "$TRACER"
    same "$(rendered out.lcov) $(grep DA:2, out.lcov)" "billing.py DA:2,200"
    run -0 "$EVALSNOOP" lines -f nothing -i 100ms -o empty.lcov -- "$PYTHON" -c pass
    contains "$output" "warning: no file that ran can go in an lcov file"
    [[ ! -e empty.lcov ]]
}
