# Bash completion for evalsnoop. It asks the binary, so it knows just what that release offers.

_evalsnoop_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_evalsnoop() {
    local program=$1 word=$2 previous=$3 i help line
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    if ((COMP_CWORD == 1)); then
        _evalsnoop_offer "--help --version
            $("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')" "$word"
        return
    fi

    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -E '^ +(-., )?--')
    if [[ $word == -* ]]; then
        _evalsnoop_offer "$(sed -E 's/^ +(-., )?(--[^ ]+).*/\2/' <<<"$help")" "$word"
    elif [[ ${COMP_WORDS[1]} == prepare ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "${word:-python}")
    elif [[ $previous == -p || $previous == --pid ]]; then
        _evalsnoop_offer "$(cd /proc && echo [0-9]*)" "$word"
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        # An option's choices are the list that ends its line of help.
        line=$(grep -E "^ +(-., )?$previous [A-Z]" <<<"$help" | sed -E 's/ \(default.*//; s/ or /, /')
        if [[ $line =~ (:\ |\ \ )([a-z0-9-]+(,\ [a-z0-9-]+)+)$ ]]; then
            _evalsnoop_offer "${BASH_REMATCH[2]//,/}" "$word"
        fi
    fi
}

complete -o default -F _evalsnoop evalsnoop
