#!/usr/bin/env bats
# Dynamic nodes, which have no line in slurm.conf, and cloud nodes, which have another host's name.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

without_node_lines() {
    edit site/slurm.conf '/^NodeName=/d'
    append site/slurm.conf MaxNodeCount=64 'NodeSet=hopper Feature=h100' 'PartitionName=big Nodes=hopper'
    write site/gres.conf 'Name=gpu File=/dev/nvidia[0-3]'
}

# registers NAME GRES [KEY=VALUE...]: one more record. The pairs replace those of a free dynamic node.
registers() {
    append site/nodes.txt "NodeName=$1 ${*:3} CoresPerSocket=10 CPUAlloc=0 CPUEfctv=20 CPUTot=20" \
        "   AvailableFeatures=(null) Gres=$2 GresUsed=gpu:0 NodeHostName=$1 Version=25.05.3" \
        '   RealMemory=256000 AllocMem=0 Sockets=2 State=IDLE+DYNAMIC_NORM ThreadsPerCore=1 Partitions=all' ''
}

# slurmd_runs_with ARGUMENT...: on a machine whose name is no node's.
slurmd_runs_with() {
    write root/etc/hostname ip-10-0-0-7.example.test
    add_process 900 0 slurmd /system.slice/slurmd.service
    write root/proc/900/comm slurmd
    printf '%s\0' slurmd "$@" >root/proc/900/cmdline
}

@test "healthy dynamic nodes are counted beside the others, and have no finding" {
    append site/slurm.conf MaxNodeCount=64
    append site/gres.conf 'NodeName=pod-[0-9] Name=gpu Type=l4 File=/dev/nvidia[0-1]'
    registers pod-0 'gpu:l4:2(S:0)'
    registers pod-1 'gpu:l4:2(S:0)' CPUEfctv=18
    audit site
    reports '[.summary[], .findings[]]' '[4,3,8]'
    passes gpu-unregistered
}

@test "a node that slurm.conf has lost is not taken for a dynamic one" {
    append site/slurm.conf MaxNodeCount=64
    registers gone gpu:2 State=IDLE
    audit site
    reports '[.summary[], .findings[]]' '[2,1,4]'
}

@test "with no node lines, the files alone are judged, and the rest is skipped" {
    without_node_lines
    audit site
    reports .findings '[]'
    skips gpu-unmanaged ''
    skips gres-cores-wrong 'dynamic nodes'
    edit site/cgroup.conf /Devices/d
    append site/gres.conf 'Name=gpu File=/dev/nvidia3'
    audit site
    fires devices-unconstrained error 'any job on the dynamic nodes'
    fires gres-duplicate-file error '/dev/nvidia3 again'
    write site/gres.conf 'Name=gpu Count=4'
    audit site
    fires gres-without-file error
    edit site/slurm.conf /^GresTypes/d
    audit site
    fires gres-type-unlisted error 'the dynamic nodes'
}

@test "the rules on gres.conf judge a dynamic node, and no patch is made for its line" {
    without_node_lines
    write site/gres.conf 'NodeName=pod-[0-2] Name=gpu File=/dev/nvidia[0-3] Cores=0-39'
    registers pod-0 gpu:3
    registers pod-1 gpu:5
    registers pod-2 gpu:4
    audit site
    fires gpu-unmanaged error 'on pod-0 ' "set Gres=gpu:4 in the node's slurmd --conf" 'scontrol delete'
    fires gpu-missing error 'on pod-1 ' 'slurmd --conf' 'NodeName=pod-1 Gres=gpu:5: 5 configured'
    fires gres-cores-wrong error 'pod-[0-2]'
    exits 1 gpufence check --diff site
    equal "$(grep '^+++' <<<"$printed")" '+++ b/gres.conf'
}

@test "a dynamic node joins NodeSets by its features, in an anonymized snapshot too" {
    without_node_lines
    registers pod-0 gpu:4 AvailableFeatures=fast,h100
    registers plain '(null)' CPUEfctv=8
    audit site
    fires partition-open note '(pod-0)' PartitionName=big
    gpufence snapshot --anonymize site >public.json
    lacks "$(<public.json)" h100
    audit public.json
    fires partition-open note
}

@test "a dynamic node inherits nothing from NodeName=DEFAULT, as its record is complete" {
    append site/slurm.conf MaxNodeCount=64 'NodeName=DEFAULT Gres=gpu:8'
    registers plain '(null)'
    audit site
    reports '[.summary[]]' '[3,1,4]'
}

