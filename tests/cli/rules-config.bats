#!/usr/bin/env bats
# The rules that need only Slurm's files.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

@test "a healthy site has no finding at all" {
    two_jobs
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    audit_node
    reports .findings '[]'
    reports .summary '{"nodes":2,"gpu_nodes":1,"gpus":4}'
}

@test "every rule has a test where it fires, and a near miss" {
    local rule
    for rule in $(gpufence explain --json | jq -r '.rules[].rule'); do
        grep -q "fires $rule " "$BATS_TEST_DIRNAME"/rules-*.bats || fail "$rule never fires"
        grep -q "passes $rule$" "$BATS_TEST_DIRNAME"/rules-*.bats || fail "$rule never passes"
    done
}

@test "config-invalid: a misspelt key, with the rest still audited" {
    append site/slurm.conf 'SlurmdDebug=info'
    audit site
    passes config-invalid
    append site/slurm.conf 'SlurmdDebgu=info'
    edit site/cgroup.conf '/Devices/d'
    audit site
    fires config-invalid error slurm.conf:14 'did you mean SlurmdDebug?'
    fires devices-unconstrained error
}

@test "config-obsolete: a key that only newer releases refuse" {
    audit site
    passes config-obsolete
    append site/cgroup.conf TaskAffinity=no
    audit site
    fires config-obsolete note TaskAffinity
    passes config-invalid
    audit site --slurm-version 24.11
    fires config-invalid error TaskAffinity
}

@test "devices-unconstrained: off, commented out, or without task/cgroup" {
    edit site/cgroup.conf 's/Devices=yes/Devices=no/'
    audit site
    fires devices-unconstrained error gpu1 cgroup.conf:3
    append site/cgroup.conf '#ConstrainDevices=yes'
    audit site
    fires devices-unconstrained error
    append site/cgroup.conf 'ConstrainDevices=yes'
    audit site
    passes devices-unconstrained
    edit site/slurm.conf 's|,task/cgroup||'
    audit site
    fires devices-unconstrained error 'TaskPlugin=task/affinity,task/cgroup'
}

@test "devices-unconstrained: no cgroup.conf is unknown among copies, and off on a node" {
    rm site/cgroup.conf
    audit site
    skips devices-unconstrained unknown
    mv site root/etc/slurm
    audit --sysroot root
    fires devices-unconstrained error 'does not exist'
}

@test "devices-unconstrained: a cluster without GPUs has nothing to confine" {
    edit site/cgroup.conf '/Devices/d'
    edit site/slurm.conf 's/ Gres=gpu:4//'
    audit site
    passes devices-unconstrained
}

@test "cores-unconstrained and memory-unconstrained go by their own keys" {
    edit site/cgroup.conf '/Cores/d'
    audit site
    fires cores-unconstrained warning ConstrainCores=yes
    passes memory-unconstrained
    edit site/cgroup.conf 's/RAMSpace/Cores/'
    audit site
    fires memory-unconstrained warning ConstrainRAMSpace=yes
    passes cores-unconstrained
}

@test "memory-unscheduled: CR_Core, but not CR_CPU_Memory" {
    edit site/slurm.conf 's/CR_Core_Memory/CR_CPU_Memory/'
    audit site
    passes memory-unscheduled
    edit site/slurm.conf 's/CR_CPU_Memory/CR_Core/'
    audit site
    fires memory-unscheduled note
}

@test "jobs-untracked: linuxproc, but not the default" {
    edit site/slurm.conf '/Proctrack/d'
    audit site
    passes jobs-untracked
    append site/slurm.conf ProctrackType=proctrack/linuxproc
    audit site
    fires jobs-untracked warning
}

@test "partition-open: only a partition that has nothing but GPU nodes" {
    append site/slurm.conf 'PartitionName=mixed Nodes=cpu1,gpu1'
    audit site
    passes partition-open
    append site/slurm.conf 'PartitionName=gpu Nodes=gpu1'
    audit site
    fires partition-open note
    edit site/slurm.conf 's/=gpu Nodes=gpu1/& QOS=needs_gpu/'
    audit site
    skips partition-open QOS
}

@test "gpu-unmanaged and gpu-missing: the two files count differently" {
    edit site/gres.conf 's/0-3/0-4/'
    audit site
    fires gpu-unmanaged error '4 configured' '5 listed' /dev/nvidia4 'drain gpu1 first'
    finds_no gpu-missing
    edit site/gres.conf 's/0-4/0-2/'
    audit site
    fires gpu-missing error '3 listed'
    finds_no gpu-unmanaged
}

