#!/usr/bin/env bats
# The lab on Debian 13: cgroup v2 and Slurm 24.11.

# shellcheck source=SCRIPTDIR/../helpers/plain-vm.bash
source "$BATS_TEST_DIRNAME/../helpers/plain-vm.bash"

setup_file() {
    boot_plain trixie
    machine_state >"$BATS_FILE_TMPDIR/before"
}

@test "by the manual's commands, a lab runs in one cgroup, and its fence holds nobody outside" {
    guest 'mkdir /tmp/etc; echo "optional /run/lab/bin/spank_gpufence.so" >/tmp/etc/plugstack.conf
        scripts/lab up /tmp/etc; scripts/lab run gpufence fence enforce'
    equal "$(guest 'scripts/lab run --as alice srun --gres=gpu:2 standin probe')" '0 1'
    equal "$(guest 'scripts/lab run --as alice standin probe')" none
    local cgroup
    cgroup=$(guest 'cat /var/lib/gpufence-lab/cgroups')
    equal "$(guest 'bpftool --json cgroup tree' |
        jq --raw-output '.[] | select(any(.programs[]; .name == "gf_fence")).cgroup')" "$cgroup"
    equal "$(guest 'ps -o cgroup= -C munged,slurmctld,slurmd' | cut -d / -f 2-3 | uniq -c | xargs)" \
        "3 ${cgroup#/sys/fs/cgroup/}"
    guest 'scripts/lab freeze; scripts/lab thaw; scripts/lab freeze; scripts/lab down'
}

@test "a lab runs where systemd does not" {
    exits 0 guest 'echo +cpuset +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
        unshare --mount bash -ec "mount -t tmpfs none /run/systemd; scripts/lab up; trap \"scripts/lab down\" EXIT
            cat /var/lib/gpufence-lab/cgroups; scripts/lab run --as alice srun --gres=gpu:2 standin probe"'
    says /sys/fs/cgroup/gpufence-lab-
    says $'\n0 1'
}

@test "the fence denies a job the other GPUs, and grants it its own" {
    lab_test_passes fence-access 'a job opens only its own GPUs'
}

@test "a lab has a dynamic node" {
    lab_test_passes fence-jobs "a dynamic node's GPUs come from"
}

@test "the guard keeps a container in its job" {
    with_second_cpu lab_test_passes docker-job 'a container escapes its job'
}

@test "the labs have left the machine as it was" {
    machine_state | diff "$BATS_FILE_TMPDIR/before" -
}