@test "gpu-unregistered: gres.conf lists GPUs that no node has" {
    without_node_lines
    edit site/slurm.conf /^GresTypes/d
    registers pod-0 '(null)'
    audit site
    fires gpu-unregistered error 'pod-0 registered with no GPU' 'set GresTypes=gpu' "add Gres=gpu:4 to the node's slurmd --conf"
    finds_no gpu-unmanaged
}

@test "gpu-unregistered: beside GPU nodes it is as sure as the evidence" {
    without_node_lines
    write site/gres.conf AutoDetect=nvidia 'NodeName=named Name=gpu Type=l4 File=/dev/nvidia0'
    registers pod-0 gpu:4
    registers twin '(null)'
    registers small '(null)' CPUEfctv=8
    registers named '(null)' CPUEfctv=8
    registers newer '(null)' Version=26.05.1
    audit site
    reports '[.findings[] | select(.rule == "gpu-unregistered") | "\(.severity) \(.nodes)"]' \
        '["error named","warning twin","note small"]'
}

@test "on the machine itself, gpu-unmanaged gives the count for slurmd --conf" {
    without_node_lines
    write site/gres.conf AutoDetect=nvidia
    registers gpu1 '(null)'
    audit_node
    fires gpu-unmanaged error "add Gres=gpu:4 to the node's slurmd --conf"
    finds_no gpu-unregistered
}

@test "from 26.05 a dynamic node needs no gres.conf" {
    without_node_lines
    write site/gres.conf ''
    registers gpu1 gpu:a100:4 Version=26.05.1
    audit_node
    has_no_error
    skips gpu-missing 'set AutoDetect'
}

@test "node-out-of-service and gpu-count-odd take dynamic nodes too" {
    without_node_lines
    write site/gres.conf AutoDetect=nvidia
    registers pod-0 gpu:3
    registers pod-1 gpu:4
    registers pod-2 gpu:4 State=IDLE+DRAIN+DYNAMIC_NORM+INVALID_REG
    append site/nodes.txt '   Reason=gres/gpu count reported lower than configured (2 < 4)'
    audit site
    fires node-out-of-service error 'Gres=gpu:4: 4 configured, and slurmd found 2' 'scontrol delete'
    fires gpu-count-odd note 'pod-0 declares 3'
}

@test "stranded counts a dynamic node, and a future one that a slurmd has taken" {
    without_node_lines
    registers pod-0 gpu:4 CPUAlloc=20
    registers pod-1 gpu:4 CPUAlloc=20 State=ALLOCATED+DYNAMIC_FUTURE
    report=$(gpufence stranded --json site)
    reports .stranded_gpus 8
}

@test "a cloud node is known by slurmd -N, or by the controller's host name for it" {
    edit site/slurm.conf 's/Gres=gpu:4/Gres=gpu:3 State=CLOUD/'
    write site/gres.conf AutoDetect=nvidia
    slurmd_runs_with -D -b -N gpu1
    audit_node
    fires gpu-unmanaged error 'on gpu1 ' '4 present'
    rm -r root/proc/900
    audit_node
    finds_no gpu-unmanaged
    registers gpu1 gpu:3 State=IDLE+CLOUD NodeHostName=ip-10-0-0-7
    audit_node
    fires gpu-unmanaged error 'on gpu1 ' '4 present'
}

@test "a dynamic node is known by its whole host name, and a user's slurmd names none" {
    slurmd_runs_with -Z --conf Gres=gpu:4
    report=$(gpufence snapshot --sysroot root site)
    reports .machine.node ip-10-0-0-7.example.test
    edit root/proc/900/status 's/\t0 0 0 0/\t2001 2001 2001 2001/'
    report=$(gpufence snapshot --sysroot root site)
    reports .machine.node ip-10-0-0-7
}

@test "policy try judges a job against the saved dynamic nodes, and says if it has none" {
    without_node_lines
    write rules.conf '[submit]' 'stranding = reject'
    exits 0 gpufence policy try --config rules.conf --slurm-conf site -- -p big --gres=gpu:1 -c20
    says 'dynamic nodes are left out'
    registers pod-0 gpu:4 AvailableFeatures=h100
    exits 1 gpufence policy try --config rules.conf --slurm-conf site -- -p big --gres=gpu:1 -c20
    says 'leaves 3 GPUs unusable'
}
