# What every Bats suite shares: the programs under test, and assertions on their output.
# shellcheck shell=bash

top=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
export build=${GPUFENCE_BUILD:-$top/build}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "got:      $1"
}

contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

lacks() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# Runs a command, and keeps all that it prints in $printed. Fails unless it exits with the status.
exits() {
    local wanted=$1 status=0
    shift
    printed=$("$@" 2>&1) || status=$?
    ((status == wanted)) || fail "expected status $wanted, got $status from: $*" "$printed"
}

says() {
    contains "$printed" "$1"
}

# For what must be absent. Inside "$(...)", a command that never ran would pass for one that is silent.
prints_nothing() {
    local output
    output=$("$@") || fail "status $? from: $*" || return
    equal "$output" ''
}

# prints_no TEXT COMMAND...
prints_no() {
    local output
    output=$("${@:2}") || fail "status $? from: ${*:2}" || return
    lacks "$output" "$1"
}

# These keep a command's JSON in $report, for the assertions below.
audit() {
    audited=("$@")
    report=$(gpufence check --json "$@") || (($? == 1))
}

list_gpus() {
    report=$(gpufence who --json "$@")
}

# Compares what a jq filter makes of the report, in compact form.
reports() {
    local got
    got=$(jq --compact-output --raw-output "$1" <<<"$report")
    [[ $got == "$2" ]] || fail "$1" "expected: $2" "got:      $got" "$(jq -c . <<<"$report")"
}

# fires RULE SEVERITY [TEXT...]: there is such a finding, and each text is somewhere in them.
fires() {
    local found text
    found=$(jq --raw-output --arg rule "$1" --arg severity "$2" \
        '.findings[] | select(.rule == $rule and .severity == $severity) | .. | strings' <<<"$report")
    [[ -n $found ]] || fail "expected $2[$1] in:" "$(jq -c . <<<"$report")" || return
    for text in "${@:3}"; do
        contains "$found" "$text" || return
    done
    # See cli/evidence.bats.
    [[ -z ${GPUFENCE_TRIED_RULES-} ]] ||
        BATS_TEST_DESCRIPTION=$BATS_TEST_DESCRIPTION "$top/tests/helpers/remove-inputs" "$1" "${audited[@]}"
}

finds_no() {
    reports "[.findings[] | select(.rule == \"$1\")]" '[]'
}

# The rule had its evidence, and found nothing.
passes() {
    reports "[.findings[], .skipped[] | select(.rule == \"$1\")]" '[]'
}

skips() {
    finds_no "$1" || return
    contains "$(jq --arg rule "$1" '.skipped[] | select(.rule == $rule).reason' <<<"$report")" "$2"
}

blames() {
    reports "[.findings[] | select(.rule == \"$1\").jobs[]] | unique" "$2"
}

has_no_error() {
    reports '[.findings[] | select(.severity == "error")]' '[]'
}

# A sed script that changes nothing is a mistake in the test.
edit() {
    local before
    before=$(cksum <"$1")
    sed -E -i "$2" "$1"
    [[ $(cksum <"$1") != "$before" ]] || fail "$2 does not change $1"
}

append() {
    printf '%s\n' "${@:2}" >>"$1"
}

write() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}
