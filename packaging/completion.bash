# Bash completion for evalsnoop. It asks the binary, so it knows just what that release offers.

_evalsnoop() {
    local program=${1/#\~\//$HOME/} typed=$2 word before=() answer
    # Bash makes three words of --format=json.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || before+=("$word")
    done
    mapfile -t answer < <("$program" --complete "${before[@]}" "$typed" 2>/dev/null)
    case ${answer[0]:-} in
    words)
        answer=("${answer[@]:1}")
        COMPREPLY=("${answer[@]%%$'\t'*}")
        ;;
    programs) mapfile -t COMPREPLY < <(compgen -c -- "$typed") ;;
    pids) mapfile -t COMPREPLY < <(compgen -W "$(cd /proc && echo [0-9]*)" -- "$typed") ;;
    *) compopt -o default ;;
    esac
}

complete -F _evalsnoop evalsnoop
