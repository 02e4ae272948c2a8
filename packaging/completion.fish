# Fish completion for evalsnoop. It asks the binary, so it knows just what that release offers.

function __evalsnoop_ask
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l typed (commandline --cut-at-cursor --current-token)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    command --query $program; and $program --complete $words[2..] "$typed" 2>/dev/null
end

function __evalsnoop_offer
    set -l answer (__evalsnoop_ask)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case programs
            __fish_complete_command
        case pids
            __fish_complete_pids
    end
end

complete --command evalsnoop --no-files --arguments '(__evalsnoop_offer)'
complete --command evalsnoop --force-files --condition 'contains -- files (__evalsnoop_ask)[1]'
