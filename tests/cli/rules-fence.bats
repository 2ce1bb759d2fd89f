#!/usr/bin/env bats
# What `check` makes of a node with a fence. No test here may raise one: that is for a lab.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# with_fence JSON: audits a snapshot of the node, whose fence is enforced but for these keys.
with_fence() {
    gpufence snapshot --sysroot root site |
        jq ".machine.fence = {mode: \"enforce\", wanted: \"enforce\", wired: true} + $1" >node.json
    audit node.json
}

@test "fence-incomplete" {
    with_fence '{}'
    passes fence-incomplete
    with_fence '{gaps: ["left to Slurm: job 7"]}'
    fires fence-incomplete warning 'gpu1: left to Slurm: job 7'
}

@test "shared-cores-uneven: jobs have CPU weights, and nothing sets them" {
    write root/sys/fs/cgroup/cgroup.controllers 'cpu memory'
    audit_node
    passes shared-cores-uneven
    edit site/slurm.conf 's/^PartitionName=all Nodes=ALL/PartitionName=gpu Nodes=gpu1 OverSubscribe=FORCE:2/'
    audit_node
    fires shared-cores-uneven warning 'on gpu1, a wide job' 'gpufence setup watch'
    with_fence '{mode: "audit"}'
    passes shared-cores-uneven
    edit site/cgroup.conf /ConstrainCores/d
    with_fence '{}'
    fires shared-cores-uneven warning 'set ConstrainCores=yes'

    rm root/sys/fs/cgroup/cgroup.controllers
    mkdir -p root/sys/fs/cgroup/{devices,freezer}
    with_fence '{}'
    passes shared-cores-uneven
    append site/slurm.conf JobAcctGatherType=jobacct_gather/cgroup
    with_fence '{}'
    fires shared-cores-uneven warning 'set ConstrainCores=yes'
    edit site/slurm.conf 's/Nodes=gpu1 Over/Nodes=cpu1 Over/'
    with_fence '{}'
    passes shared-cores-uneven
}

@test "a leak is a note on a fenced node, and stays an error on its peers" {
    append site/slurm.conf 'NodeName=gpu[2-3] Gres=gpu:4'
    edit site/cgroup.conf '/Devices/d'
    local found='[.findings[] | select(.rule == "devices-unconstrained") | [.severity, .nodes]]' lesser
    with_fence '{}'
    reports "$found" '[["error","gpu[2-3]"],["note","gpu1"]]'
    audit node.json site
    reports "$found" '[["error","gpu[2-3]"],["note","gpu1"]]'
    for lesser in '{mode: "audit"}' '{wired: false}'; do
        with_fence "$lesser"
        reports "$found" '[["error","gpu[1-3]"]]'
    done
}

@test "the fence makes up for a GPU given out twice, and for logins" {
    with_shards
    write root/etc/pam.d/sshd 'session required pam_unix.so'
    with_fence '{mode: "audit"}'
    audit node.json --slurm-version 22.05.8
    fires ssh-outside-job note
    lacks "$report" 'the fence makes up for it'
    with_fence '{}'
    audit node.json --slurm-version 22.05.8
    passes ssh-outside-job
    fires slurm-known-defect note 'while its shards are in use; the fence makes up for it'
}

@test "under own_gpus a login may hold its user's GPU, and no other" {
    two_jobs
    add_process 100 2001 python3 /user.slice/user-2001.slice /dev/nvidia0
    with_fence '{}'
    fires gpu-trespass warning
    with_fence '{own_gpus: true}'
    list_gpus node.json
    reports '[.gpus[].holders[].verdict]' '["entitled"]'
    add_process 101 2001 python3 /user.slice/user-2001.slice /dev/nvidia1
    with_fence '{own_gpus: true}'
    fires gpu-trespass warning 'pid 101'
}

@test "fence, prove, who --job and gpufenced refuse what they cannot mean" {
    exits 2 gpufence fence
    says 'one of enforce, audit, off, status and log'
    exits 2 gpufence fence on
    exits 2 gpufence fence status log
    exits 2 gpufence prove gpu1
    says --nodes
    exits 2 gpufence prove --wait 0
    exits 2 gpufence who --job 7_1
    says "a job's own number"
    exits 2 gpufence who --job 7 --sysroot root
    exits 0 "$build/src/gpufenced" --version
    says 'gpufenced 0.'
}

@test "plugin-unloadable" {
    local fault='place: "slurm.conf:12", cause: "it was built for Slurm 24.11.5"'
    with_fence '{plugin_faults: []}'
    passes plugin-unloadable
    with_fence "{wanted: \"off\", plugin_faults: [{harm: \"stops-controller\", $fault}]}"
    fires plugin-unloadable error 'slurmctld on gpu1 will not start again' slurm.conf:12 24.11.5
    with_fence "{plugin_faults: [{harm: \"unfences\", $fault}]}"
    fires plugin-unloadable warning 'the fence hears of no job'
    append site/slurm.conf JobSubmitPlugins=lua,gpufence
    with_fence '{}'
    skips plugin-unloadable "Slurm's own plugins were not found"
}
