#compdef evalsnoop
# Zsh completion for evalsnoop. It asks the binary, so it knows just what that release offers.

local -a answer offers
answer=("${(@f)$(${(Q)words[1]/#\~\//$HOME/} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")

if [[ $answer[1] == words ]]; then
    # _describe takes a colon, not a tab, before the meaning.
    offers=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
    _describe evalsnoop offers
    return
fi

compset -P 1 '--*='
case $answer[1] in
programs) _command_names -e ;;
pids) _pids ;;
*) _files ;;
esac
