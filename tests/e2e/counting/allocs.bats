# `allocs`: objects by type, and requests by size.

# bats file_tags=cpython,core,stock
load ../../support/probes

allocate() {
    attach allocs -- allocations.py
    tell "$1"
    await "done"
    stop_tracer_when_blocked
    nothing_lost
    mv out.json "$1.json"
}

# added TABLE SELECTOR KEY: what 1,000 more rounds add.
added() {
    jq -s "map([.$1[] | select($2).$3] | add // 0) | .[1] - .[0]" 1000.json 2000.json
}

size_of() {
    "$PYTHON" -c "import sys; print(1000 * sys.getsizeof($1))"
}

# bats test_tags=since:313
@test "allocs: counts and bytes by type are exact, free lists included" {
    allocate 1000
    allocate 2000
    for type in float tuple list bytes Order.Line; do
        echo "$type"
        same "$(added types ".name == \"$type\"" count)" 1000
    done
    same "$(added types '.name == "float"' bytes)" "$(size_of 1.5)"
    same "$(added types '.name == "tuple"' bytes)" "$(size_of '(1, 2, 3)')"
    same "$(added types '.name == "list"' bytes)" "$(size_of '[]')"
    same "$(added types '.name == "bytes"' bytes)" "$(size_of 'bytes(70000)')"
    holds 1000.json '.types[] | select(.name == "Order.Line").module == "__main__"'
}

# bats test_tags=arm64
@test "allocs: requests fall in their size class" {
    allocate 1000
    allocate 2000
    same "$(added sizes '.max_bytes == 131072' count)" 1000
    same "$(added sizes '.max_bytes == 131072' bytes)" "$(size_of 'bytes(70000)')"
    holds 2000.json 'all(.sizes[]; .bytes <= .count * .max_bytes)'
}

# bats test_tags=since:313
@test "allocs: an object keeps its size when a collection runs while it is made" {
    launch allocs -- memory.py collecting 1
    one=$(figure types Row bytes)
    launch allocs -- memory.py collecting 1000
    same "$(figure types Row bytes)" $((1000 * one))
    ((one >= $(size_of '(1, 2, 3, 4, 5)') / 1000))
}

# bats test_tags=micropython,since:313
@test "allocs: 100 classes at reused addresses keep their own counts" {
    launch allocs -- semantics.py address_reuse
    holds out.json '[.types[] | select(.name | startswith("Made"))] |
        length == 100 and all(.name == "Made\(.count)")'
}

# bats test_tags=since:313
@test "allocs: more types than the cache holds, beside tuples from free lists, keep their own sizes" {
    local totals
    totals=$("$EVALSNOOP" allocs -o out.json -- "$PYTHON" "$TARGETS/menagerie.py" 0)
    mv out.json none.json
    totals=$("$EVALSNOOP" allocs -o out.json -- "$PYTHON" "$TARGETS/menagerie.py" 1)
    holds out.json '[.types[] | select(.name | startswith("Kind"))] |
        length == 1500 and all(.count == 10 * (.name[4:] | tonumber % 7 + 1)) and
        (map(.bytes) | add) == '"${totals% *}"
    same "$(jq -s 'map(.types[] | select(.name == "tuple").bytes) | .[1] - .[0]' none.json out.json)" "${totals#* }"
}

# bats test_tags=since:313
@test "allocs: names of any width are kept apart" {
    launch allocs -- semantics.py names
    holds out.json '[.types[] | select(.module == "names").name] | sort ==
        (["plain", "café", "日本語", "snake🐍", "x" * 299 + "a", "x" * 299 + "b"] | sort)'
}

# bats test_tags=since:313
@test "allocs: the text can be ordered by bytes" {
    run -0 "$EVALSNOOP" allocs --sort bytes -n 1 -- "$PYTHON" -c 'bytes(50 << 20)'
    [[ $output =~ bytes\ +[0-9,]+\ +50\.[0-9]\ MiB ]]
    [[ $output =~ 64\.0\ MiB\ +1\ +50\.0\ MiB ]]
}
