#!/usr/bin/env bats
# Which GPU is IDX n, on releases and hardware that the lab does not have.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

with_plugins() {
    local plugin
    for plugin in generic "$@"; do write "root/usr/lib/slurm/gpu_$plugin.so" ''; done
}

# numbered MINORS [OPTION...]: the minors by IDX, and they are no guess.
numbered() {
    audit --sysroot root site "${@:2}"
    reports '[.skipped[] | select(.rule == "gpu-numbers-differ")]' '[]'
    list_gpus --sysroot root site "${@:2}"
    reports '.gpus | map(select(.idx != null)) | sort_by(.idx) | map(.minor)' "$1"
}

is_a_guess() {
    audit --sysroot root site "${@:2}"
    skips gpu-numbers-differ "$1"
}

last_minor_first_on_bus() {
    mv root/proc/driver/nvidia/gpus/0000:{13,01}:00.0
}

# kfd_node NUMBER RENDER-MINOR LOCATION
kfd_node() {
    write "root/sys/class/kfd/kfd/topology/nodes/$1/properties" 'cpu_cores_count 0' \
        "location_id $(($3))" 'domain 0' "drm_render_minor $2"
}

# Two MI300, each with three spare render nodes. KFD has the second on the bus first.
with_mi300() {
    rm -r root/proc/driver root/dev
    add_render_node 128 0000:c1:00.0 0x1002
    add_render_node 132 0000:46:00.0 0x1002
    local minor
    for minor in 129 130 131 133 134 135; do
        mkdir -p "root/sys/class/drm/renderD$minor" "root/sys/devices/platform/amdgpu_xcp.$minor"
        ln -s "../../../devices/platform/amdgpu_xcp.$minor" "root/sys/class/drm/renderD$minor/device"
        write "root/dev/dri/renderD$minor" ''
    done
    kfd_node 0 0 0
    kfd_node 1 128 0xc100
    kfd_node 2 129 0xc101
    kfd_node 9 132 0x4600
    kfd_node 10 133 0x10004600
    with_plugins rsmi
    write site/gres.conf AutoDetect=rsmi
}

@test "under AutoDetect, a line whose type is no part of the model stays in file order, and last" {
    with_plugins nvml
    last_minor_first_on_bus
    edit site/slurm.conf 's/gpu:4/gpu:a100_80g:4/'
    write site/gres.conf AutoDetect=nvml 'Name=gpu Type=a100_80g File=/dev/nvidia[0-3]'
    numbered '[0,1,2,3]'
    edit site/slurm.conf 's/gpu:a100_80g:4/gpu:a100:2,gpu:big:2/'
    write site/gres.conf AutoDetect=nvml 'Name=gpu Type=a100 File=/dev/nvidia[0-1]' \
        'Name=gpu Type=big File=/dev/nvidia[2-3]'
    numbered '[0,1,2,3]'
}

@test "AutoDetect=full counts by file where Slurm has no NVML plugin" {
    last_minor_first_on_bus
    write site/gres.conf AutoDetect=full
    is_a_guess 'whether AutoDetect works' --slurm-version 26.05.3
    with_plugins nvidia
    numbered '[0,1,2,3]' --slurm-version 26.05.3
    with_plugins nvml
    numbered '[3,0,1,2]' --slurm-version 26.05.3
}

@test "the plugin that root's slurmd has loaded counts, and a user's slurmd does not" {
    with_plugins nvml
    last_minor_first_on_bus
    write site/gres.conf AutoDetect=nvml 'Name=gpu File=/dev/nvidia[0-3]'
    add_process 50 2001 slurmd /user.slice
    write root/proc/50/comm slurmd
    write root/proc/50/maps '7f00-7f01 r-xp 0 08:01 7 /usr/lib/slurm/'{gres_gpu,gpu_generic}.so
    numbered '[3,0,1,2]'
    edit root/proc/50/status 's/2001/0/g'
    numbered '[0,1,2,3]'
    edit root/proc/50/maps 's/gpu_generic/gpu_site_stats/'
    numbered '[3,0,1,2]'
}

@test "the order of MIG instances is a guess unless the release, and on an old one NVML, tells it" {
    with_plugins nvml
    write site/gres.conf AutoDetect=nvml
    edit site/slurm.conf 's/gpu:4/gpu:5/'
    add_mig 0 1
    add_mig 0 2
    numbered '[1,2,3,13,22]' --slurm-version 23.02.7
    is_a_guess "NVML's order" --slurm-version 23.02.6
    is_a_guess "slurmd's release"
}

