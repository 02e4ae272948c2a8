# For tests on interpreters that are built from tests/vm/.
# shellcheck disable=SC2034  # the variables are for the files that load this one

ROUNDS_PROGRAM=$ROOT/tests/vm/rounds.tiny
STRICT=(-O2 -Wall -Wextra -Wpedantic -Werror)

# follow_guide STEPS FILE: writes the tiny VM, with the first STEPS patches of docs/dev/adapters.md.
follow_guide() {
    local step
    cp "$ROOT/tests/vm/tiny.c" "$2"
    for ((step = 1; step <= $1; step++)); do
        awk -v step="$step" '/^```/ { inside = $0 == "```diff" && ++seen == step; next } inside' \
            "$ROOT/docs/dev/adapters.md" | patch --quiet --fuzz 0 --unified "$2"
    done
}
