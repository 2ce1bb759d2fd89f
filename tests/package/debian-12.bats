#!/usr/bin/env bats
# The lab on Debian 12: cgroup v2, Slurm 22.05, and Linux 6.1, the oldest of Debian's that the fence takes.

# shellcheck source=SCRIPTDIR/../helpers/plain-vm.bash
source "$BATS_TEST_DIRNAME/../helpers/plain-vm.bash"

setup_file() {
    boot_plain bookworm 6.1
    machine_state >"$BATS_FILE_TMPDIR/before"
}

@test "on Linux 6.1 the fence denies a job the other GPUs, and grants it its own" {
    equal "$(guest 'uname -r | cut -d . -f 1-2; stat -f -c %T /sys/fs/cgroup')" $'6.1\ncgroup2fs'
    lab_test_passes fence-access 'a job opens only its own GPUs'
}

@test "the kernel's scan finds the GPUs' holders" {
    lab_test_passes live 'both scans find the same holders'
}

@test "the guard keeps a container in its job" {
    with_second_cpu lab_test_passes docker-job 'a container escapes its job'
}

@test "the labs have left the machine as it was" {
    machine_state | diff "$BATS_FILE_TMPDIR/before" -
}

@test "Debian 11's Linux 5.10 gets a clear refusal, and jobs run as before" {
    guest 'ls /boot/vmlinuz-5.10.*' || skip 'the mirror no longer has Debian 11'
    "$top/scripts/vm" halt
    boot_plain bookworm 5.10
    # Slurm 22.05's own device filter does not load on this kernel either.
    guest 'mkdir /tmp/etc; echo "optional /run/lab/bin/spank_gpufence.so" >/tmp/etc/plugstack.conf
        grep -v ConstrainDevices lab/etc/cgroup.conf >/tmp/etc/cgroup.conf
        scripts/lab up /tmp/etc'
    exits 2 guest 'scripts/lab run gpufence fence enforce'
    says 'it needs Linux 5.14 or later'
    prints_nothing guest 'scripts/lab run find /sys/fs/bpf -name gpufence'
    equal "$(guest 'scripts/lab run --as alice srun --gres=gpu:2 standin probe 2>&1')" '0 1 2 3 4 5 6 7'
}
