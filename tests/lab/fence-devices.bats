#!/usr/bin/env bats
# Which device files the fence closes. These have no driver, so ENXIO is what "open" looks like.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"
# shellcheck source=SCRIPTDIR/../helpers/devices.bash
source "$BATS_TEST_DIRNAME/../helpers/devices.bash"

tries() {
    as alice srun "${@:2}" sh -c "standin try $1"
}

@test "a GPU that appears later is closed from the start, and control devices stay open" {
    fenced_lab
    devices /dev/test/{nvidia8:195:8,ctl:195:255,modeset:195:254,nvswitch:234:0,render:226:130,uvm:235:0}
    equal "$(tries '/dev/test/*' --gres=gpu:8)" 'ctl modeset nvswitch uvm'
    equal "$(tries /dev/test/nvidia8 --quiet 2>/dev/null)" none
    logs 'denied /dev/nvidia8 user=alice'
    equal "$(lab run standin try /dev/test/nvidia8)" nvidia8
    # A container runtime makes such files as root, and never opens them.
    lab run unshare --pid --fork mknod /dev/test/made c 195 0
}

@test "a job has its own MIG instance, and not its neighbour's" {
    bare_lab
    with_two_mig_instances
    lab run services start-slurm
    occupy 1
    contains "$(tries '/dev/nvidia-caps/*' --gres=gpu:1)" nvidia-cap13

    fence enforce
    equal "$(tries '/dev/nvidia[01] /dev/nvidia-caps/*' --gres=gpu:1)" \
        'nvidia0 nvidia-cap2 nvidia-cap21 nvidia-cap22 nvidia-cap4323'
    equal "$(tries '/dev/nvidia[01] /dev/nvidia-caps/*')" 'nvidia-cap2 nvidia-cap4323'
}

@test "AMD and Intel GPUs are fenced by render node, and other vendors' are not" {
    bare_lab
    drm_card 0000:01:00.0 0x1002 0
    drm_card 0000:02:00.0 0x8086 1
    drm_card 0000:03:00.0 0x1af4 2
    write "$conf/gres.conf" 'Name=gpu File=/dev/dri/renderD[128-129]'
    edit "$conf/slurm.conf" 's/gpu:8/gpu:2/'
    lab run services start-slurm
    equal "$(tries '/dev/dri/*')" 'card0 card1 card2 renderD128 renderD129 renderD130'

    fence enforce
    equal "$(tries '/dev/dri/*')" 'card2 renderD130'
    equal "$(tries '/dev/dri/*' --gres=gpu:1)" 'card0 card2 renderD128 renderD130'
    occupy 1
    equal "$(tries '/dev/dri/*; printenv ZE_AFFINITY_MASK' --gres=gpu:1)" $'card1 card2 renderD129 renderD130\n0'
}

@test "NVIDIA's DRM nodes are fenced only if the site asks" {
    bare_lab
    drm_card 0000:07:00.0 0x10de 0
    drm_card 0000:0f:00.0 0x10de 1
    lab run services start-slurm
    fence enforce
    equal "$(tries '/dev/dri/*' --gres=gpu:1)" 'card0 card1 renderD128 renderD129'
    settings '[fence]' 'nvidia_drm = yes'
    fence enforce
    equal "$(tries '/dev/dri/*' --gres=gpu:1)" 'card0 renderD128'
}
