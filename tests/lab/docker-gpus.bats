#!/usr/bin/env bats
# The ways in which users ask for GPUs, the options that guides add, and what NVIDIA's toolkit is told.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"
# shellcheck source=SCRIPTDIR/../helpers/devices.bash
source "$BATS_TEST_DIRNAME/../helpers/devices.bash"

# After bare_lab and the test's changes to the hardware.
start_all() {
    lab run services start-slurm
    lab run services start-docker
    start_guard
}

# As NVIDIA's runtime: it takes "void" or UUIDs, and adds a DRM file as the container's user's own.
add_toolkit() {
    root_shell 'install /dev/stdin /run/lab/bin/nvidia-container-runtime' <<'END'
#!/usr/bin/python3
import json, os, re, sys
if "create" in sys.argv:
    path = sys.argv[sys.argv.index("--bundle") + 1] + "/config.json"
    spec = json.load(open(path))
    names = dict(each.split("=", 1) for each in spec["process"]["env"])["NVIDIA_VISIBLE_DEVICES"]
    if not re.fullmatch(r"void|((GPU|MIG)-[0-9a-f-]{36},?)+", names):
        sys.exit(names + ": unknown device")
    if os.path.exists("/dev/dri/card9"):
        spec["linux"].setdefault("devices", []).append(
            dict(path="/dev/dri/card9", type="c", major=226, minor=9, fileMode=0o660, uid=2001))
    json.dump(spec, open(path, "w"))
os.execvp("runc", sys.argv)
END
}

@test "a request with no count gets the job's GPUs, and NVIDIA_VISIBLE_DEVICES narrows among them" {
    guarded_lab
    occupy 1
    agent alice --gres=gpu:3
    local probe='standin /standin probe'
    prints "/usr/bin/python3 -c \"import docker
every = [docker.types.DeviceRequest(driver='nvidia', capabilities=[['gpu']])]
print(docker.from_env().containers.run('standin', '/standin probe', device_requests=every).decode())\"" '1 2 3'
    prints "docker run --rm -e NVIDIA_VISIBLE_DEVICES=1 $probe" 2
    prints "docker run --rm --gpus 1 -e NVIDIA_VISIBLE_DEVICES=2,1 $probe" 3
    prints "docker run --rm -e NVIDIA_VISIBLE_DEVICES=none $probe" none
    prints "docker run --rm --gpus all -e NVIDIA_VISIBLE_DEVICES=0,7 $probe" \
        "WARNING: gpufence: NVIDIA_VISIBLE_DEVICES=7 is left out, as it is no GPU of job $job"$'\n1'
    refuses "docker run -e NVIDIA_VISIBLE_DEVICES=7 $probe" 'NVIDIA_VISIBLE_DEVICES=7 is refused'
    refuses "docker run --gpus device=0 -e NVIDIA_VISIBLE_DEVICES=1 $probe" '--gpus device=0 is refused'
    refuses "docker run --gpus all -e NVIDIA_VISIBLE_DEVICES=void $probe" '--gpus all is refused'

    in_job 0 "docker create --name late $probe"
    root_shell 'umount /dev/nvidia3 || true; rm /dev/nvidia3'
    refuses 'docker start late' "the job's GPU /dev/nvidia3 has gone"

    agent bob
    api POST /containers/create '{"Image": "standin", "HostConfig": {"DeviceRequests": [{"Capabilities": [["gpu"]]}]}}'
    says "--gpus all is refused, as job $job has no GPU"
    refuses "docker run --device /dev/kfd $probe" '--device /dev/kfd is refused'
    in_job 0 "docker create --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=all $probe"
    says "the container has no GPU, as job $job has none"
}

