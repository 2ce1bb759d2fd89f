#!/usr/bin/env bats
# The manual pages, the completions and the rules' page keep up with the program.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

PATH=$build/src:$PATH

commands() {
    gpufence --help | awk '/^  [a-z]/ { print $1 }'
}

options_of() {
    "$@" --help | sed -n '/^Application Options/,$p' | grep -oP '^  (-., )?\K--[a-z-]+'
}

# section PAGE HEADING: from the heading that starts so, up to the next.
section() {
    heading=$2 awk '/^##? / { sub(/^##? /, ""); inside = index($0 " ", ENVIRON["heading"] " ") == 1 } inside' \
        "$top/man/$1.scd"
}

# The word is on a line of the text, in bold.
has_in_bold() {
    contains "$1" "*$2*"
}

# bash_offers WORD...: what bash would complete the last to.
bash_offers() {
    # shellcheck source=SCRIPTDIR/../../completion/gpufence.bash
    source "$top/completion/gpufence.bash"
    COMP_WORDS=(gpufence "$@") COMP_CWORD=$#
    _gpufence gpufence "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# offers_each OFFER WORDS
offers_each() {
    local word
    [[ -n $2 ]] || fail 'there are no words to look for' || return
    for word in $2; do contains " $1 " " $word " || return; done
}

@test "gpufence(1) has each command with its options, and gpufenced(8) its own" {
    local command option text common
    common=$(section gpufence.1 'COMMON OPTIONS')
    contains "$(commands)" check
    for command in $(commands); do
        text=$(section gpufence.1 "$command")
        [[ -n $text ]] || fail "no section on $command"
        [[ $common != *"*$command*"* ]] || text+=$common
        for option in $(options_of gpufence "$command"); do has_in_bold "$text" "$option"; done
    done
    for option in $(options_of gpufenced); do has_in_bold "$(section gpufenced.8 SYNOPSIS)" "$option"; done
}

@test "gpufence.conf(5) has each key, under its group" {
    local keys group key
    keys=$(sed -En 's/PARTITION_PREFIX "/"partition /; s/^    \{"([^"]+)", "([^"]+)",.*/\2 \1/p' \
        "$top/src/conf/settings-file.c")
    contains "$keys" 'cpus_per_gpu partition NAME'
    while read -r key group; do
        has_in_bold "$(section gpufence.conf.5 "[$group]")" "$key"
    done <<<"$keys"
}

@test "bash completes each command, option, verb and rule" {
    offers_each "$(bash_offers '')" "$(commands)"
    for command in $(commands); do
        offers_each "$(bash_offers "$command" --)" "--help $(options_of gpufence "$command")"
    done
    equal "$(bash_offers fence '')" 'enforce audit off status log'
    equal "$(bash_offers policy '')" try
    equal "$(bash_offers explain gpu-unm)" gpu-unmanaged
    equal "$(bash_offers check --fail-on w)" warning
    equal "$(bash_offers check --color = a)" 'auto always'
    equal "$(bash_offers check '')" ''
}

@test "so does zsh" {
    command -v zsh >/dev/null || skip 'it needs zsh'
    local names offers at
    mapfile -t names < <(commands)
    local lines=("${names[@]/%/ --}" '' 'fence ' 'explain gpu-unm' 'check --fail-on=w')
    mapfile -t offers < <(timeout 100 zsh -f "$top/tests/helpers/complete.zsh" "$top/completion" \
        "${lines[@]/#/gpufence }")
    for at in "${!names[@]}"; do
        offers_each "${offers[at]}" "--help $(options_of gpufence "${names[at]}")"
    done
    offers_each "${offers[-4]}" "${names[*]}"
    offers_each "${offers[-3]}" 'enforce audit off status log'
    offers_each "${offers[-2]}" gpu-unmanaged
    offers_each "${offers[-1]}" warning
}

@test "the pages and completions are installed under the prefix" {
    command -v scdoc >/dev/null || skip 'it needs scdoc'
    local file installed
    installed=$(meson introspect --installed "$build" | jq --raw-output '.[]')
    for file in man/man{1/gpufence.1,5/gpufence.conf.5,8/gpufenced.8} \
        bash-completion/completions/gpufence zsh/site-functions/_gpufence; do
        contains "$installed" "/usr/local/share/$file"
    done
}

@test "docs/rules.md lists what the rules' table has" {
    GPUFENCE_BUILD=$build "$top/scripts/rules-page" --check || fail 'run scripts/rules-page'
}

@test "each link in the manual leads to a file, and to a heading in it" {
    local page link target checked=0
    for page in "$top"/*.md "$top"/docs/*.md; do
        while read -r link; do
            target=${page%/*}/${link%%#*}
            [[ $link != '#'* ]] || target=$page
            [[ -e $target ]] || fail "$page: no file for $link"
            [[ $link != *'#'* ]] ||
                sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; p}' "$target" | grep -Fixq -- "${link#*#}" ||
                fail "$page: no heading for $link"
            checked=$((checked + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
    ((checked > 50))
}
