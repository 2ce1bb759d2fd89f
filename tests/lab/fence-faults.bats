#!/usr/bin/env bats
# Faults cost no job its GPU, and drain no node.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# A lab with a job on GPU 1, whose number only the fence makes right. Sets $running.
busy_lab() {
    fenced_lab
    occupy 1
    agent alice --gres=gpu:1
    running=$job
}

keeps_its_gpu() {
    equal "$(inside "$running" 'standin probe; standin cuda; srun standin cuda')" $'1\n1\n1'
}

all_is_well() {
    keeps_its_gpu
    equal "$(as alice srun --gres=gpu:1 bash -c 'standin probe; standin cuda')" $'2\n2'
    is_not_drained
}

new_job_is_left_to_slurm() {
    equal "$(as alice srun --gres=gpu:1 bash -c 'standin probe; standin cuda')" "$all_gpus"$'\n2'
    contains "$(<"$GPUFENCE_LAB/log/slurmd-n1.log")" "is left to Slurm: $1"
    is_not_drained
}

@test "a job that the plugin never saw is left to Slurm, and logged" {
    without_device_limits
    lab_up
    occupy 1
    agent alice --gres=gpu:1
    with_plugin
    lab restart
    fence enforce
    equal "$(inside "$job" 'standin cuda; srun standin cuda')" $'1\n1'
    logs "left-to-slurm /dev/nvidia1 user=alice job=$job"
    logs "job $job is left to Slurm: it has no entry from its prolog"
    audit
    fires fence-incomplete warning "left to Slurm's own filter: jobs 1, 2"
}

@test "gres.conf edited under a running slurmd changes no grant" {
    busy_lab
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[4-7]' 'Name=gpu File=/dev/nvidia[0-3]'
    all_is_well
    logs 'gres.conf has changed since slurmd started'
}

@test "a grant that disagrees with Slurm's own filter is left to that filter" {
    with_plugin
    lab_up
    fence enforce
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[4-7]' 'Name=gpu File=/dev/nvidia[0-3]'
    lab run rm /run/gpufence/rosters/n1.json
    equal "$(as alice srun --gres=gpu:1 bash -c 'standin probe; standin cuda')" $'0\n0'
    logs "job 1 is left to Slurm: Slurm's own filter and gres.conf disagree"
    is_not_drained
}

# bats test_tags=vm
@test "a killed daemon, and restarts of slurmd, slurmctld and systemd" {
    busy_lab
    lab run services start-daemon
    lab run services kill-daemon
    lab restart
    if in_vm; then root_shell 'systemctl daemon-reload; systemctl daemon-reexec'; fi
    all_is_well
    equal "$(as bob standin probe)" none
}

@test "an unreachable controller" {
    busy_lab
    lab run services start-daemon
    as alice salloc --no-shell --gres=gpu:1
    equal "$(as alice srun --jobid 3 standin cuda)" 2
    lab run services stop-controller
    # Long enough for the daemon to ask about the allocation, which has no step.
    sleep 8
    equal "$(inside "$running" 'standin cuda')" 1
    fence audit
    fence enforce
    lab restart
    equal "$(as alice srun --jobid 3 standin probe)" 2
    is_not_drained
}

@test "a broken gpufence.conf leaves the former settings, and does not block the way down" {
    open_lab
    settings '[holders]' 'users = bob'
    fence enforce
    occupy 1
    agent alice --gres=gpu:1
    running=$job
    settings '[fence]' 'mod = enforce'
    lab run services start-daemon
    daemon_says 'the nearest known one is [fence] mode; the former settings stay'
    all_is_well
    equal "$(as bob standin probe)" "$all_gpus"
    exits 2 gpufence fence enforce
    exits 0 gpufence fence off
    says 'the former settings stay'
}

@test "a full map" {
    busy_lab
    root_shell 'for ((n = 100; n < 4194; n++)); do
        echo "{\"format\": 1, \"node\": \"n1\", \"job\": $n, \"uid\": 0, \"cgroup\": \"/a/b/$n\"}" \
            >/run/gpufence/jobs/@$n@n1.json
        done'
    fence status
    equal "$(grants)" 4096
    new_job_is_left_to_slurm "the kernel's map is full"
    keeps_its_gpu
}

@test "a full disk" {
    without_device_limits
    with_plugin
    lab_up
    root_shell 'mount -t tmpfs -o size=1M,mode=755 small /run/gpufence'
    fence enforce
    occupy 1
    agent alice --gres=gpu:1
    running=$job
    exits 1 lab run dd if=/dev/zero of=/run/gpufence/filler bs=4k
    new_job_is_left_to_slurm 'cannot write /run/gpufence/jobs'
    keeps_its_gpu

    exits 0 gpufence fence audit
    says 'the mode is set all the same'
    equal "$(as bob standin probe)" "$all_gpus"
    lab run scancel 1 2
    eventually has_no_entry
    has_status .mode audit
}

