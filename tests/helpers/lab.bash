# Each test gets a lab of its own, with real Slurm. It may edit the files in $conf before lab_up.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# $GPUFENCE_VM names the folder of a VM that has been booted, to be used in place of namespaces.
in_vm() {
    [[ -n ${GPUFENCE_VM-} ]]
}

under_cgroup_v2() {
    in_vm || [[ -e /sys/fs/cgroup/cgroup.controllers ]]
}

lab() {
    if in_vm; then "$top/scripts/vm" "$@"; else "$top/scripts/lab" "$@"; fi
}

# prepare_lab EMPTY-FOLDER
prepare_lab() {
    export GPUFENCE_BUILD=$build GPUFENCE_LAB=${GPUFENCE_VM:-$1/lab}
    export GPUFENCE_PATIENCE=${GPUFENCE_PATIENCE:-150}
    conf=$1/etc
    cp -r "$top/lab/etc" "$conf"
}

setup() {
    local why
    why=$(lab possible 2>&1) || skip "$why"
    prepare_lab "$BATS_TEST_TMPDIR"
}

teardown() {
    [[ -n ${GPUFENCE_LAB-} ]] || return 0
    if [[ -z ${BATS_TEST_COMPLETED-} ]]; then
        tail -n 8 "$GPUFENCE_LAB"/log/slurm*.log || true
        gpufence fence log | tail -n 15 || true
    fi
    lab down
}

# From here on, $conf is the lab's own /etc/slurm.
lab_up() {
    lab up "$@" "$conf"
    conf=$GPUFENCE_LAB/etc
}

with_plugin() {
    write "$conf/plugstack.conf" 'optional /run/lab/bin/spank_gpufence.so'
}

# After lab_up: every program that starts in the lab from here on finds the stand-in for NVML.
with_nvml() {
    lab run services add-nvml
}

gpufence() {
    lab run gpufence "$@"
}

eventually() {
    local deadline=$((SECONDS + GPUFENCE_PATIENCE))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || "$@" || fail "gave up waiting for: $*" || return
        # Under emulation, asking is itself a load.
        if in_vm; then sleep 1; else sleep 0.1; fi
    done
}

is_in_state() {
    equal "$(lab run squeue --noheader --states=all --jobs "$1" --format=%T)" "$2"
}

has_partition() {
    contains "$(lab run scontrol show partition gpu)" "$1"
}

# queue USER SCRIPT [OPTION...]: sets $job.
queue() {
    job=$(lab run --as "$1" sbatch --parsable --time=30 "${@:3}" --wrap "$2")
}

start() {
    queue "$@"
    eventually is_in_state "$job" RUNNING
}

cancel() {
    lab run scancel "$1"
    eventually is_in_state "$1" CANCELLED
}

# A script that opens these GPUs, by minor, and keeps them.
holding() {
    echo "exec standin hold ${*/#//dev/nvidia}"
}

# The same, and NVML says that it computes on them.
computing() {
    echo "exec standin compute ${*/#//dev/nvidia}"
}

# compute_as USER MINOR: leaves a process computing on a GPU, outside every job.
compute_as() {
    lab run --as "$1" bash -c "setsid --fork standin compute /dev/nvidia$2 </dev/null &>/dev/null"
    eventually computes_on "$2" "$1"
}

# computes_on MINOR USER
computes_on() {
    list_gpus
    reports "any(.gpus[] | select(.minor == $1).holders[]; .user == \"$2\" and .computes)" true
}

has_holders() {
    list_gpus
    reports '[.gpus[].holders[]] | length' "$1"
}

# The minors that a job with these options can open.
reach() {
    lab run --as alice srun --quiet "$@" standin probe
}

can_double_book() {
    lab run slurmd -V | awk '{ exit $2 >= "23.11.5" }'
}

needs_former() {
    git -C "$top" rev-parse --git-dir &>/dev/null || [[ -n ${GPUFENCE_FORMER-} ]] ||
        skip 'the former release is built from git history, which this copy lacks'
}

needs_double_booking() {
    can_double_book || skip 'this Slurm does not have the defect'
}

with_shards() {
    edit "$conf/slurm.conf" 's/^GresTypes=gpu/&,shard/; s/Gres=gpu:8/Gres=gpu:1,shard:4/'
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia0' 'Name=shard Count=4'
}

with_seven_gpus() {
    edit "$conf/slurm.conf" 's/gpu:8/gpu:7/'
    edit "$conf/gres.conf" 's/0-7/0-6/'
}

without_device_limits() {
    edit "$conf/cgroup.conf" 's/^ConstrainDevices/#&/'
}

# from_conda PACKAGE...: sets $conda to their prefix, which the lab can read.
from_conda() {
    conda=$("$top/scripts/install-conda" "$@") || {
        (($? == 3)) && skip "it needs micromamba, to install $1"
        return 1
    }
    if in_vm; then
        [[ -e $GPUFENCE_LAB/$1 ]] || cp -a "$conda" "$GPUFENCE_LAB/$1"
        lab run bash -ec "mkdir -p $conda; mountpoint --quiet $conda || mount --bind /run/lab/$1 $conda"
    fi
}
