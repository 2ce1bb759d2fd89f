#!/usr/bin/env bats
# Using a GPU against only holding its file, on captured machines.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/metrics.bash
source "$BATS_TEST_DIRNAME/../helpers/metrics.bash"

kfd=root/sys/class/kfd/kfd

# with_cards VENDOR: two GPUs, of which alice's job 7 has the first and bob's job 8 the second.
with_cards() {
    rm -r root/proc/driver root/dev
    add_render_node 128 0000:c1:00.0 "$1"
    add_render_node 129 0000:c2:00.0 "$1"
    edit site/slurm.conf 's/gpu:4/gpu:2/'
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/dri/renderD[128-129]'
    node_record 4 'gpu:2(IDX:0-1)' 0 gpu:2
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    job_record 8 bob 2-3 'gpu:1(IDX:1)'
    add_process 100 2002 python "$(in_job 8)" /dev/dri/renderD{128,129}
}

with_rocm() {
    with_cards 0x1002
    write $kfd/topology/nodes/0/properties 'cpu_cores_count 20' 'drm_render_minor 0'
    write $kfd/topology/nodes/0/gpu_id 0
    local node
    for node in 1 2; do
        write $kfd/topology/nodes/$node/properties "drm_render_minor $((127 + node))" \
            "location_id $(((0xc0 + node) << 8))" 'domain 0'
        write $kfd/topology/nodes/$node/gpu_id 500$node
        write $kfd/proc/100/vram_500$node 8192
        fdinfo $((2 + node)) amdgpu 'drm-memory-vram: 12 KiB'
    done
    write $kfd/proc/100/queues/0/gpuid 5002
    write $kfd/proc/100/vram_5002 $((3 << 20))
}

# fdinfo DESCRIPTOR DRIVER LINE...
fdinfo() {
    write "root/proc/100/fdinfo/$1" $'pos:\t0' $'flags:\t02100002' $'drm-driver:\t'"$2" "${@:3}"
}

uses() {
    list_gpus --sysroot root site
    reports '[.gpus[].holders[] | [.computes, .memory_mib]]' "$1"
}

@test "a ROCm process holds every GPU, and uses those where it has a queue or data" {
    with_rocm
    uses '[[false,null],[true,3]]'
    reports '[.gpus[].holders[].verdict]' '["only-holds","entitled"]'
    audit_node
    passes gpu-trespass
    write $kfd/proc/100/vram_5001 $((20 << 30))
    uses '[[true,20480],[true,3]]'
    audit_node
    fires gpu-trespass error 'computes on a GPU that it was not given' renderD128
}

@test "on AMD, work that goes round KFD counts, and silence is not taken for idleness" {
    with_rocm
    fdinfo 3 amdgpu 'drm-memory-vram: 2048 KiB' 'drm-engine-gfx: 107322799 ns'
    uses '[[true,2],[true,3]]'
    write root/proc/100/fdinfo/3 $'flags:\t02100002'
    uses '[[null,null],[true,3]]'
    # KFD hides a GPU from a reader that may not open it.
    fdinfo 4 amdgpu
    rm $kfd/topology/nodes/2/gpu_id
    uses '[[null,null],[null,null]]'
}

@test "on Intel, time on an engine is use, under i915 and xe" {
    with_cards 0x8086
    fdinfo 3 i915 'drm-engine-render: 0 ns' 'drm-engine-capacity-video: 2'
    fdinfo 4 i915 'drm-engine-compute: 9288864723 ns' 'drm-resident-local0: 300 MiB'
    uses '[[false,null],[true,300]]'
    fdinfo 3 xe 'drm-cycles-ccs: 0' 'drm-total-cycles-ccs: 7655183225'
    fdinfo 4 xe 'drm-cycles-ccs: 28257900' 'drm-resident-vram0: 23992 KiB'
    uses '[[false,null],[true,23]]'

    # A kernel that counts no work; and memory that may be another process's.
    fdinfo 3 i915
    fdinfo 4 xe 'drm-cycles-ccs: 0' 'drm-resident-vram0: 300 MiB'
    uses '[[null,null],[null,null]]'
    write root/sys/bus/pci/devices/0000:c1:00.0/power/runtime_status suspended
    uses '[[false,null],[null,null]]'
}

# A trespassing job and login, an escaped container and a leftover.
with_intruders() {
    two_jobs
    add_process 100 2002 python "$(in_job 8)" /dev/nvidia0
    add_process 101 2002 gpustat /user.slice/user-2002.slice/session-2.scope /dev/nvidia0
    add_process 102 0 python "$(in_container)" /dev/nvidia0
    add_process 103 2001 python "$(in_job 3)" /dev/nvidia2
}

severities() {
    reports '[.findings[] | select(.rule | test("trespass|escaped|leftover")) | .severity]' "$1"
}

@test "computing is an error, unknown use a warning, and an open file at most a note" {
    with_intruders
    audit_use computes
    severities '["error","error","error","error"]'
    measure node.json
    has_metric 'finding{node="gpu1",rule="gpu-trespass",severity="error"}' 1

    audit_node
    severities '["warning","warning","warning","warning"]'
    reports '[.skipped[] | select(.reason | test("did not say")).rule]' \
        '["container-escaped","gpu-trespass","process-leftover"]'

    audit_use holds
    severities '["note","note","note"]'
    lacks "$report" 'pid 100'
    measure node.json
    has_metric 'findings{severity="error"}' 0
    has_metric 'findings{severity="warning"}' 0
}

@test "where Slurm's numbering is a guess, no holder is an error" {
    with_intruders
    add_process 104 2001 python "$(in_job 7)" /dev/nvidia{0,1,2,3}
    write site/gres.conf AutoDetect=nvml
    edit site/slurm.conf 's/gpu:4/gpu:5/'
    edit site/nodes.txt 's/gpu:4/gpu:5/'
    add_mig 0 1
    add_mig 0 2
    audit_use computes --slurm-version 23.02.7
    fires gpu-trespass error 'pid 104'
    audit_use computes --slurm-version 23.02.6
    severities '["warning","warning","warning","warning"]'
    lacks "$report" 'pid 104'
    contains "$(jq '.skipped[] | select(.rule == "gpu-trespass")' <<<"$report")" "NVML's order"
    list_gpus node.json
    reports '[.gpus[] | .idx, .managed] | unique' '[null]'
}

@test "DCGM's diagnostic and an exporter's nvidia-smi are expected, but no user's copy of them" {
    two_jobs
    add_process 100 998 nvvs /system.slice/nvidia-dcgm.service /dev/nvidia0
    add_process 101 998 BwChecker_12 /system.slice/nvidia-dcgm.service /dev/nvidia0
    audit_use computes
    reports .findings '[]'
    add_process 102 0 nvidia-smi "$(in_container)" /dev/nvidia0
    audit_use holds
    reports .findings '[]'

    add_process 103 2002 nvvs /user.slice/user-2002.slice /dev/nvidia0
    add_process 104 2002 nvvs "$(in_job 8)" /dev/nvidia0
    add_process 105 0 nvidia-smi "$(in_job 8)$(in_container)" /dev/nvidia0
    add_process 106 0 nvvs "$(in_container)" /dev/nvidia0
    audit_use computes
    list_gpus node.json
    reports '[.gpus[].holders[] | select(.verdict == "expected").pid]' '[100,101]'
}
