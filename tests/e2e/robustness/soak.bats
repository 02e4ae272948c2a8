# A short form of `make soak`.
# bats file_tags=cpython

load ../../support/helpers

@test "a third of 30 overlapping tracers are killed, and the target comes to no harm" {
    run -0 /usr/bin/python3 "$ROOT/tests/support/soak.py" "$EVALSNOOP" "$PYTHON" --cycles 30 --seed 1 3>&-
    contains "$output" "30 cycles, 10 ended by SIGKILL"
}