@test "the options that guides add are left out with a warning, and give no power" {
    guarded_lab
    agent alice --gres=gpu:1
    local look="standin sh -c '/standin probe; grep -E \"^(Groups|Cap...|Seccomp|NoNewPrivs):\" /proc/self/status'" option
    in_job 0 "docker run --rm $look"
    local plain=$printed options=('--runtime nvidia' '--restart unless-stopped' '--cap-add SYS_PTRACE'
        '--cap-add IPC_LOCK' '--group-add video' '--group-add 0' '--security-opt seccomp=unconfined'
        '--log-driver journald' '--device /dev/kfd' '--device /dev/dri')
    in_job 0 "docker run --name aa ${options[*]} $look"
    for option in "${options[@]}"; do
        contains "${printed//CAP_/}" "WARNING: gpufence: $option is left out, as "
    done
    equal "$(grep -v WARNING <<<"$printed")" "$plain"
    prints "docker inspect --format '{{.State.Status}} {{.RestartCount}}' aa; docker logs aa" $'exited 0\n'"$plain"

    as alice sh -c 'mkdir app; cat >app/compose.yml' <<'END'
services:
  train:
    image: standin
    command: /standin probe
    restart: always
    runtime: nvidia
    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]}]}}}
END
    in_job 0 'cd app; docker-compose up --no-color'
    contains "$printed"$'\n' $'| 0\n'
}

@test "a MIG instance reaches the toolkit by its own UUID, and --gpus takes that" {
    bare_lab
    with_two_mig_instances
    lab run services add-nvml
    add_toolkit
    start_all
    agent alice --gres=gpu:2
    local uuid=MIG-00000000-0000-5000-8000-0000000000
    local show="standin sh -c 'echo \$NVIDIA_VISIBLE_DEVICES; /standin try /dev/nvidia-caps/*'"
    prints "docker run --rm $show" "${uuid}0d,${uuid}16"$'\nnvidia-cap12 nvidia-cap13 nvidia-cap21 nvidia-cap22'
    prints "docker run --rm --gpus device=${uuid}16 $show" "${uuid}16"$'\nnvidia-cap21 nvidia-cap22'
    lab run touch /run/nvml/crash
    refuses 'docker run --rm standin true' 'the driver does not tell the UUID of /dev/nvidia-caps/nvidia-cap13'
}

@test "a GPU that nothing has started gets its UUID and nvidia-uvm, and DRM files keep the node's modes" {
    bare_lab
    local information=/proc/driver/nvidia/gpus/0000:07:00.0/information uuid
    uuid=$(lab run awk '/UUID/ { print $3 }' "$information")
    root_shell "cp $information /run/information; sed -i '/UUID/s/GPU-.*/GPU-????????/' $information"
    drm_card 0000:07:00.0 0x10de 0
    devices /dev/dri/card9:226:9
    root_shell "chmod 660 /dev/dri/card*
        printf '%s\n' '#!/bin/sh' '[ \"\$1\" = -u ] && mknod -m 666 /dev/nvidia-uvm c 241 0' |
            install /dev/stdin /run/lab/bin/nvidia-modprobe"
    lab run services add-nvml
    add_toolkit
    start_all
    agent alice --gres=gpu:1
    lab run cp /run/information "$information"
    prints "docker run --rm standin sh -c 'echo \$NVIDIA_VISIBLE_DEVICES; ls /dev/dri | xargs; /standin try /dev/dri/* /dev/nvidia-uvm'" \
        "$uuid"$'\ncard0 card9 renderD128\nrenderD128 nvidia-uvm'
}

@test "a container gets the IMEX channel that its job can open, and no other" {
    bare_lab
    local folder=/dev/nvidia-caps-imex-channels
    root_shell 'echo "242 nvidia-caps-imex-channels" >/run/devices; mount --bind /run/devices /proc/devices'
    devices $folder/channel0:242:0
    lab run chmod 600 $folder/channel0
    start_all
    agent alice --gres=gpu:1
    # call_with MOUNT-OPTIONS MAJOR: as under Slurm's switch/nvidia_imex, the caller alone sees its channel.
    call_with() {
        in_job_cgroup "$job" "exec unshare --mount sh -ec 'mount -t tmpfs -o $1 lab $folder; mknod -m 666 $folder/channel7 c $2 7
            exec setpriv --reuid 2001 --regid 2001 --clear-groups env HOME=/home/alice docker -H unix://$guard \
                run --rm -e NVIDIA_IMEX_CHANNELS=0 standin /standin try $folder/channel0 $folder/channel7'"
    }
    equal "$(call_with dev 242)" channel7
    equal "$(call_with nodev 242)" none
    equal "$(call_with dev 243)" none
    prints "docker run --rm standin /standin try $folder/channel0" none
}
