#!/usr/bin/env bats
# The judge of the soak and of the burst benchmark must be able to fail.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

judge() {
    printf '%s\n' "$@" | awk -v wants_reports=1 -f "$top/lab/looks.awk"
}

@test "the soak's judge passes fenced jobs, and finds each kind of mistake" {
    local unfenced='4|before|5|0 1 2 3 4 5 6 7|7|5'
    exits 0 judge '1|step|0,2|0 2|0 2|0,1' '2|before||none|none|' "$unfenced" 'excused|4' 'named|4'
    says '3 jobs looked 3 times'

    exits 1 judge '1|after|2|1 2|2|1'
    says '1 wrong grants, 0 wrong denials, 0 wrong numberings'
    exits 1 judge '1|after|2|none|none|0'
    says '0 wrong grants, 1 wrong denials'
    exits 1 judge '1|after|2|2|none|2'
    says '0 wrong grants, 0 wrong denials, 1 wrong numberings'
    exits 1 judge '4|after|5|0 1 2 3 4 5 6 7|0|0' 'excused|4' 'named|4'
    says '0 wrong grants, 0 wrong denials, 1 wrong numberings'
    exits 1 judge "$unfenced" 'named|4'
    says '1 wrong grants'
    exits 1 judge "$unfenced" 'excused|4'
    says '1 unfenced jobs were in no report'
    exits 0 judge "$unfenced" 'excused|4' 'closed|4'
    exits 1 judge 'fault|burst'
}
