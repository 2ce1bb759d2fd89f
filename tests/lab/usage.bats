#!/usr/bin/env bats
# Use, not an open file, makes a trespasser: with real Slurm, and the stand-in for NVML.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

health() {
    gpufence health --deadline 12
}

has_state() {
    equal "$(lab run sinfo --noheader --format=%E)" "$1"
}

@test "CUDA jobs that hold each other's GPUs drain nothing; one that computes there does" {
    without_device_limits
    lab_up
    with_nvml
    settings '[health]' 'drain = yes' 'rules = gpu-trespass'
    start alice 'exec standin cuda-hold' --gres=gpu:1
    start bob 'exec standin cuda-hold' --gres=gpu:1
    eventually computes_on 0 alice
    eventually computes_on 1 bob
    reports '[.gpus[].holders[].verdict] | group_by(.) | map(.[0], length)' '["entitled",2,"only-holds",14]'
    audit
    passes gpu-trespass
    exits 1 health
    has_state none

    start bob "$(computing 0)"
    eventually computes_on 0 bob
    lab run touch /run/nvml/crash
    audit
    fires gpu-trespass warning 'it may be using it'
    exits 1 health
    has_state none

    lab run rm /run/nvml/crash
    audit
    blames gpu-trespass '[1,3]'
    exits 1 health
    has_state 'gpufence: gpu-trespass'
    lab run touch /run/nvml/crash
    exits 1 health
    says 'still drained, as gpu-trespass could not be checked'
}

@test "where Slurm's numbering is a guess, health drains only for a lost card" {
    ! in_vm || skip "it edits the lab's list of GPUs"
    lab_up
    with_nvml
    settings '[health]' 'drain = yes'
    compute_as alice 3
    write "$conf/gres.conf" AutoDetect=nvml
    root_shell 'rm -r /proc/driver/nvidia/gpus/0000:07:00.0'
    exits 1 health
    says "not drained, as Slurm's numbering of its GPUs is only a guess"
    has_state none

    # All but one of the cards fall off the bus.
    root_shell 'cd /sys/bus/pci/devices; mkdir 0000:0f:00.0; cd 0000:0f:00.0
        echo 0x10de >vendor; echo 0x030200 >class'
    exits 1 health
    has_state 'gpufence: gpu-off-bus'
}

@test "the fence passes DCGM's diagnostic and an exporter's nvidia-smi, but no user's copy of them" {
    fenced_lab --docker
    root_shell 'useradd --system nvidia-dcgm
        for name in nvvs BwChecker_12 nvidia-smi; do install "$(command -v standin)" /tmp/$name; done'
    local name smi=(-v /tmp/nvidia-smi:/nvidia-smi standin /nvidia-smi probe)
    for name in nvvs BwChecker_12; do
        equal "$(lab run setpriv --reuid nvidia-dcgm "/tmp/$name" probe)" "$all_gpus"
    done
    equal "$(in_container "${smi[@]}")" "$all_gpus"

    equal "$(in_container --user 2001 "${smi[@]}")" none
    equal "$(in_container -v /tmp/nvvs:/nvvs standin /nvvs probe)" none
    equal "$(as alice sh -c '/tmp/nvvs probe; /tmp/nvidia-smi probe; srun -Q /tmp/nvvs probe')" $'none\nnone\nnone'
}

@test "who --job leaves out a neighbour that only holds the GPU, and names one that computes" {
    open_lab
    with_nvml
    fence audit
    lab run services start-daemon
    start bob 'exec standin cuda-hold' --gres=gpu:1
    eventually computes_on 0 bob
    start alice 'exec standin cuda-hold' --gres=gpu:1
    eventually computes_on 1 alice
    local own
    for own in 1 2; do
        report=$(gpufence who --job "$own" --json)
        reports '.runs | map(.others)' '[[]]'
    done

    start bob "$(computing 1)" --gres=gpu:1
    eventually computes_on 1 bob
    report=$(gpufence who --job 2 --json)
    reports '[.runs[].others[].job] | unique' '[3]'
    contains "$report" 'it computes on it now'
}

@test "under MIG, a process computes only on the instance that has its context" {
    ! in_vm || skip 'the VM has no MIG'
    lab_up
    with_nvml
    # Any device that opens, and that nobody else holds, will do for a capability.
    root_shell 'mkdir /dev/nvidia-caps; cd /dev/nvidia-caps
        mknod nvidia-cap13 c 1 5; mknod nvidia-cap22 c 1 7
        for id in 1 2; do
            gi=/proc/driver/nvidia/capabilities/gpu0/mig/gi$id; mkdir -p $gi/ci0
            echo "DeviceFileMinor: $((3 + 9 * id))" >$gi/access
            echo "DeviceFileMinor: $((4 + 9 * id))" >$gi/ci0/access
        done
        setsid --fork standin compute /dev/nvidia0 $PWD/nvidia-cap22 9<nvidia-cap13 </dev/null &>/dev/null'
    eventually computes_on 22 root
    reports '[.gpus[] | select(.holders != []) | [.minor, .holders[].computes]]' '[[0,true],[13,false],[22,true]]'
}
