#!/usr/bin/env bats
# One portable archive, on each Slurm that can be had, with nothing else of gpufence installed.

# shellcheck source=SCRIPTDIR/../helpers/archive.bash
source "$BATS_TEST_DIRNAME/../helpers/archive.bash"

setup_file() {
    build_archive
}

teardown_file() {
    GPUFENCE_LAB=$BATS_FILE_TMPDIR/vm "$top/scripts/vm" halt
}

# After lab_up: the archive takes the place of the build, through a link in PATH.
use_archive() {
    rm -f "$GPUFENCE_LAB"/bin/*gpufence*
    unpack "$GPUFENCE_LAB/my tools"
    ln -s '../my tools/bin/gpufence' "$GPUFENCE_LAB/bin"
}

as_bob() {
    report=$(lab run --as bob gpufence "$@" --json) || (($? == 1))
}

# works_live [SERIES]
works_live() {
    without_device_limits
    lab_up
    use_archive
    with_nvml
    local release
    release=$(lab run slurmd -V | cut -d ' ' -f 2)
    contains "$release" "${1-}"
    echo "# Slurm $release" >&3

    exits 1 lab run --as alice gpufence prove
    says leak
    start alice "$(computing 0)" --gres=gpu:1 -c20
    local running=$job
    queue bob true --gres=gpu:1
    eventually computes_on 0 alice
    reports '.gpus[] | select(.minor == 0) | [.jobs, .holders[0].entitled]' "[[$running],true]"

    as_bob check
    fires devices-unconstrained error
    fires gpu-stranded warning "job $running (alice)"
    exits 0 lab run --as bob gpufence top
    says '8 GPUs on 1 node: 1 in use, 0 free, 7 stranded'
    exits 0 lab run --as bob gpufence stranded
    says '7 of 8 GPUs are stranded'
    exits 0 lab run --as bob gpufence why "$job"
    says CPU
}

@test "the archive works live on the distribution's Slurm" {
    works_live
}

@test "and on Slurm 20.11" {
    GPUFENCE_SLURM=$("$top/scripts/install-old-slurm")
    export GPUFENCE_SLURM
    works_live 20.11
}

@test "and on the latest Slurm" {
    [[ -n ${GPUFENCE_LATEST_SLURM-} ]] || skip 'it needs a build of Slurm in GPUFENCE_LATEST_SLURM'
    export GPUFENCE_SLURM=$GPUFENCE_LATEST_SLURM
    works_live
}

@test "and in the VM, on Slurm 24.11 and cgroup v2" {
    local why
    why=$("$top/scripts/vm" possible 2>&1) || skip "$why"
    export GPUFENCE_VM=$BATS_FILE_TMPDIR/vm GPUFENCE_LAB=$BATS_FILE_TMPDIR/vm GPUFENCE_PATIENCE=600
    lab boot --bare
    works_live 24.11
}

@test "in a root that has only glibc 2.28, it names a user from NSS, asks NVML, and asks the site's Slurm" {
    # Slurm 20.11's commands run on so old a glibc, but this machine's MUNGE does not.
    GPUFENCE_SLURM=$("$top/scripts/install-old-slurm")
    export GPUFENCE_SLURM
    append "$conf/lab.conf" AuthType=auth/none
    lab_up
    local root=$GPUFENCE_LAB/root
    make_root "$root"
    mkdir -p "$root/etc/slurm"
    cp "$portable"/tests/lib{nvidia-ml.so.1,nss_standin.so.2} "$root/lib64"
    lab run cp /etc/{hosts,passwd,group} /run/lab/root/etc
    gpufence() {
        # shellcheck disable=SC2016 # the inner shell expands them
        lab run unshare --mount bash -ec 'cd /run/lab/root
            for folder in /dev /proc /sys /etc/slurm/ /run; do mount --rbind "$folder" "./$folder"; done
            exec /run/lab/old-kernel /usr/sbin/chroot . /bin/gpufence "$@"' - "$@"
    }
    cp "$portable/tests/old-kernel" "$GPUFENCE_LAB"
    lab run setsid --fork setpriv --reuid 54321 standin compute /dev/nvidia3 </dev/null &>/dev/null
    eventually computes_on 3 54321
    write "$root/etc/nsswitch.conf" 'passwd: files standin'
    computes_on 3 carol
    reports '[.gpus[].holders[].memory_mib]' '[1536]'

    start alice 'sleep 600' --gres=gpu:1 -c20
    cp -a "$GPUFENCE_SLURM/usr" "$root"
    cp "$portable"/toolchain/conda/lib/lib{readline.so.8,tinfo{,w}.so.6} "$root"/usr/lib/*/slurm-wlm
    exits 0 gpufence top
    says '8 GPUs on 1 node: 1 in use, 0 free, 7 stranded'
    exits 0 gpufence stranded
    says '7 of 8 GPUs are stranded'
    audit
    fires gpu-stranded warning "job $job (alice)"

    exits 2 gpufence evict --apply
    says 'pidfd_open'
    computes_on 3 carol
}

@test "the archive cannot enforce by itself, but reads the fence that the packages have put up" {
    lab_up
    unpack "$GPUFENCE_LAB/archive"
    local ours=/run/lab/archive/bin/gpufence
    exits 2 lab run $ours fence enforce
    says 'this copy of gpufence lacks it'
    lab run gpufence setup enforce --only fence --apply
    lab restart
    gpufence fence enforce
    start alice 'sleep 600' --gres=gpu:1
    equal "$(lab run $ours fence status)" "$(gpufence fence status)"
    contains "$(lab run $ours fence status)" 'mode: enforce'
    equal "$(reach --gres=gpu:1)" 1
}
