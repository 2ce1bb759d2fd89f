#!/usr/bin/env bats
# Values that Slurm refuses or passes over, by release.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# audit_with FILE LINES [RELEASE]: audits a copy of the site, with more lines. A ; parts them.
audit_with() {
    echo "$*"
    rm -rf changed
    cp -r site changed
    append "changed/$1" "${2//;/$'\n'}"
    audit changed ${3:+--slurm-version "$3"}
}

@test "config-invalid: words that a key does not take" {
    local line text
    while read -r line text; do
        audit_with slurm.conf "$line"
        fires config-invalid error slurm.conf:13 "$text"
    done <<'END'
SelectTypeParameters=CR_Core_Memory,CR_GPU CR_GPU is no SelectTypeParameters value
SelectTypeParameters=CR_Core_Memroy did you mean CR_Core_Memory?
SelectType=select/cons_gpu select/cons_tres
SelectType=cons_tres did you mean select/cons_tres?
TaskPlugin=task/affinity,task/cgroups did you mean task/cgroup?
ProctrackType=proctrack/CGROUP did you mean proctrack/cgroup?
JobAcctGatherType=jobacct_gather/gpu is no JobAcctGatherType value
AcctGatherEnergyType=acct_gather_energy/nvml is no AcctGatherEnergyType value
TaskPluginParam=gpus is no TaskPluginParam value
PrologFlags=Contian did you mean Contain?
DebugFlags=GPU is no DebugFlags value
AccountingStorageTRES=gpu gres/gpu
DefMemPerCPU=2G without a unit
END
    audit_with slurm.conf 'PartitionName=p OverSubscribe=TRUE MaxTime=24h'
    fires config-invalid error 'TRUE is no OverSubscribe value' 'takes a time'
    audit_with slurm.conf 'NodeSet=fat Nodes=gpu1;PartitionName=p Nodes=fast'
    fires config-invalid error 'declares fast' NodeSet=fat
    audit_with cgroup.conf 'CgroupPlugin=v2;AllowedRAMSpace=100%'
    fires config-invalid error 'did you mean cgroup/v2?' 'without a unit'
    audit_with gres.conf 'NodeName=cpu1 Name=gpu File=/dev/nvidia*'
    fires config-invalid error 'no wildcard'
}

@test "config-invalid: settings that clash, with both sides" {
    local lines other text
    while read -r lines other text; do
        audit_with slurm.conf "$lines" 24.11
        fires config-invalid error slurm.conf:13 "$other" "$text"
    done <<'END'
SelectTypeParameters=CR_Core,CR_Memory :13 write CR_Core_Memory
SelectTypeParameters=CR_Memory slurm.conf:5 needs CR_Core
SelectTypeParameters=CR_CPU,CR_ONE_TASK_PER_CORE :13 not CR_CPU
SelectType=select/linear slurm.conf:6 whole nodes
TaskPluginParam=Cores,Threads :13 takes one of
JobAcctGatherParams=OverMemoryKill cgroup.conf:2 does not start
PrologFlags=Contain,NoHold :13 NoHold
JobContainerType=job_container/tmpfs :13 PrologFlags=Contain
PreemptMode=CANCEL :13 needs a PreemptType
AccountingStorageTRES=gres/gpu :13 accounting_storage/slurmdbd
END
}

@test "a word is valid from the release that brought it, and up to the one that dropped it" {
    local file line refusing taking
    while read -r file line refusing taking; do
        audit_with "$file" "$line" "$refusing"
        fires config-invalid error "$file:"
        audit_with "$file" "$line" "$taking"
        passes config-invalid
        audit_with "$file" "$line"
        passes config-invalid
    done <<'END'
slurm.conf SelectTypeParameters=CR_Core_Memory,ENFORCE_BINDING_GRES 23.02 23.11
slurm.conf SelectType=select/cons_res 23.11 23.02
slurm.conf TaskPluginParam=OOMKillStep 24.05 24.11
slurm.conf PrologFlags=RunInJob 23.11 24.05
cgroup.conf CgroupPlugin=cgroup/v2 21.08 22.05
END
    audit_with slurm.conf 'SelectTypeParameters=CR_Core_Memory,CR_YET_TO_COME' 27.05
    passes config-invalid
}

@test "spellings that Slurm takes are no finding" {
    audit_with slurm.conf 'SelectTypeParameters=cr_core_memory,CR_LLN;TaskPlugin=affinity,cgroup' 24.11
    reports .findings '[]'
    audit_with slurm.conf 'PartitionName=p Nodes=cpu1 OverSubscribe=FORCE:4 State=up MaxTime=2-0' 24.11
    reports .findings '[]'
}

