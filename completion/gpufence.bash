# Completion for gpufence(1). Commands, options and their choices come from the program's own help.
# shellcheck shell=bash

# _gpufence_words PROGRAM COMMAND PREVIOUS CURRENT: what may come next. Nothing stands for a path.
_gpufence_words() {
    if [[ -z $2 ]]; then
        "$1" --help | awk '/^  [a-z]/ { print $1 } END { print "--help --version" }'
    elif [[ $4 == -* ]]; then
        "$1" "$2" --help | sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p'
    elif [[ $3 == --color ]]; then
        echo auto always never
    elif [[ $3 == --fail-on ]]; then
        echo error warning note
    elif [[ $3 == --format ]]; then
        echo text json prometheus
    elif [[ $3 == --via ]]; then
        echo clush ssh srun
    elif [[ $2 == explain ]]; then
        "$1" explain | cut -d ' ' -f 1
    elif [[ $3 == policy ]]; then
        echo try
    elif [[ $2 == "$3" ]]; then
        "$1" "$2" --help | sed -En '2s/.* \[OPTION[^ ]* \[?([a-z|]+).*/\1/p' | tr '|' ' '
    fi
}

_gpufence() {
    local command=${COMP_WORDS[1]} current=$2 previous=$3
    ((COMP_CWORD > 1)) || command=
    # Readline splits --option=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    mapfile -t COMPREPLY < <(
        compgen -W "$(_gpufence_words "${1/#\~/$HOME}" "$command" "$previous" "$current" 2>/dev/null)" -- "$current"
    )
}

complete -o default -F _gpufence gpufence
