#!/usr/bin/env bats
# No rule can pass without its evidence. This runs the other files' tests again, with `fires` handing
# its case to helpers/remove-inputs: the first test of each rule, or with GPUFENCE_EVIDENCE=all, every one.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# Prints the file and the name of each test in which a rule fires on inputs in the test's own folder.
list_cases() {
    awk -v all="${GPUFENCE_EVIDENCE-}" '
        /^@test / { name = $0; sub(/^@test "/, "", name); sub(/" \{$/, "", name) }
        /^}/ { name = "" }
        /\$top|<\(/ { name = "" }
        name && $1 == "fires" && (all || !seen[$2]++) && !listed[name]++ { print FILENAME "\t" name }
    ' "$top"/tests/cli/{rules-*,*}.bats
}

@test "without any one of its inputs, a rule fires all the same or is listed as skipped" {
    export GPUFENCE_TRIED_RULES=$PWD/tried
    mkdir tried
    list_cases >cases
    local file files names status=0
    mapfile -t files < <(cut -f1 cases | sort -u)
    for file in "${files[@]}"; do
        names=$(grep -F "$file" cases | cut -f2 | sed -E 's/\\(.)/\1/g; s/[^[:alnum:] ]/.{1,2}/g' | paste -sd '|')
        "$BATS_ROOT/bin/bats" --filter "^($names)\$" "$file" 3>&- >log || { status=1 && cat log; }
    done
    prints_nothing cat tried/*
    ((status == 0))
    # These two are themselves the report of evidence that is missing.
    equal "$(ls tried)" "$(gpufence explain --json | jq -r '.rules[].rule' |
        grep -vx -e evidence-incomplete -e node-unchecked | sort)"
}
