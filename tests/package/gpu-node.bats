#!/usr/bin/env bats
# The bundle for trying a real GPU.

# shellcheck source=SCRIPTDIR/../helpers/archive.bash
source "$BATS_TEST_DIRNAME/../helpers/archive.bash"

setup_file() {
    [[ $(uname -m) == x86_64 ]] || skip 'it needs x86-64'
    command -v micromamba >/dev/null || skip 'it needs micromamba'
    export archive=${GPUFENCE_BUNDLE:-$("$top/scripts/package" --gpu-node "$BATS_FILE_TMPDIR/dist")}
    "$top/scripts/build" --portable tests/lib{nvidia-ml,cuda}.so.1
}

@test "it is under 40 MB, and answers in a root that has only glibc 2.28 and BusyBox" {
    (($(stat --format %s "$archive") < 40000000))
    lab_up
    local root=$GPUFENCE_LAB/root
    make_root "$root"
    install -t "$root/lib64" "$portable"/tests/lib{nvidia-ml,cuda}.so.1
    install -T /bin/busybox "$root/bin/busybox"
    chroot "$root" /bin/busybox --install -s /bin
    lab run bash -ec 'services stop-slurm; for folder in dev proc sys; do mount --rbind /$folder /run/lab/root/$folder; done'
    exits 0 lab run chroot /run/lab/root '/opt/my tools/gpu-node' --save /data.tar.gz
    says 'no answer  UUID, bus and minor: nvidia-smi is not on the PATH'
    says 'no answer  PyTorch: there is no python3'
    says 'seen       granted: CUDA sees that GPU alone'
    says 'seen       busy: listed with 1536 MiB'
    tar -tf "$root/data.tar.gz" gpu-node/answers.json
    chroot "$root" '/opt/my tools/libexec/gpufence/python/bin/python3' -c 'from xml.etree import ElementTree as tree; tree.fromstring("<a/>")'
}

@test "it passes the script's own tests" {
    "$top/scripts/build" all lab/standin tests/lib{nvidia-ml.so.1,cuda.so.1,amdhip64.so.6}
    GPUFENCE_BUNDLE=$archive bats "$top/tests/lab/gpu-node.bats"
}
