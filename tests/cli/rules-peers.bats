#!/usr/bin/env bats
# Several nodes' snapshots at once.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

four_nodes() {
    edit site/slurm.conf 's/=gpu1/=gpu[1-4]/'
    edit site/gres.conf 's/=gpu1/=gpu[1-4]/'
    mkdir all
}

save() {
    local node
    for node in "$@"; do
        SLURMD_NODENAME=$node gpufence snapshot --sysroot root site >"all/$node.json"
    done
}

amend() {
    jq "$2" "all/$1.json" >amended
    mv amended "all/$1.json"
}

# A clush that plays back the file `said`, and `complained` on standard error.
play_back() {
    write bin/clush '#!/bin/sh' 'cat said; cat complained >&2' "exit ${1-0}"
    chmod +x bin/clush
    touch said complained
    PATH=$PWD/bin:$PATH
    # Neither libslurm nor a controller is within reach of this copy.
    cp "$build/src/gpufence" bin
    gpufence() { SLURM_CONF=$PWD/site/slurm.conf bin/gpufence "$@"; }
}

answer_as() {
    SLURMD_NODENAME=$1 gpufence check --answer=- --sysroot root site | sed "s/^/${2-$1}: /" >>said
}

@test "files-differ: a setting, but not a comment or a line end" {
    four_nodes
    save gpu2 gpu3
    edit site/cgroup.conf 's/$/  # as before\r/'
    save gpu1
    audit all
    skips files-differ 'not every GPU node'
    save gpu4
    audit all
    passes files-differ
    rm all/gpu4*

    edit site/cgroup.conf 's/Devices=yes/Devices=no/'
    append site/slurm.conf Bogus=1
    save gpu1
    audit all
    fires files-differ warning 'cgroup.conf on gpu1' 'gpu1: ConstrainDevices=no' 'gpu1: Bogus=1' 'gpu[2-3]'
    # gpu4 has no snapshot, so the files that most nodes have speak for it.
    reports '[.findings[] | select(.severity == "error") | [.rule, .nodes]]' \
        '[["config-invalid","gpu1"],["devices-unconstrained","gpu1"]]'
}

@test "a gres.conf for each node is no fault, and each is judged by its own" {
    four_nodes
    for node in gpu1 gpu2 gpu3 gpu4; do
        write site/gres.conf "NodeName=$node Name=gpu File=/dev/nvidia[0-3]"
        save "$node"
    done
    audit all
    reports .findings '[]'
}

@test "each node's own gres.conf is blamed for its own faults, and no other's" {
    local node
    local -A lines=([gpu1]='File=/dev/nvidia[0-3] Count=9' [gpu2]='File=/dev/nvidia[0-3] Cores=0-99'
        [gpu3]='File=/dev/nvidia[0-2]' [gpu4]=$'File=/dev/nvidia[0-3]\nNodeName=gpu[1,9] AutoDetect=off')
    four_nodes
    for node in "${!lines[@]}"; do
        write site/gres.conf "NodeName=$node Name=gpu ${lines[$node]}"
        save "$node"
    done
    audit all
    reports '[.findings[] | select(.rule | test("missing|cores")) | [.rule, .nodes]]' \
        '[["gpu-missing","gpu3"],["gres-cores-wrong","gpu2"]]'
    reports '[.findings[] | select(.rule == "config-invalid")] | length' 1
    fires gres-unknown-node warning gpu9
    lacks "$report" 'gpu[1,9],'
    reports '[.summary[]]' '[5,4,16]'
}

@test "--nodes judges a dynamic node by its own gres.conf and the controller's record" {
    edit site/slurm.conf '/^NodeName=gpu1/d'
    append site/slurm.conf MaxNodeCount=8
    play_back
    write bin/gpufence-slurm '#!/bin/sh' 'cat records'
    chmod +x bin/gpufence-slurm
    jq --null-input '{has_nodes: true, has_jobs: true, nodes: [{name: "gpu1", state: "IDLE+DYNAMIC_NORM",
        available: true, gres: "gpu:4", cpus: 8, sockets: 1, cores_per_socket: 8, threads_per_core: 1}]}' >records
    write site/gres.conf 'Name=gpu File=/dev/nvidia[0-3] Cores=0-15'
    answer_as gpu1
    edit site/gres.conf s/0-15/0-7/
    audit --nodes all
    fires gres-cores-wrong error gpu1
}

