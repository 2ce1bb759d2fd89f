# For running scripts/lab inside a VM, as a contributor does on a machine with cgroup v2.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# boot_plain RELEASE [LINUX]
boot_plain() {
    local why
    why=$("$top/scripts/vm" possible 2>&1) || skip "$why"
    export GPUFENCE_LAB=$BATS_FILE_TMPDIR/vm
    "$top/scripts/vm" boot --plain "$@"
    # Emulation is slow.
    guest 'echo MessageTimeout=60 >>lab/etc/lab.conf'
}

teardown_file() {
    [[ ${GPUFENCE_LAB-} != "$BATS_FILE_TMPDIR/vm" ]] || "$top/scripts/vm" halt
}

# guest SCRIPT: as root, in the guest's checkout.
guest() {
    "$top/scripts/vm" run env GPUFENCE_BUILD=/opt/gpufence/build GPUFENCE_PATIENCE=900 \
        bash -ec "cd /opt/gpufence; $1"
}

# lab_test_passes FILE NAME: that one test of tests/lab ran in the guest, and did not skip.
lab_test_passes() {
    exits 0 guest "bats --tap --filter ${2@Q} tests/lab/$1.bats" || return
    says $'1..1\nok 1 ' && lacks "$printed" '# skip'
}

# All that a lab could change of the guest, outside itself.
machine_state() {
    guest 'find /sys/fs/cgroup /sys/fs/bpf -path "*gpufence*" -o -name "*slurm*" -o -name "docker*"
        bpftool cgroup show /sys/fs/cgroup; systemctl list-units --all --no-legend "gpufence*" "*slurm*.scope"
        findmnt --types cgroup2,overlay,bpf; ip --brief link; sort /sys/kernel/security/apparmor/profiles
        cksum /etc/{passwd,group,hosts}; ! pgrep --list-name "slurm|munge|docker|gpufence|standin"'
}

# with_second_cpu COMMAND...: it is offline otherwise, as it only slows emulation down.
with_second_cpu() {
    guest 'chcpu --enable 1'
    "$@"
    guest 'chcpu --disable 1'
}