@test "instances of unknown profile leave a whole GPU its type, and a choice among them is a guess" {
    with_plugins nvml
    write site/gres.conf AutoDetect=nvml
    edit site/slurm.conf 's/gpu:4/gpu:nvidia_a100:3,gpu:3g.40gb:2/'
    add_mig 0 1
    add_mig 0 2
    numbered '[1,2,3,13,22]' --slurm-version 24.11.5
    edit site/slurm.conf 's/40gb:2/40gb:1/'
    is_a_guess 'names that AutoDetect gives' --slurm-version 24.11.5
    fires gpu-unmanaged error 'perhaps left out'
}

@test "shards beside MIG instances are a guess before 23.02.7, with or without AutoDetect" {
    with_shards
    add_mig 0 1
    write site/gres.conf 'Name=gpu File=/dev/nvidia[1-3]' 'Name=shard Count=8' \
        'Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[12-13]'
    is_a_guess 'shards do not follow' --slurm-version 23.02.6
    numbered '[1,2,3,13]' --slurm-version 23.02.7
}

@test "which cards AutoDetect sees is a guess where fewer are declared, unless they are listed" {
    with_plugins nvml
    add_gpu 4 0000:01:00.0
    write site/gres.conf AutoDetect=nvml
    is_a_guess 'fewer GPUs than there are cards'
    fires gpu-unmanaged error Gres=gpu:5
    append site/gres.conf 'Name=gpu File=/dev/nvidia[1-4]'
    numbered '[4,1,2,3]'
}

@test "the place of Intel's built-in GPU is a guess until Slurm asks for bus order" {
    rm -r root/proc/driver root/dev
    add_render_node 128 0000:03:00.0 0x8086
    add_render_node 129 0000:00:02.0 0x8086
    with_plugins oneapi
    edit site/slurm.conf 's/gpu:4/gpu:2/'
    write site/gres.conf AutoDetect=oneapi
    is_a_guess 'built-in GPU' --slurm-version 23.02.6
    numbered '[129,128]' --slurm-version 23.02.7
}

@test "a job's shards of two types are each on their own GPU" {
    with_shards
    node_record 2 'gpu:0(IDX:N/A),shard:a:1(1/2,0/2),shard:b:1(0/2,1/2)' 0 gpu:4,shard:8
    job_record 7 alice 0-1 'shard:a:1(1/2,0/2,0/2,0/2),shard:b:1(0/2,0/2,0/2,1/2)'
    list_gpus --sysroot root site
    reports '.gpus | map(.jobs)' '[[7],[],[],[7]]'
}

@test "a node's shards of two types do not prove a double booking, as the types may alternate" {
    with_shards
    node_record 4 'gpu:a:0(IDX:N/A),gpu:b:1(IDX:1),shard:a:1(0/2,1/2),shard:b:0(0/2,0/2)' 0 gpu:4,shard:8
    audit site
    finds_no gpu-double-booked
    node_record 4 'gpu:a:1(IDX:1),shard:a:1(0/2,1/2,0/2,0/2)' 0 gpu:4,shard:8
    audit site
    fires gpu-double-booked error
}

@test "an MI300's partitions are GPUs, in KFD's order, and its spare render nodes are not" {
    with_mi300
    numbered '[132,133,128,129]'
    reports '.gpus | map([.minor, .pci[5:7]])' '[[128,"c1"],[129,"c1"],[132,"46"],[133,"46"]]'
    audit_node
    passes gpu-missing
    passes gpu-unmanaged
    kfd_node 3 130 0xc102
    audit_node
    fires gpu-unmanaged error '5 present'
}

@test "partitions that KFD hides from a job are not missing" {
    with_mi300
    rm root/sys/class/kfd/kfd/topology/nodes/{1,2,9,10}/properties
    audit_node
    skips gpu-missing 'only to those who can open them'
    skips gpu-unmanaged 'only to those who can open them'
    rmdir root/sys/class/kfd/kfd/topology/nodes/{2,10}
    audit_node
    fires gpu-missing error '2 present'
}

@test "AMD GPUs that are listed out of bus order are a guess until slurmd shows its plugin" {
    with_mi300
    append site/gres.conf 'Name=gpu File=/dev/dri/renderD[128-129,132-133]'
    is_a_guess 'whether AutoDetect works'
    add_process 50 0 slurmd /system.slice/slurmd.service
    write root/proc/50/comm slurmd
    write root/proc/50/maps '7f00-7f01 r-xp 0 08:01 7 /usr/lib/slurm/'{gres_gpu,gpu_rsmi}.so
    numbered '[132,133,128,129]'
}
