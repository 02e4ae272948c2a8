# The first five minutes: `make demo` and docs/tutorial.md, on the system's python3.

# bats file_tags=unprobed
load ../../support/helpers

TUTORIAL=$ROOT/docs/tutorial.md

# type_commands: runs each line of the standard input that begins with a prompt.
type_commands() {
    PATH=${EVALSNOOP%/*}:${STOCK%/*}:$PATH bash -ec "$(sed -nE 's/^\$ (sudo )?//p')"
}

# bats test_tags=core
@test "the tutorial's commands find the slow function, and confirm its fix" {
    cp "$ROOT/examples/parcels.py" .
    sed '/^```diff/q' "$TUTORIAL" | type_commands >shown
    sed '1,/^```diff/d' "$TUTORIAL" | sed '/^```/Q' | patch --quiet --fuzz 0 --unified parcels.py
    sed '1,/^```diff/d' "$TUTORIAL" | type_commands >>shown

    local calls='.lost == {} and (.functions | map({(.name): .calls}) | add | [.postage, .load_rates, .parse_rate])'
    holds before.json "$calls == [5000, 5000, 5000 * 200]"
    holds after.json "$calls == [5000, 1, 200]"
    same "$(grep 'parcels cost' shown)" "$(grep 'parcels cost' "$TUTORIAL")"
    contains "$(<"$TUTORIAL")" "$("$EVALSNOOP" diff before.json after.json)"
}

@test "the second tutorial's commands find the slow await and the blocking call" {
    take_priority
    cp "$ROOT/examples/orders.py" .
    start_target "$STOCK" orders.py
    await serving
    PID=$TARGET type_commands <"$ROOT/docs/tutorial-async.md" >shown

    local line
    line=$(grep -n 'await fetch_stock' orders.py | cut -d : -f 1)
    contains "$(<"$ROOT/docs/tutorial-async.md")" "line $line, \`await fetch_stock"
    grep 'main (orders.py:.*await asyncio.gather' shown
    grep "awaiting  *handle (orders.py:$line)" shown
    grep -A 2 '^Slowest calls of handle' shown | grep -E "order-[0-9]*37 +line $line: "
    grep -A 4 '^What blocks' shown | grep -E '[0-9]{3} ms  write_receipt'
}

@test "the demo counts the example, and leaves a page" {
    ln -s "$ROOT/examples" "$EVALSNOOP" .
    run -0 "$ROOT/scripts/demo.sh" ./evalsnoop "$STOCK"
    grep -E '^100,000 .* handle \(shop.py' <<<"$output"
    contains "$output" "opcodes executed"
    contains "$output" "allocator requests"
    contains "$(<demo.html)" "Order.total"
}