@test "driver-differs: among nodes with the same GPUs" {
    four_nodes
    write root/proc/driver/nvidia/version 'NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat'
    save gpu2 gpu3 gpu4
    write root/proc/driver/nvidia/version \
        'NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release Build' 'GCC version: 12.2.0'
    save gpu1
    audit all
    fires driver-differs warning '550.54.15 on gpu1' '535.104.05 on gpu[2-4]'
    amend gpu1 '.machine.gpus[].model = "NVIDIA H100"'
    audit all
    passes driver-differs
}

@test "fence-differs, unless it is silenced there" {
    four_nodes
    save gpu1 gpu2 gpu3 gpu4
    audit all
    passes fence-differs
    amend gpu2 '.machine.fence = {mode: "enforce", wanted: "enforce"}'
    audit all
    fires fence-differs warning 'enforce on gpu2' 'off on gpu[1,3-4]'
    settings '[silence]' 'fence-differs = gpu2'
    audit all --config root/etc/gpufence/gpufence.conf
    passes fence-differs
}

@test "nodes with a snapshot and without share a finding, and its patch" {
    four_nodes
    edit site/slurm.conf 's/gpu:4/gpu:3/'
    save gpu1 gpu2
    audit all
    reports '[.findings[] | [.rule, .nodes]]' '[["gpu-unmanaged","gpu[1-4]"]]'
    exits 1 gpufence check --diff all
    says '+NodeName=gpu[1-4] Gres=gpu:4'
}

@test "a node alone gets the findings that it has in the whole cluster" {
    local example=(--sysroot "$top/examples/gpu01" "$top/examples/cluster") whole
    local findings='[.findings[] | select(.nodes | test("gpu.?01")) | [.rule, .severity, .jobs, .evidence]]'
    audit "${example[@]}"
    whole=$(jq -c "$findings" <<<"$report")
    contains "$whole" gpu-trespass
    audit --this-node "${example[@]}"
    reports "$findings" "$whole"
    reports '[.findings[].nodes] | unique' '["gpu01"]'
}

@test "node-unchecked: whatever a node says, the others are checked" {
    four_nodes
    play_back
    answer_as gpu1
    audit --nodes gpu1
    passes node-unchecked
    passes gpu-unmanaged

    answer_as gpu1 gpu2
    append said 'gpu3: {"kind": "gpufence-snapshot", "schema": 1, "sources": ["feed"]}' \
        'gpu4: {"kind": "gpufence-snapshot", "schema": 1}' 'stranger: {}' 'no label' ': ' $'gpu5: \xff\e[H'
    write complained 'clush: gpu[6-7]: command timeout'
    audit --nodes 'gpu[1-8],gpu1'
    reports '[.checked, .unchecked[].cause]' '[1,"other","nonsense","nonsense","nonsense","slow","slow","nonsense"]'
    fires node-unchecked warning 'it answers as gpu1' 'leaves out a file' 'shows no machine' 'printed nothing'
    exits 1 gpufence check --nodes 'gpu[1-8]' --fail-on warning
    lacks "$printed" $'\e'
}

@test "an answer leaves out the files that the asker has" {
    play_back
    write bin/clush '#!/bin/bash' 'known=$(grep -o "answer=[^ '\'']*" <<<"$*")' \
        "bin/gpufence check --sysroot root site --\$known | tee sent | sed 's/^/gpu1: /'"
    edit site/cgroup.conf /Devices/d
    audit --nodes all
    lacks "$(<sent)" ClusterName
    fires devices-unconstrained error gpu1
    reports .checked 1
}

@test "--nodes refuses what is no host, and names a clush that fails" {
    play_back 1
    write complained 'ERROR: Could not load worker'
    local list
    for list in -oProxyCommand=x @group 'a;b' 'gpu*' ''; do
        exits 2 gpufence check --nodes="$list"
        says --nodes
    done
    exits 2 gpufence check --nodes gpu1 gpu2
    says 'without blanks'
    exits 2 gpufence check --nodes gpu1
    says 'clush failed: ERROR: Could not load worker'
    exits 2 env PATH=/nowhere SLURM_CONF=site/slurm.conf bin/gpufence check --nodes gpu1
    says 'needs ClusterShell'
    exits 2 gpufence check --nodes gpu1 --via rsh
    says '--via takes clush, ssh or srun'
    exits 2 gpufence check --nodes gpu1 --via ssh --srun=-A
    says 'not both ssh and srun'
    exits 2 gpufence check --nodes gpu1 --clush "'"
    says 'the options for clush'
}
