# The first five minutes: every command that the README and the tutorials show, taken from their
# Markdown and run on the system's python3.

# bats file_tags=unprobed
load ../../support/helpers

TUTORIAL=$ROOT/docs/tutorial.md

teardown() {
    terminal kill-server 2>/dev/null || true
    end_processes
}

# Prints the commands of the Markdown on the standard input: each line of an `sh` block, and those
# after a prompt in a `console` block. Any other block might hide a command, and is an error.
commands() {
    awk '/^ *```/ { kind = inside ? "" : substr($1, 4); inside = !inside
                    if (inside && kind !~ /^(sh|console|diff)$/) exit 1
                    next }
         kind == "sh" || (kind == "console" && sub(/^\$ /, ""))'
}

# type_commands: runs them in this shell, and adds their output to the file `shown`.
type_commands() {
    local typed line PATH=$PWD/bin:${EVALSNOOP%/*}:${STOCK%/*}:$PATH
    typed=$(commands)
    while read -r -u 4 line; do
        echo "\$ $line" >&2
        eval "$line" >>shown 3>&- 4<&-
        # A reader sees that the service has started before typing on.
        if [[ $line == *' & PID=$!' ]]; then
            STARTED+=("$PID")
            eventually grep -qx serving shown
        fi
    done 4<<<"$typed"
}

# The tests are root already. Nothing may be installed on their host, and `top` needs a terminal.
sudo() {
    case "$1 $2" in
    'evalsnoop top') watch_top "$(command -v evalsnoop)" "${@:2}" ;;
    'evalsnoop '*) "$@" ;;
    'install '*) install -D "$2" -t "${3/#\/usr\/local/$PWD}" ;;
    *) echo "this test does not know how to run: sudo $*" >&2 && return 1 ;;
    esac
}

# The whole of `make test` would run these tests again, so it is narrowed to one small file.
make() (
    local options=(-s -C "$ROOT" "BUILD=$(realpath --relative-to "$ROOT" "$BUILD")")
    case $* in
    demo | setup | static) command make "${options[@]}" "$@" ;;
    test)
        PATH=${PATH//"$BATS_LIBEXEC:"/}
        unset "${!BATS_@}"
        command make "${options[@]}" test ON= TESTS=tests/e2e/harness/assertions.bats
        ;;
    *) echo "this test does not know how to run: make $*" >&2 && return 1 ;;
    esac
)

is_on_screen() {
    terminal capture-pane -p | grep -E -- "$1"
}

# watch_top COMMAND...: prints its first row of Python code, and quits it.
watch_top() {
    terminal new-session -d -x 100 -y 24 "${*@Q}; echo \"status \$?\"; read -r _"
    eventually is_on_screen '% .*\.py:'
    terminal send-keys q
    eventually is_on_screen 'status 0'
}

# The page's last command has ended its service with SIGTERM.
has_ended() {
    local status=0
    finish "$PID" || status=$?
    ((status == 128 + 15))
}

# bats test_tags=needs:static
@test "the README's commands build, install, launch and attach" {
    ln -s "$ROOT/examples" .
    ln -s "$BUILD" build
    rm -f build/demo.html
    type_commands <"$ROOT/README.md"
    has_ended

    grep -E '^100,000 .* handle \(.*shop.py' shown
    grep 'opcodes executed' shown
    grep 'allocator requests' shown
    grep -q Order.total build/demo.html
    cmp bin/evalsnoop build/static/evalsnoop
    grep -x '[1-9] passed, 0 failed' shown
    grep -q Order.total shop.html
    grep -E '^100,000 .* Order.discount \(' shown
    grep 'main (.*orders.py:.*await asyncio.gather' shown
    grep -E '^ *[1-9][0-9,]* .* fetch_stock \(' shown
}

# bats test_tags=core
@test "the tutorial's commands find the slow function, and confirm its fix" {
    cp "$ROOT/examples/parcels.py" .
    type_commands < <(sed '/^```diff/Q' "$TUTORIAL")
    sed '1,/^```diff/d' "$TUTORIAL" | sed '/^```/Q' | patch --quiet --fuzz 0 --unified parcels.py
    type_commands < <(sed -n '/^```diff/,$p' "$TUTORIAL")

    local calls='.lost == {} and (.functions | map({(.name): .calls}) | add | [.postage, .load_rates, .parse_rate])'
    holds before.json "$calls == [5000, 5000, 5000 * 200]"
    holds after.json "$calls == [5000, 1, 200]"
    same "$(grep 'parcels cost' shown)" "$(grep 'parcels cost' "$TUTORIAL")"
    contains "$(<"$TUTORIAL")" "$("$EVALSNOOP" diff before.json after.json)"
}

@test "the second tutorial's commands find the slow await and the blocking call" {
    take_priority
    cp "$ROOT/examples/orders.py" .
    type_commands <"$ROOT/docs/tutorial-async.md"
    has_ended

    local line
    line=$(grep -n 'await fetch_stock' orders.py | cut -d : -f 1)
    contains "$(<"$ROOT/docs/tutorial-async.md")" "line $line, \`await fetch_stock"
    grep 'main (orders.py:.*await asyncio.gather' shown
    grep "awaiting  *handle (orders.py:$line)" shown
    grep -A 2 '^Slowest calls of handle' shown | grep -E "order-[0-9]*37 +line $line: "
    grep -A 4 '^What blocks' shown | grep -E '[0-9]{3} ms  write_receipt'
}

# bats test_tags=check
@test "no other page is a tutorial, whose commands would go untested" {
    same "$(cd "$ROOT/docs" && echo tutorial*)" "tutorial-async.md tutorial.md"
}
