#!/usr/bin/env bats
# The script for real GPUs, on stand-ins for CUDA, NVML, nvidia-smi, HIP, ROCm SMI and PyTorch.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"
# shellcheck source=SCRIPTDIR/../helpers/gpu-data.bash
source "$BATS_TEST_DIRNAME/../helpers/gpu-data.bash"

# $GPUFENCE_BUNDLE may name a bundle, to be tried in its place.
install_script() {
    if [[ -n ${GPUFENCE_BUNDLE-} ]]; then
        mkdir "$GPUFENCE_LAB/bundle"
        tar -C "$GPUFENCE_LAB/bundle" --strip-components=1 -xzf "$GPUFENCE_BUNDLE"
        ln -s ../bundle/gpu-node "$GPUFENCE_LAB/bin"
    else
        install -t "$GPUFENCE_LAB/bin" "$top/scripts/gpu-node"
    fi
}

install_driver() {
    local driver=$GPUFENCE_LAB/bin/driver
    install -D -t "$driver" "$build"/*/lib{cuda,nvidia-ml}.so.1 "$top/tests/helpers/nvidia-smi"
    lab run mkdir /run/nvml
}

readonly with_driver='cd /tmp; export LD_LIBRARY_PATH=/run/lab/bin/driver PATH=/run/lab/bin/driver:$PATH'

gpu_node() {
    root_shell "$with_driver; gpu-node --user alice $*"
}

# plain_machine [--docker]: it has GPUs, and no Slurm.
plain_machine() {
    lab_up "$@"
    root_shell 'services stop-slurm; rm /etc/slurm'
    install_script
    install_driver
}

# drivers_way [FILE...]: the stand-ins behave as these files in /run/nvml say, and no others.
drivers_way() {
    root_shell "cd /run/nvml; rm -f ./*; touch . $*"
}

# Unpacks what the last run saved into $data.
fetch_data() {
    data=$BATS_TEST_TMPDIR/gpu-node
    root_shell 'cat "$(ls -t /tmp/gpu-node-*.tar.gz | head -n 1)"' | tar -C "$BATS_TEST_TMPDIR" -xz
    [[ -z ${GPUFENCE_KEEP_DATA-} ]] || cp -a "$data" "$GPUFENCE_KEEP_DATA/$1"
}

has_left_nothing() {
    prints_nothing root_shell 'find /sys/fs/cgroup /sys/fs/bpf /run -maxdepth 4 -name "gpufence-trial*" -o -path /sys/fs/bpf/gpufence -o -path /run/gpufence
        pgrep -af "[-]-inside|[-]-trial" || (($? == 1))'
}

@test "gpu-node skips without a GPU, and passes behind the fence" {
    fenced_lab
    install_script
    exits 77 lab run gpu-node --user alice --only slurm
    says 'skipped: nvidia-smi is not on the PATH'

    install_driver
    exits 0 gpu_node
    equal "$(grep -c '^ok ' <<<"$printed")" 7
    says '8 x NVIDIA A100-SXM4-80GB'
    for private in alice n1 GPU-; do lacks "$printed" "$private"; done
    says 'seen       granted: CUDA sees that GPU alone, of 8, and computes on it'
    prints_nothing lab run squeue --noheader --states=PD,R

    # Only on a GPU that Slurm gives it.
    occupy 1
    exits 77 gpu_node --only 4 --gpu 0000:07:00.0
    says '--gpu must be one of 0000:0f:00.0'
    exits 77 as alice srun bash -c "$with_driver; gpu-node --only 4"
    says 'no GPU that Slurm gave this job'
    exits 0 as alice srun --gres=gpu:1 bash -c "$with_driver; gpu-node --only 4"
}

@test "gpu-node fails where nvidia-smi disagrees, and where CUDA gets past the fence" {
    open_lab
    settings '[holders]' 'users = alice'
    fence enforce
    install_script
    install_driver
    edit "$GPUFENCE_LAB/bin/driver/nvidia-smi" 's/number>\$minor/number>1$minor/; s/1536/1537/'
    exits 1 gpu_node --only slurm
    says "FAILED   who and nvidia-smi give each GPU the same names: who's minor of GPU 0 is 0, not 10"
    says "FAILED   the fence keeps CUDA from every GPU outside a job: what CUDA sees is ['/dev/nvidia0', "
    says "FAILED   who and nvidia-smi show the same processes: who's memory is 1536 MiB, not 1537 MiB"
}

@test "with no Slurm, gpu-node answers each question, saves data that reads back, and leaves nothing" {
    plain_machine --docker
    write "$GPUFENCE_LAB/bin/driver/torch.py" 'import ctypes, types' 'library = ctypes.CDLL("libcuda.so.1")' \
        'cuda = types.SimpleNamespace(is_available=lambda: library.cuInit(0) == 0)' \
        'def ones(size, device):' '    library.cuDevicePrimaryCtxRetain(None, int(device[5:]))' \
        '    return types.SimpleNamespace(sum=lambda: types.SimpleNamespace(item=lambda: size))'
    root_shell 'echo "NVRM version: NVIDIA UNIX Open Kernel Module  570.86.15  Release Build  (carol@forge)" >/proc/driver/nvidia/version'
    as bob bash -c 'setsid --fork standin compute /dev/nvidia0 </dev/null &>/dev/null'
    eventually lab run grep -q 7100000 /proc/locks
    exits 0 root_shell "$with_driver; PYTHONPATH=/run/lab/bin/driver gpu-node"
    equal "$(grep -c '^   seen ' <<<"$printed")" 12
    says 'idle GPUs: who opens none of 7 idle GPUs, nor the rest while one is held'
    says "UUID, bus and minor: the same as nvidia-smi's, for 8 GPUs"
    says 'who has the process with 1536 MiB, and nvidia-smi with 1536'
    says 'PyTorch: set: its GPU, 7 other GPUs; unset: its GPU, 7 other GPUs; empty: its GPU, 7 other GPUs'
    says 'denied: CUDA starts with status 100 and no GPU, after 8 denials'
    says 'after closing: no, with the GPU not mapped: the status of cuLaunchKernel is 999'
    says 'idle: listed with 414 MiB, utilization 0%, last sample 0%, who says it computes'
    says 'busy, in a container: listed with 1536 MiB, utilization 100%'
    has_left_nothing
    equal "$(root_shell 'docker ps -aq; docker images --format {{.Repository}}')" standin

    fetch_data stand-in-nvidia
    reads_back "$data"
    # It kept off the GPU on which bob computes.
    equal "$(jq -r .pci "$data/process.json")" 0000:0f:00.0
    local uuids
    uuids=$(root_shell 'grep -ho "GPU-.*" /proc/driver/nvidia/gpus/*/information')
    exits 1 grep -rF "${uuids//GPU-/}"$'\nbob\ncarol\nforge' "$data"
}

