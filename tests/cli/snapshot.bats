#!/usr/bin/env bats
# Snapshots give the findings that their cluster gave.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

example() {
    gpufence "$@" --sysroot "$top/examples/gpu01" "$top/examples/cluster" || (($? == 1))
}

rules_in() {
    gpufence check --json "$1" | jq -c '[.summary, [.findings[] | [.rule, .severity, .jobs]]]'
}

@test "check, its patch and who are the same from a snapshot" {
    example snapshot >saved.json
    exits 1 gpufence check saved.json
    equal "$printed" "$(example check)"
    exits 1 gpufence check --diff saved.json
    equal "$printed" "$(example check --diff)"
    equal "$(gpufence who saved.json)" "$(example who)"
    equal "$(gpufence snapshot saved.json)" "$(<saved.json)"
}

@test "it keeps includes, settings, and bytes that are not UTF-8" {
    append site/slurm.conf 'Include more.conf'
    write site/more.conf $'Bogus=caf\xe9 \\ \r'
    settings '[silence]' 'gpu-unmanaged = gpu1'
    add_gpu 4 0000:a1:00.0
    audit_node
    local live=$report
    gpufence snapshot --sysroot root site >saved.json
    rm -r site root
    audit saved.json
    equal "$report" "$live"
    reports .silenced 1
}

@test "several nodes' snapshots fold into one finding" {
    edit site/slurm.conf 's/=gpu1/=gpu[1-2]/'
    edit site/gres.conf 's/=gpu1/=gpu[1-2]/'
    add_gpu 4 0000:a1:00.0
    mkdir all
    for node in gpu1 gpu2; do
        SLURMD_NODENAME=$node gpufence snapshot --sysroot root site >"all/$node.json"
    done
    audit all
    reports '[.summary.nodes, [.findings[].nodes]]' '[3,["gpu[1-2]"]]'
}

@test "an anonymized one gives the same rules, and none of the names" {
    cp -a "$top/examples/cluster/." site
    append site/slurm.conf '# ask carol@example.org' \
        'NodeName=secret1 NodeAddr=10.1.2.3 Features=classified' 'PartitionName=defence Nodes=secret1'
    gpufence snapshot --sysroot "$top/examples/gpu01" site >plain.json
    gpufence snapshot --sysroot "$top/examples/gpu01" site --anonymize >public.json
    equal "$(rules_in public.json)" "$(rules_in plain.json)"
    for name in alice bob gpu01 carol secret 10.1.2.3 classified defence python3 \
        6b5fc948 f28139435d2d "$PWD" =head =example; do
        contains "$(<plain.json)" "$name"
        lacks "$(<public.json)" "$name"
    done
}

@test "a stored snapshot of format 1 still opens whole" {
    audit "$top/tests/data/snapshot-1.json"
    reports '[.findings[] | select(.severity == "error") | [.rule, .jobs]]' \
        '[["devices-unconstrained",[]],["gpu-unmanaged",[1]],["gpu-double-booked",[5,6]]]'
    blames container-escaped '[2]'
    blames gpu-trespass '[1,3]'
    report=$(gpufence snapshot "$top/tests/data/snapshot-1.json")
    reports "contains($(<"$top/tests/data/snapshot-1.json"))" true
}

@test "one that is cut short, mistyped or too new is refused with the cause" {
    example snapshot >saved.json
    head -c 5000 saved.json >bad.json
    exits 2 gpufence check bad.json
    says 'bad.json: cannot read this snapshot: line'
    jq '.cluster.jobs[0].id = "seven"' saved.json >bad.json
    exits 2 gpufence check bad.json
    says id
    jq '.schema = 2' saved.json >bad.json
    exits 2 gpufence check bad.json
    says 'use a newer one'
}

@test "no value that is left out of one crashes the audit" {
    example snapshot >saved.json
    local path
    jq -c '[paths | select(all(numbers; . == 0))][]' saved.json | while read -r path; do
        jq -c --argjson path "$path" 'delpaths([$path])' saved.json >holed.json
        gpufence check holed.json &>log || (($? <= 2)) || fail "without $path" "$(<log)"
    done
}
