# The helpers of the tests must be able to fail.

# bats file_tags=check
load ../../support/helpers

@test "holds and same do not pass on a figure that is missing" {
    echo '{"there": 3, "none": []}' >out.json
    holds out.json '.there < 4 and .there <= 3 and .there > 2 and .there >= 3 and (.missing > 0 | not)'
    for filter in '.missing < 1' '.missing <= 1' '1 > .missing' '.missing >= .missing' '.none[] == 1' \
        '.there < 3' '.there > 3'; do
        run -1 holds out.json "$filter"
    done
    run -1 same "$(jq .missing out.json)" "$(jq .absent out.json)"
}
