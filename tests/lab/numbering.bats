#!/usr/bin/env bats
# Which GPU is IDX n: gpufence's answer against that of a real slurmd.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# Stops Slurm, for the test to change the hardware and the files.
bare_lab() {
    ! in_vm || skip 'it writes to /proc/driver'
    open_lab
    with_nvml
    root_shell 'services stop-slurm; rm -r /run/lab-slurm/state'
}

needs_nvml_plugin() {
    local said
    said=$(root_shell 'cp -rL /etc/slurm /tmp/probe; echo AutoDetect=nvml >/tmp/probe/gres.conf
        SLURM_CONF=/tmp/probe/slurm.conf slurmd -G -N n1 2>&1 || true')
    [[ $said != *'cannot find gpu plugin for gpu/nvml'* ]] || skip "it needs Slurm's NVML plugin, which is packaged apart"
}

is_before() {
    lab run slurmd -V | awk -v other="$1" '{ exit $2 >= other }'
}

# cut_in_two MINOR: into two instances of 3g.40gb, for the driver and for slurmd.
cut_in_two() {
    local id first place places=('-1,0' '0,-1') caps=/dev/nvidia-caps/nvidia-cap
    for id in 1 2; do
        first=$((3 + 135 * $1 + 9 * id)) place='(null)'
        root_shell "gi=/proc/driver/nvidia/capabilities/gpu$1/mig/gi$id; mkdir -p \$gi/ci0 /dev/nvidia-caps
            echo 'DeviceFileMinor: $first' >\$gi/access; echo 'DeviceFileMinor: $((first + 1))' >\$gi/ci0/access
            for minor in $first $((first + 1)); do mknod -m 666 $caps\$minor c 240 \$minor; done"
        ! is_before 23.02.7 || place=${places[id - 1]}
        append "$conf/fake_gpus.conf" \
            "nvidia_a100_3g.40gb|20|0-19|$place|/dev/nvidia$1,$caps$first,$caps$((first + 1))"
    done
}

# A node whose first two cards are cut, and whose third is whole. It has no others.
mig_lab() {
    bare_lab
    needs_nvml_plugin
    root_shell 'rm -r /proc/driver/nvidia/gpus/0000:{4e,87,a1,b7,bd}:00.0
        echo "240 nvidia-caps" >/run/devices; mount --bind /run/devices /proc/devices'
    cut_in_two 0
    cut_in_two 1
    append "$conf/fake_gpus.conf" 'nvidia_a100-sxm4-80gb|20|0-19|0,0,-1|/dev/nvidia2'
    write "$conf/gres.conf" AutoDetect=nvml
    edit "$conf/slurm.conf" "s/gpu:8/$1/"
}

# What each job can open, as jobs with these types take the node's GPUs one by one.
reach_in_turn() {
    local type held=()
    for type in "$@"; do
        job=$(as alice salloc --no-shell --gres="gpu:$type:1" 2>&1 | awk '/Granted/ { print $NF }')
        as alice srun --jobid="$job" sh -c 'standin try /dev/nvidia[0-2] /dev/nvidia-caps/*'
        held+=("$job")
    done
    for job in "${held[@]}"; do cancel "$job"; done
}

@test "on made-up nodes, gpufence numbers the GPUs as slurmd does" {
    bare_lab
    needs_nvml_plugin
    lab run services start-controller
    install -t "$GPUFENCE_LAB/bin" "$top/tests/helpers/made-up-nodes"
    local count=${GPUFENCE_NODES:-120}
    exits 0 lab run made-up-nodes "${GPUFENCE_SEED:-1}" "$count"
    echo "# $printed" >&3
    report=$printed
    reports ".agreed > $count * 0.6 and .invalid < $count * 0.1" true
}

@test "typed MIG instances beside a whole GPU: the fence gives each job what Slurm's filter does" {
    mig_lab gpu:nvidia_a100:1,gpu:3g.40gb:4
    edit "$conf/cgroup.conf" 's/^#(ConstrainDevices)/\1/'
    lab run services start-slurm
    local types=(3g.40gb 3g.40gb nvidia_a100 3g.40gb) by_slurm
    by_slurm=$(reach_in_turn "${types[@]}")
    equal "$(sort -u <<<"$by_slurm" | grep -cE '^nvidia2$|^nvidia[01]( nvidia-cap[0-9]+){2}$')" 4

    without_device_limits
    lab restart
    fence enforce
    equal "$(reach_in_turn "${types[@]}")" "$by_slurm"
    audit
    finds_no gres-type-mismatch
}

@test "where the numbers are a guess, the fence denies nothing and says why" {
    mig_lab gpu:nvidia_a100:1,gpu:3g.40gb:4
    # A newer Slurm needs NVML's answer only to choose among the instances.
    is_before 23.02.7 || edit "$conf/slurm.conf" 's/40gb:4/40gb:3/'
    root_shell 'touch /run/nvml/hang; services start-slurm'
    fence enforce
    local try=(srun --gres=gpu:nvidia_a100:1 standin try /dev/nvidia{0,1,2})
    equal "$(as alice "${try[@]}")" 'nvidia0 nvidia1 nvidia2'
    local why="NVML's order"
    is_before 23.02.7 || why='names that AutoDetect gives'
    logs "$why"
    contains "$(gpufence fence status)" "$why"

    root_shell 'rm /run/nvml/hang; services stop-nodes; services start-nodes'
    equal "$(as alice "${try[@]}")" nvidia2
}

@test "a slurmd that has not loaded its AutoDetect plugin keeps gres.conf's order" {
    bare_lab
    is_before 25.11 || skip 'this slurmd unloads its GPU plugin'
    local plugins
    plugins=$(lab run sh -c 'services start-controller; scontrol show config; services stop-slurm' |
        awk '$1 == "PluginDir" { print $3 }')
    root_shell 'mkdir /run/plugins; touch /run/plugins/gpu_nvml.so; rm -r /run/nvml'
    append "$conf/slurm.conf" "PluginDir=$plugins:/run/plugins"
    write "$conf/gres.conf" AutoDetect=nvml 'Name=gpu File=/dev/nvidia[0-7]'
    edit "$conf/cgroup.conf" 's/^#(ConstrainDevices)/\1/'
    lab run services start-slurm
    occupy 5
    equal "$(reach --gres=gpu:1)" 5
    fence enforce
    equal "$(reach --gres=gpu:1)" 5
    list_gpus
    reports '.gpus | sort_by(.idx) | map(.minor)' '[0,1,2,3,4,5,6,7]'
}

@test "AutoDetect=full in a Slurm without NVML counts by file, not by bus" {
    bare_lab
    ! is_before 26.05 || skip 'this Slurm has no AutoDetect=full'
    write "$conf/gres.conf" AutoDetect=full
    edit "$conf/cgroup.conf" 's/^#(ConstrainDevices)/\1/'
    root_shell 'rm -r /run/nvml; mount -t tmpfs lab /sys/bus
        for address in $(ls /proc/driver/nvidia/gpus); do
            install -D /sys/devices/system/cpu/online /sys/bus/pci/drivers/nvidia/$address/local_cpulist
        done
        services start-slurm'
    occupy 5
    equal "$(reach --gres=gpu:1)" 5

    without_device_limits
    lab restart
    fence enforce
    equal "$(reach --gres=gpu:1)" 5
}

@test "a job has its own partition of an MI300, and not its neighbour's" {
    bare_lab
    root_shell 'mount -t tmpfs lab /sys/class; mount -t tmpfs lab /sys/bus; mkdir /dev/dri
        homes=(/sys/bus/pci/devices/0000:c1:00.0 /sys/bus/platform/devices/amdgpu_xcp.{0,1})
        for n in 0 1 2; do
            render=renderD$((128 + n)) node=/sys/class/kfd/kfd/topology/nodes/$n
            mknod -m 666 /dev/dri/card$n c 226 $n; mknod -m 666 /dev/dri/$render c 226 $((128 + n))
            mkdir -p ${homes[n]}/drm/{card$n,$render} /sys/class/drm/$render $node
            ln -s ${homes[n]} /sys/class/drm/$render/device
            printf "%s\n" "location_id $((0xc100 + n))" "drm_render_minor $((128 + n))" >$node/properties
        done
        echo 0x1002 >${homes[0]}/vendor'
    write "$conf/gres.conf" 'Name=gpu File=/dev/dri/renderD[128-130]'
    edit "$conf/slurm.conf" 's/gpu:8/gpu:3/'
    lab run services start-slurm
    occupy 1
    local try=(srun --gres=gpu:1 sh -c 'standin try /dev/dri/*')
    equal "$(as alice "${try[@]}")" 'card0 card1 card2 renderD128 renderD129 renderD130'
    fence enforce
    equal "$(as alice "${try[@]}")" 'card1 renderD129'
}
