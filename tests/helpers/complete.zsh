# zsh -f complete.zsh FOLDER LINE...: types each line and a tab at a real zsh that has that folder's
# completions, and prints a line of what it offers.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D"
zpty -w shell 'compadd() {
    local -a found
    if [[ ${@[1,(i)(-|--)]} == *-(O|A|D)\ * ]]; then builtin compadd "$@"; return; fi
    builtin compadd -O found "$@"
    offered+=($found)
}'
zpty -w shell 'offer() { offered=(); zle complete-word; print "\n<<""= $offered>>"; BUFFER= }'
zpty -w shell 'zle -N offer; bindkey "^I" offer'
for line in $@[2,-1]; do
    zpty -w -n shell $line$'\t'
    zpty -r -m shell answer '*<<= *>>*'
    print -r -- ${${answer##*<<= }%%>>*}
done
zpty -d shell
