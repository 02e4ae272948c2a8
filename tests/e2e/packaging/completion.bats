# Completion. The binary knows what fits, and the script of each shell asks it.

# bats file_tags=unprobed
load ../../support/helpers

# offers WORD...: what the binary offers for the last word, on one line.
offers() {
    "$EVALSNOOP" --complete "$@" | cut -f 1 | xargs
}

# bats test_tags=check,sanitized
@test "every verb and every option of the help is offered" {
    verbs=$("$EVALSNOOP" --help | awk '/^  [a-z]/ { print $1 }' | xargs)
    contains "$verbs" "opcodes allocs"
    same "$(offers '')" "words $verbs"
    for verb in $verbs; do
        same "$(offers "$verb" -)" "words $("$EVALSNOOP" "$verb" --help | sed -nE 's/^ +(-., )?(--[^ ]+).*/\2/p' | xargs)"
    done
}

# bats test_tags=check,sanitized
@test "an option's choices are offered, and otherwise the kind of word that belongs there" {
    same "$(offers trace --format '')" "words text jsonl chrome pfw json html csv"
    same "$(offers diff --format s)" "words svg"
    same "$(offers calls --format=spe)" "words --format=speedscope"
    same "$(offers record --event c)" "words c-calls"
    same "$(offers calls -d '')" words
    same "$(offers calls -p '') $(offers calls --output=) $(offers report '')" "pids files files"
    same "$(offers prepare '') $(offers calls -- '') $(offers calls -- python3 --fun)" "programs programs files"
    same "$(offers nonsense --) $(offers calls --nonsense=)" "words words"
    same "$(offers help opc) $(offers --v)" "words opcodes words --version"
}

# bats test_tags=check
@test "the keys that are offered for --sort are those that the verb takes" {
    for verb in opcodes allocs calls gc gil profile; do
        run -2 "$EVALSNOOP" "$verb" --sort nonsense -p 1
        keys=${output##*: }
        same "$(offers "$verb" --sort '')" "words ${keys//,/}"
    done
}

# Each line is typed with a tab after it, and must turn into the words after the bar.
typings() {
    cat <<END
opc|opcodes
calls --fun|calls --function
calls --sort sel|calls --sort self
calls --format=spe|calls --format=speedscope
report first.js|report first.json
calls --output=first.js|calls --output=first.json
calls --cgroup 'a b' -o sec|calls --cgroup a b -o second one.json
calls -d first.js|calls -d first.js
calls -- my-own-pyt|calls -- my-own-python
calls -- python3 first.js|calls -- python3 first.json
END
}

# completes_in COMMAND: that shell is typed at on a terminal. After the tab, Ctrl-A goes to the start
# of the line, where a program is put that notes the words.
completes_in() {
    mkdir bin
    ln -s "$EVALSNOOP" bin/evalsnoop
    # shellcheck disable=SC2016  # for that script
    printf '#!/bin/sh\nshift; echo "$*" >>completed\n' >bin/note
    touch first.json "second one.json" bin/my-own-python
    chmod +x bin/{note,my-own-python}
    { typings | sed 's/^/evalsnoop /; s/|.*/\t\x01note /'; echo exit; } >keys
    HOME=$PWD XDG_CONFIG_HOME=$PWD XDG_DATA_HOME=$PWD PATH=$PWD/bin:/usr/bin:/bin TERM=vt100 SHELL=/bin/sh \
        timeout "$PATIENCE" script -qec "$1" /dev/null <keys >screen
    same "$(<completed)" "$(typings | cut -d '|' -f 2)"
}

# bats test_tags=check
@test "bash completes" {
    completes_in "bash --rcfile '$ROOT/packaging/completion.bash'"
}

@test "zsh completes" {
    mkdir functions
    cp "$ROOT/packaging/completion.zsh" functions/_evalsnoop
    # shellcheck disable=SC2016  # for zsh
    echo 'fpath=(~/functions $fpath); autoload compinit; compinit -uD; bindkey -e' >.zshrc
    completes_in zsh
}

@test "fish completes" {
    # Without the second folder, fish begins to read every manual page in the background.
    mkdir -p fish/{completions,generated_completions}
    cp "$ROOT/packaging/completion.fish" fish/completions/evalsnoop.fish
    completes_in fish
}