@test "a ledger that is removed or damaged is rebuilt from the kernel" {
    busy_lab
    lab run rm -r /run/gpufence
    all_is_well
    root_shell 'for file in /run/gpufence/{*,*/*}.json; do echo "{\"format\": 1, \"job\": [" >"$file"; done'
    all_is_well
    logs "the entry of job $running was lost"
    has_status .mode enforce
    lab run scancel 1 2
    eventually has_no_entry
}

@test "pins that are removed come back" {
    busy_lab
    lab run services start-daemon
    lab run rm -r /sys/fs/bpf/gpufence
    eventually daemon_says 'the fence had been detached, and is up again'
    all_is_well
}

@test "a ledger of a later format is left alone" {
    busy_lab
    lab run sed -i 's/"format":1/"format":2/' /run/gpufence/state.json
    exits 2 gpufence fence off
    says 'has format 2, and this gpufence reads up to 1'
    keeps_its_gpu
    equal "$(as alice srun --gres=gpu:1 standin cuda)" 2
}

@test "a process that keeps the lock" {
    busy_lab
    root_shell 'setsid --fork flock /run/gpufence/lock standin hold &>/dev/null </dev/null'
    eventually root_shell '! flock --nonblock /run/gpufence/lock true'
    keeps_its_gpu
    equal "$(as alice srun --gres=gpu:1 standin cuda)" 2
    contains "$(<"$GPUFENCE_LAB/log/slurmd-n1.log")" 'another process keeps /run/gpufence/lock'
    is_not_drained
}

# Each holder sets the file's time, so this one looks like a queue of them.
@test "a queue for the lock is waited out, for longer than one holder would be" {
    busy_lab
    root_shell 'setsid --fork flock /run/gpufence/lock \
        bash -c "for i in {1..8}; do touch /run/gpufence/lock; sleep 1; done" &>/dev/null </dev/null'
    eventually root_shell '! flock --nonblock /run/gpufence/lock true'
    all_is_well
    exits 1 grep /run/gpufence/lock "$GPUFENCE_LAB/log/slurmd-n1.log"
}

# bats test_tags=vm
@test "a reload of the driver" {
    busy_lab
    if in_vm; then
        lab run rmmod nvidia
        fence status
        lab run modprobe nvidia
    else
        root_shell 'mv /proc/driver/nvidia /proc/driver/away; umount /dev/nvidia?'
        fence status
        root_shell 'mv /proc/driver/away /proc/driver/nvidia
            for n in {0..7}; do mount --bind /dev/pts/$n /dev/nvidia$n; done'
    fi
    equal "$(as bob standin probe)" none
    all_is_well
}

@test "an upgrade replaces the program with no gap, and keeps the maps" {
    busy_lab
    pinned() {
        lab run bpftool --json "$1" show pinned "/sys/fs/bpf/gpufence/$2" | jq "$3"
    }
    local program map
    program=$(pinned link link .prog_id) map=$(pinned map maps-1/grants .id)
    inside "$running" 'while [[ ! -e stop ]]; do standin probe; done >seen &'
    lab run services start-daemon
    fence enforce
    as alice touch stop
    equal "$(as alice sort --unique seen)" 1
    equal "$(pinned map maps-1/grants .id)" "$map"
    (($(pinned link link .prog_id) != program))
    all_is_well
}

@test "a job that ends with no epilog loses its grant" {
    busy_lab
    root_shell 'cp /run/gpufence/jobs/@2@n1.json /tmp'
    cancel 2
    eventually has_status '[.jobs[].job]' '[1]'
    root_shell 'cp /tmp/@2@n1.json /run/gpufence/jobs'
    has_status '[.jobs[].job]' '[1,2]'
    lab run services start-daemon
    eventually daemon_says 'job 2 ended with no epilog'
    has_status '[.jobs[].job]' '[1]'
    equal "$(grants)" 1
}

@test "jobs that lose their cgroups take the fence down to audit" {
    in_vm && skip 'under cgroup v2, task/cgroup alone gives a job its cgroup'
    fenced_lab
    edit "$conf/slurm.conf" 's|proctrack/cgroup|proctrack/linuxproc|'
    lab restart
    equal "$(as alice srun --gres=gpu:1 standin cuda)" 0
    has_status '[.mode, .wanted]' '["audit","enforce"]'
    logs 'a job started outside the cgroups in which the fence knows jobs'
}

@test "a kernel that cannot run the fence gets a refusal, and nothing changes" {
    open_lab
    exits 2 lab run setpriv --bounding-set -all gpufence fence enforce
    says "the kernel does not take the fence's BPF program"
    exits 2 lab run unshare --mount sh -c 'mount -t tmpfs none /sys/fs/bpf; gpufence fence audit'
    says 'needs the BPF file system'
    exits 2 lab run unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf; gpufence fence audit'
    says BTF
    exits 2 lab run unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup; gpufence fence audit'
    says 'needs cgroup2'
    exits 1 lab run test -e /sys/fs/bpf/gpufence
    has_status '[.mode, .wanted]' '["off","off"]'
    equal "$(reach)" "$all_gpus"
}