@test "a partition may name its nodes by feature from 24.11, and the policy knows them" {
    edit site/slurm.conf 's/Gres=gpu:4/& Features=a100,nvlink/; s/Nodes=ALL/Nodes=cpu1,feature{a100}/'
    audit site --slurm-version 24.11.5
    reports .findings '[]'
    audit <(gpufence snapshot --anonymize site)
    reports .findings '[]'
    audit site --slurm-version 24.05
    fires config-invalid error 'feature{a100} needs Slurm 24.11'
    write gpufence.conf '[submit]' 'stranding = reject'
    exits 1 gpufence policy try --slurm-conf site --config gpufence.conf -- --gres=gpu:1 -c20
    says 'leaves 3 GPUs unusable'

    edit site/slurm.conf 's/feature\{a100/switch{leaf1/'
    audit site --slurm-version 26.05
    reports .findings '[]'
    skips gpu-unreachable 'not all'
}

@test "config-ignored: AutoDetect, with the method that was meant" {
    write site/gres.conf AutoDetect=NVML
    audit site
    passes config-ignored
    local typed meant
    while read -r typed meant; do
        write site/gres.conf "AutoDetect=$typed"
        audit site --slurm-version 24.05
        fires config-ignored warning gres.conf:1 "use $meant"
        fires gpu-missing error gres.conf:1
    done <<'END'
amdgpu rsmi
cuda nvml
nvidia nvml
intel oneapi
yes nvml for NVIDIA
END
    write site/gres.conf AutoDetect=nvidia
    audit site --slurm-version 24.11
    reports .findings '[]'
}

@test "config-ignored: flags, names and counts that Slurm puts aside" {
    audit_with gres.conf 'NodeName=cpu1 Name=gpu File=/dev/nvidia0 Flags=nvidia_env'
    fires config-ignored warning 'nvidia_env is no Flags value'
    audit_with slurm.conf SlurmdParameters=contain_spank,conmgr_threads=6,config_overrides
    passes config-ignored
    audit_with slurm.conf SlurmdParameters=l3_cache_as_socket
    fires config-ignored warning 'did you mean l3cache_as_socket?'
    audit_with gres.conf 'NodeName="" Name=gpu File=/dev/nvidia4'
    fires config-ignored warning 'names no node'
    audit_with gres.conf 'NodeName=gpu1 Name=mps File=/dev/nvidia0 Count=100'
    fires config-ignored warning 'GresTypes does not list mps'
    audit_with gres.conf 'NodeName=cpu1 Name=gpu File=/dev/nvidia0 Cores=[0-9]' 22.05
    fires config-ignored warning 'Cores takes a list'
    audit_with gres.conf 'Name=gpus File=/dev/nvidia4'
    fires config-ignored warning 'GresTypes does not list gpus'
    audit_with slurm.conf 'NodeName=odd CPUs=7 MemSpecLimit=256000 CoreSpecCount=20'
    fires config-ignored warning "neither the node's 20 cores" MemSpecLimit CoreSpecCount
}

@test "gpu-no-consume: on GPUs only" {
    edit site/slurm.conf 's/^GresTypes=gpu/&,disk/; s/gpu:4/&,disk:no_consume:1/'
    audit site
    passes gpu-no-consume
    edit site/slurm.conf 's/gpu:4/gpu:no_consume:4/'
    audit site
    fires gpu-no-consume warning gpu1 slurm.conf:10 'than there are GPUs'
}

near_cpus() {
    local minor
    for minor in 0 1 2 3; do
        write "root/sys/bus/pci/devices/0000:1$minor:00.0/local_cpulist" "$1"
    done
}

@test "gpu-affinity-wrong: AutoDetect ties a GPU to part of a socket" {
    write site/gres.conf AutoDetect=nvml
    audit site
    skips gpu-affinity-wrong node
    audit_node
    skips gpu-affinity-wrong sysfs
    near_cpus 0-9
    audit_node
    passes gpu-affinity-wrong
    near_cpus 5-9
    audit --sysroot root site --slurm-version 24.11
    fires gpu-affinity-wrong error gres.conf:1 'near 5 CPUs' l3cache_as_socket
    audit --sysroot root site --slurm-version 23.02
    fires gpu-affinity-wrong warning
}

@test "gpu-affinity-wrong: RestrictedCoresPerGPU needs cores for each GPU" {
    edit site/slurm.conf 's/Gres=gpu:4/& RestrictedCoresPerGPU=2/'
    audit site
    fires gpu-affinity-wrong error 'no Cores'
    edit site/gres.conf 's/$/ Cores=0-9/'
    audit site
    passes gpu-affinity-wrong
    edit site/slurm.conf 's/PerGPU=2/PerGPU=3/'
    audit site
    fires gpu-affinity-wrong error 'too few for 4 GPUs'
}

@test "cgroup-plugin-wrong" {
    append site/cgroup.conf CgroupPlugin=cgroup/v2
    gpufence snapshot --sysroot root site | jq '.machine.host.cgroup_version = 2' >node.json
    audit node.json
    passes cgroup-plugin-wrong
    jq '.machine.host.cgroup_version = 1' node.json >older.json
    audit older.json
    fires cgroup-plugin-wrong error gpu1 cgroup.conf:4 'has cgroup v1'
}