@test "each of gpu-node's answers can come out the other way, or be wanting, and it cleans up when ended" {
    plain_machine
    drivers_way attach-all cuda-crashes cuda-needs-all cuda-outlives no-contexts
    edit "$GPUFENCE_LAB/bin/driver/nvidia-smi" 's/<uuid>/&0/'
    exits 1 gpu_node --only 1,3,4,5
    says 'CONTRARY   idle GPUs: who opens 7 idle GPUs when it asks the driver about a held one'
    says 'CONTRARY   UUID, bus and minor: the UUIDs of 0000:07:00.0 differ'
    says "CONTRARY   a process and its memory: who's \`computes\` is False, not True"
    says 'CONTRARY   denied: the program was ended by signal 6'
    says 'CONTRARY   granted: the library did not start: its status is 999'
    says 'CONTRARY   after closing: yes, with the GPU not mapped, and who does not list the process'
    says 'CONTRARY   busy: not listed by its pid, among 0, utilization 100%, last sample 100%, who says it only holds'
    says 'no answer  busy, in a container: there is no Docker'
    drivers_way cuda-closes
    exits 1 gpu_node --only 2
    says "CONTRARY   CUDA: it computes without the GPU's file open, with CUDA_VISIBLE_DEVICES set"
    says 'no answer  PyTorch: python3 has no PyTorch'

    drivers_way
    exits 77 as alice bash -c "$with_driver; gpu-node --only 3 --save /proc/none"
    says 'no answer  denied: the fence needs root'
    says 'is not saved'
    exits 77 root_shell "$with_driver; setpriv --bounding-set=-bpf,-sys_admin gpu-node --only 3"
    says "no answer  granted: the kernel does not take the fence's BPF program"
    has_left_nothing

    # The program that is denied hangs, so the fence is up when the signal comes.
    local signal
    for signal in TERM KILL; do
        root_shell "$with_driver; touch /run/nvml/cuda-hangs
            setsid --fork sh -c 'echo \$\$ >pid; exec gpu-node --only 3' &>/dev/null"
        eventually root_shell 'grep . /sys/fs/cgroup/{,unified/}{,*/}gpufence-trial-*/denied/cgroup.procs 2>/dev/null | grep -q .'
        equal "$(as bob standin probe)" '0 1 2 3 4 5 6 7'
        root_shell "kill -$signal \$(</tmp/pid)"
        eventually has_left_nothing
    done

    lab run mount -t tmpfs lab /proc/driver
    exits 77 gpu_node
    says 'skipped: no driver lists an NVIDIA or AMD GPU'
}

@test "gpu-node answers for AMD's GPUs too" {
    plain_machine
    install -T "$build/tests/libamdhip64.so.6" "$GPUFENCE_LAB/bin/driver/libamdhip64.so.6"
    ln -s libamdhip64.so.6 "$GPUFENCE_LAB/bin/driver/librocm_smi64.so.7"
    root_shell 'for folder in /proc/driver /sys/class /sys/bus; do mount -t tmpfs lab $folder; done
        mkdir -p /dev/dri /sys/class/kfd/kfd/proc
        for n in 0 1; do
            render=renderD$((128 + n)) node=/sys/class/kfd/kfd/topology/nodes/$n card=/sys/bus/pci/devices/0000:c$((1 + n)):00.0
            mkdir -p $card /sys/class/drm/$render $node
            ln -s $card /sys/class/drm/$render/device
            touch /dev/dri/$render; mount --bind /dev/nvidia$n /dev/dri/$render
            echo 0x1002 >$card/vendor; echo 0x740f >$card/device; echo feed0000cafe000$n >$card/unique_id
            echo 500$n >$node/gpu_id
            printf "%s %u\n" location_id $((0xc100 + 0x100 * n)) drm_render_minor $((128 + n)) \
                unique_id 0xfeed0000cafe000$n >$node/properties
        done'
    # This stand-in computes through KFD, whatever becomes of the GPU's file.
    exits 1 gpu_node
    says 'CONTRARY   after closing: yes'
    equal "$(grep -c '^   seen ' <<<"$printed")" 9
    says '2 x AMD 0x740f'
    says 'who has the process with 128 MiB, and ROCm SMI with 128'
    says 'denied: HIP starts with status 100 and no GPU, after 2 denials'
    says 'busy: listed with 128 MiB, utilization 100%, who says it computes'
    fetch_data stand-in-amd
    reads_back "$data"
    exits 1 grep -rE "cafe|$(printf %u 0xfeed0000cafe0000)" "$data"
}
