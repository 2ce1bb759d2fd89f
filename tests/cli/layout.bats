#!/usr/bin/env bats
# What each folder may include, and what each privileged program has in it.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

@test "the privileged programs have neither the rules nor the readers of saved output" {
    local unwanted='gf_(rules?|audit|saved|sacct|recognize|collect)(_|$)' kind program symbols
    symbols=$(nm --format=just-symbols "$build/src/gpufence")
    for kind in rule saved sacct; do contains "$symbols" "gf_${kind}_"; done
    for program in gpufence{d,-hook,-guard,-runtime,-slurm} {spank,job_submit}_gpufence.so; do
        [[ -e $build/src/$program ]] || skip "$program is not built here"
        symbols=$(nm --format=just-symbols "$build/src/$program")
        contains "$symbols" gf_
        equal "$program: $(grep -E "^$unwanted" <<<"$symbols" | grep -v '^gf_rule_name')" "$program: "
    done
}

@test "an include that goes the wrong way fails the lint" {
    cp -r "$top/src" "$BATS_TEST_TMPDIR/src"
    cd "$BATS_TEST_TMPDIR" || return
    exits 0 "$top/scripts/check-includes"
    echo '#include "collect/collect.h"' >>src/rules/config/counts.c
    exits 1 "$top/scripts/check-includes"
    equal "$printed" 'src/rules/config/counts.c: includes collect/collect.h, but src/rules does not use src/collect'
}
