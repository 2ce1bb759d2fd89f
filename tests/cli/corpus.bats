#!/usr/bin/env bats
# Other sites' files, which have no licence to be here. GPUFENCE_CORPUS names their folder.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

gpufence() {
    "$build/src/gpufence" "$@"
}

setup() {
    [[ -d ${GPUFENCE_CORPUS-} ]] || skip 'GPUFENCE_CORPUS names no folder of real sites'
    cd "$GPUFENCE_CORPUS" || return
}

label() {
    sed -n "s/^$2=\([a-z0-9]*\).*/\1/p" "$1/EXPECT"
}

has_any() {
    jq -r --arg rules "$1" 'if any(.findings[].rule; test($rules)) then "yes" else "no" end' <<<"$report"
}

@test "each configuration agrees with its labels" {
    local site
    for site in configs/*; do
        echo "$site"
        audit "$site"
        reports '.summary | "\(.nodes) \(.gpu_nodes) \(.gpus)"' \
            "$(label "$site" nodes) $(label "$site" gpu_nodes) $(label "$site" gpus)"
        case $(label "$site" gpus_confined) in
        yes) passes devices-unconstrained ;;
        no) fires devices-unconstrained error ;;
        *) finds_no devices-unconstrained ;;
        esac
        case $(label "$site" count_mismatch) in
        yes) equal "$(has_any 'gpu-unmanaged|gpu-missing')" yes ;;
        *) equal "$(has_any 'gpu-unmanaged|gpu-missing')" no ;;
        esac
    done
}

@test "each configuration gives the same rules from a snapshot, anonymized or not" {
    local site option direct filter='[.summary, ([.findings[] | [.rule, .severity]] | unique)]'
    for site in configs/*; do
        echo "$site"
        audit "$site"
        direct=$(jq -c "$filter" <<<"$report")
        for option in --json --anonymize; do
            audit <(gpufence snapshot "$option" "$site")
            reports "$filter" "$direct"
        done
    done
}

@test "each patch applies, and leaves files that Slurm takes no worse" {
    local site before
    for site in configs/*; do
        echo "$site"
        cp -rL --no-preserve=mode "$site" "$BATS_TEST_TMPDIR"
        site=$BATS_TEST_TMPDIR/${site#*/}
        audit "$site"
        before=$(jq '[.findings[] | select(.rule == "config-invalid")] | length' <<<"$report")
        gpufence check --diff --fail-on note "$site" | patch --binary --strip 1 --directory "$site"
        audit "$site"
        reports "[.findings[] | select(.rule == \"config-invalid\")] | length <= $before" true
        reports '[.findings[] | select(.fix.patch).rule]' '[]'
    done
}

@test "fragments and saved output are read" {
    local path
    for path in fragments/*; do
        audit "$path"
        reports .schema 1
    done
    for path in outputs/{lab-26.05,scontrol-job-gcm,mila-clockwork/*scontrol*}; do
        report=$(gpufence snapshot "$path")
        reports '.cluster | .nodes + .jobs | length > 0' true
        audit "$path"
        finds_no gpu-double-booked
    done
}