@test "gpu-missing is a warning where gres.conf may be one host's copy" {
    append site/slurm.conf 'NodeName=gpu2 Gres=gpu:8'
    write site/gres.conf 'Name=gpu File=/dev/nvidia[0-3]'
    audit site
    fires gpu-missing warning gpu2 "one host's own copy"
}

@test "one cause on 500 nodes is one finding" {
    append site/slurm.conf 'NodeName=dgx[001-500] Gres=gpu:7'
    append site/gres.conf 'NodeName=dgx[001-500] Name=gpu File=/dev/nvidia[0-7]'
    audit site
    reports '[.findings[] | [.rule, .nodes]]' '[["gpu-unmanaged","dgx[001-500]"]]'
}

@test "gres-type-unlisted: shards that GresTypes lacks" {
    with_shards
    audit site
    passes gres-type-unlisted
    edit site/slurm.conf 's/gpu,shard$/gpu/'
    audit site
    fires gres-type-unlisted warning shard
    edit site/slurm.conf '/GresTypes/d'
    audit site
    fires gres-type-unlisted error 'sets no GresTypes'
}

@test "gres-type-mismatch: another type, but not another letter case" {
    edit site/slurm.conf 's/gpu:4/gpu:a100:4/'
    edit site/gres.conf 's/File=/Type=A100 &/'
    audit site
    passes gres-type-mismatch
    edit site/gres.conf 's/A100/h100/g'
    audit site
    fires gres-type-mismatch error Type=h100
    finds_no gpu-missing
}

@test "gres-without-file: a bare count, unless AutoDetect finds the files" {
    write site/gres.conf 'NodeName=gpu1 Name=gpu Count=4'
    audit site
    fires gres-without-file error
    append site/gres.conf AutoDetect=nvml
    audit site
    passes gres-without-file
}

@test "gres-unknown-node: a line for a node that is not declared" {
    append site/gres.conf 'NodeName=gpu01 Name=gpu File=/dev/nvidia0'
    audit site
    fires gres-unknown-node warning gpu01
    append site/slurm.conf 'NodeName=gpu01 Gres=gpu:1'
    audit site
    passes gres-unknown-node
}

@test "gres-duplicate-file: ranges that overlap, but not ones that meet" {
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia'{'[0-1]','[2-3]'}
    audit site
    passes gres-duplicate-file
    edit site/gres.conf 's/2-3/1-2/'
    audit site
    fires gres-duplicate-file error '/dev/nvidia1 again'
}

@test "gres-cores-wrong: thread numbers, and part of a socket" {
    edit site/gres.conf 's/$/ Cores=10-19/'
    audit site
    passes gres-cores-wrong
    edit site/gres.conf 's/10-19/10-19,30-39/'
    audit site
    fires gres-cores-wrong error 0-19
    edit site/gres.conf 's/10-19,30-39/0-4/'
    audit site --slurm-version 23.11
    fires gres-cores-wrong warning 'part of a socket'
    audit site --slurm-version 24.11
    fires gres-cores-wrong error 'part of a socket'
}

@test "mig-files-wrong: the capabilities of another GPU" {
    local caps=/dev/nvidia-caps/nvidia-cap
    write site/gres.conf "NodeName=gpu1 Name=gpu MultipleFiles=/dev/nvidia1,${caps}147,${caps}148"
    audit site
    passes mig-files-wrong
    edit site/gres.conf 's/nvidia1,/nvidia0,/'
    audit site
    fires mig-files-wrong error 'belongs to /dev/nvidia1'
}

@test "shard-mismatch: another total, or a file that is no GPU's" {
    with_shards
    append site/gres.conf 'NodeName=gpu1 Name=shard Count=8 File=/dev/nvidia[0-3]'
    audit site
    passes shard-mismatch
    edit site/gres.conf 's/Count=8/Count=12/'
    audit site
    fires shard-mismatch error '12 listed'
    edit site/gres.conf 's/Count=12.*/Count=8 File=\/dev\/nvidia4/'
    audit site
    fires shard-mismatch error '/dev/nvidia4 is on no GPU line'
}

@test "fake-gpus: only under the name that slurmd reads" {
    touch site/fake_gpus.conf.off
    audit site
    passes fake-gpus
    touch site/fake_gpus.conf
    audit site
    fires fake-gpus warning
}

@test "slurm-known-defect: shards before 23.11.5" {
    audit site --slurm-version 23.11.4
    passes slurm-known-defect
    with_shards
    audit site --slurm-version 23.11.4
    fires slurm-known-defect warning 23.11.5
    audit site --slurm-version 23.11.5
    passes slurm-known-defect
    audit site
    skips slurm-known-defect --slurm-version
}
