# Device files that have no driver, for labs with other hardware. It follows fence.bash.
# shellcheck shell=bash disable=SC2154

# devices FILE:MAJOR:MINOR...
devices() {
    local device script=
    for device in "$@"; do
        script+="mkdir -p $(dirname "${device%%:*}"); mknod -m 666 $(sed 's/:/ c /; s/:/ /' <<<"$device");"
    done
    root_shell "$script"
}

# Stops Slurm, for the test to change the hardware and the files.
bare_lab() {
    in_vm && skip 'it mounts over /proc and /sys'
    open_lab
    lab run services stop-slurm
    lab run rm -r /run/lab-slurm/state
}

# drm_card PCI VENDOR NUMBER
drm_card() {
    devices "/dev/dri/card$3:226:$3" "/dev/dri/renderD$((128 + $3)):226:$((128 + $3))"
    root_shell "mountpoint --quiet /sys/class || { mount -t tmpfs lab /sys/class; mount -t tmpfs lab /sys/bus; }
        card=/sys/bus/pci/devices/$1 render=renderD$((128 + $3))
        mkdir -p \$card/drm/{card$3,\$render} /sys/class/drm/\$render
        echo $2 >\$card/vendor; ln -s \$card /sys/class/drm/\$render/device"
}

with_two_mig_instances() {
    local instance caps=/proc/driver/nvidia/capabilities/gpu0/mig
    devices /dev/nvidia-caps/nvidia-cap{2:240:2,12:240:12,13:240:13,21:240:21,22:240:22,30:240:30,4323:240:4323}
    root_shell 'echo "240 nvidia-caps" >/run/devices; mount --bind /run/devices /proc/devices'
    : >"$conf/gres.conf"
    for instance in 1:12:13 2:21:22; do
        IFS=: read -r gi first second <<<"$instance"
        root_shell "mkdir -p $caps/gi$gi/ci0; echo 'DeviceFileMinor: $first' >$caps/gi$gi/access
            echo 'DeviceFileMinor: $second' >$caps/gi$gi/ci0/access"
        append "$conf/gres.conf" \
            "Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[$first,$second]"
    done
    edit "$conf/slurm.conf" 's/gpu:8/gpu:2/'
}
