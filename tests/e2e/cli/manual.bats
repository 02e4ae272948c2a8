# What the manual names exists. tutorial.bats runs its commands.

# bats file_tags=check
# shellcheck disable=SC2016  # the backticks are Markdown's
load ../../support/helpers

check_docs() {
    python3 "$ROOT/tests/support/check_docs.py"
}

@test "every link, path and make target of the manual exists, and every page that a source names" {
    cd "$ROOT"
    check_docs
}

@test "the check of the manual finds each kind of fault" {
    local folder=docs # so that this file names no page that is missing
    mkdir "$folder" src
    echo 'all: ## build' >Makefile
    printf '%s\n' '# A `big` page, too' '```sh' '# Comment' 'make all BENCHES=gone && make gone' '```' >"$folder/page.md"
    echo '`src/main.c` and `src/gone.c` make sense' >"$folder/orphan.md"
    echo "[a]($folder/page.md#a-big-page-too) [b]($folder/page.md#comment) [c](gone.md)" >README.md
    echo "/* $folder/page.md, $folder/gone.md */" >src/main.c
    run -1 check_docs
    same "$output" "README.md links to #comment, which is no heading of $folder/page.md
README.md links to gone.md, which does not exist
$folder/orphan.md names src/gone.c, which does not exist
$folder/page.md names \`make gone\`, which is no target
$folder/page.md names BENCHES=gone, which is no benchmark
README.md has no link to $folder/orphan.md
src/main.c names $folder/gone.md, which does not exist"
}

# Prints "VERB OPTION" for each option in a command of the manual, up to any launched command.
options_shown() {
    grep -rhoP --include '*.md' '(^|^\$ |`|sudo )evalsnoop \K[a-z]+ [^`#&|]*' "$ROOT"/{README.md,docs} |
        awk '{ for (i = 2; i <= NF && $i != "--"; i++) if ($i ~ /^--?[a-zA-Z]/) print $1, $i }' | sort -u
}

@test "every option that the manual gives a verb is in that verb's help" {
    local verb option
    options_shown >shown
    grep -x 'calls --slowest' shown
    while read -r verb option; do
        [[ -f $verb.help ]] || "$EVALSNOOP" "$verb" --help >"$verb.help"
        grep -qE -- " ${option}[ ,]" "$verb.help" || { echo "$verb has no $option" && return 1; }
    done <shown
}

@test "the page on loss has every reason, and no other" {
    diff <(grep -oP '^    X\(\w+, "\K\w+' "$ROOT"/include/losses.h | sort) \
        <(grep -oP '^\| `[^|]+' "$ROOT/docs/loss.md" | grep -oP '\w+' | sort)
}
