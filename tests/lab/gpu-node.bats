#!/usr/bin/env bats
# The script for real GPU nodes, on stand-ins for CUDA, NVML and nvidia-smi.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

install_script() {
    install -t "$GPUFENCE_LAB/bin" "$top/scripts/gpu-node"
}

install_driver() {
    local driver=$GPUFENCE_LAB/bin/driver
    install -D -t "$driver" "$build"/*/lib{cuda,nvidia-ml}.so.1 "$top/tests/helpers/nvidia-smi"
}

gpu_node() {
    root_shell 'LD_LIBRARY_PATH=/run/lab/bin/driver PATH=/run/lab/bin/driver:$PATH gpu-node --user alice'
}

@test "gpu-node skips without a GPU, and passes behind the fence" {
    fenced_lab
    install_script
    exits 77 lab run gpu-node --user alice
    says 'skipped: nvidia-smi is not on the PATH'

    install_driver
    exits 0 gpu_node
    equal "$(grep -c '^ok ' <<<"$printed")" 7
    says '8 x NVIDIA A100-SXM4-80GB'
    for private in alice n1 GPU-; do lacks "$printed" "$private"; done
}

@test "gpu-node fails where nvidia-smi disagrees, and where CUDA gets past the fence" {
    open_lab
    settings '[holders]' 'users = alice'
    fence enforce
    install_script
    install_driver
    edit "$GPUFENCE_LAB/bin/driver/nvidia-smi" 's/number>\$minor/number>1$minor/; s/1536/1537/'
    exits 1 gpu_node
    says "FAILED   who and nvidia-smi give each GPU the same names: who's minor of GPU 0 is 0, not 10"
    says "FAILED   the fence keeps CUDA from every GPU outside a job: what CUDA sees is ['/dev/nvidia0', "
    says "FAILED   who and nvidia-smi show the same processes: who's memory is 1536 MiB, not 1537 MiB"
}
