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
    contains "$(<"$GPUFENCE_LAB/log/slurmd-n1.log")" "runs without the fence: $1"
    is_not_drained
}

keep_lock_of_job() {
    in_background python3 -c "import fcntl, time
locks = open('/run/gpufence/jobs.lock', 'a')
fcntl.lockf(locks, fcntl.LOCK_EX, 1, $1)
open('/tmp/locked', 'w')
time.sleep(600)"
    eventually lab run test -e /tmp/locked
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
    logs "job $job runs without the fence: it has no entry from its prolog"
    audit
    fires fence-incomplete warning 'jobs 1, 2 can open every GPU'
}

@test "gres.conf edited under a running slurmd changes no grant" {
    busy_lab
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[4-7]' 'Name=gpu File=/dev/nvidia[0-3]'
    all_is_well
    logs 'gres.conf has changed since slurmd started'
    logs 'before Slurm 23.11'
}

@test "a grant that disagrees with Slurm's own filter is left to that filter" {
    with_plugin
    lab_up
    fence enforce
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[4-7]' 'Name=gpu File=/dev/nvidia[0-3]'
    lab run rm /run/gpufence/rosters/n1.json
    equal "$(as alice srun --gres=gpu:1 bash -c 'standin probe; standin cuda')" $'0\n0'
    logs "job 1 runs without the fence: Slurm's own filter and gres.conf disagree"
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
    sleep 12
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
    # A step that has to mend its job's grant cannot store the entry, and must not give the job up.
    root_shell 'cd /run/gpufence/jobs; text=$(<@2@n1.json)
        printf %s "${text/\"confined\":false/\"confined\":true }" 1<>@2@n1.json'
    keeps_its_gpu
    # The Docker guard reads its settings there, and a failed write must not take them away.
    exits 0 gpufence fence enforce
    lab run test -s /run/gpufence/state.json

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
    logs "the record of job $running was lost"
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

@test "no job's start, step or end waits for the node's lock, or for another job's" {
    busy_lab
    keep_lock_of_job 1
    root_shell 'setsid --fork flock /run/gpufence/lock standin hold &>/dev/null </dev/null'
    eventually root_shell '! flock --nonblock /run/gpufence/lock true'
    all_is_well
    all_is_well
    exits 0 reach
    says 'it asked for no GPU'
    prints_no 'gpufence: another process keeps' cat "$GPUFENCE_LAB/log/slurmd-n1.log"
}

@test "a job whose lock is kept holds up neither gpufenced nor the log" {
    busy_lab
    keep_lock_of_job "$running"
    lab run services start-daemon
    as bob standin try /dev/nvidia1 /dev/nvidia5
    eventually daemon_says 'denied /dev/nvidia5 user=bob'
    keeps_its_gpu
    lab run pkill --uid root --exact python3
    eventually daemon_says 'denied /dev/nvidia1 user=bob'
    contains "$(gpufence who --job "$running")" 'denied /dev/nvidia1 user=bob'
}

@test "a name service that hangs holds up neither jobs nor the way down" {
    busy_lab
    with_slow_name
    lab run services start-daemon
    settings '[holders]' 'users = robert'
    lab run services reload-daemon
    eventually lab run test -e /run/asked
    all_is_well
    settings '[fence]'
    fence audit
    lab run touch /run/answer
}

@test "a task that has died by the time of its hook does not change the node's mode" {
    busy_lab
    exits 0 in_job_cgroup "$running" "export hook=$(hook_path)"'; exec python3 -c "
import os, subprocess
task = os.fork() or os._exit(0)
os.waitid(os.P_PID, task, os.WEXITED | os.WNOWAIT)
subprocess.run([os.environ[\"hook\"], \"step\", \"2\", \"2001\", str(task)], check=True)"'
    has_status .mode enforce
    all_is_well
}

@test "a hook in a PID namespace of the job's own does not pass it off as the node's" {
    busy_lab
    # Without its entry, the hook must do all that it does at a job's first step.
    exits 0 in_job_cgroup "$running" "hook=$(hook_path)"'; rm /run/gpufence/jobs/@2@n1.json
        unshare --pid --fork --mount-proc bash -c "$hook step 2 2001 1; true"'
    says 'gpu 1 /dev/nvidia1'
    equal "$(lab run standin probe)" "$all_gpus"
    all_is_well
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
    under_cgroup_v2 && skip 'under cgroup v2, task/cgroup alone gives a job its cgroup'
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

@test "the program leaves room on the stack, as the oldest verifiers count, and needs no late helper" {
    open_lab
    local log frames deepest
    # The program knows Linux 5.15 by a name in the kernel's types, so they are shown to it without.
    log=$(lab run unshare --mount bash -ec 'cat >/tmp/fence.o
        sed s/BPF_FUNC_task_pt_regs/BPF_FUNC_task_pt_regX/ /sys/kernel/btf/vmlinux >/tmp/types
        mount --bind /tmp/types /sys/kernel/btf/vmlinux
        bpftool --debug prog loadall /tmp/fence.o /sys/fs/bpf/trial' <"$build/src/fence/fence.bpf.o" 2>&1)
    # The main function's frame and the others', as "360+72+48". The verifier has two ways to say it.
    frames=$(sed -nE 's/^stack depth ([0-9]+\+[0-9+]+).*/\1/p' <<<"$log"
        awk '/^subprog .* stack [0-9]+$/ { printf "%s%s", $2 == 0 ? "\n" : "+", $NF }' <<<"$log")
    # No function that the main one calls makes a call itself. Each frame is rounded up to 32.
    deepest=$(awk -F+ 'NF { for (i = 2; i <= NF; i++) { sum = int(($1 + 31) / 32) + int(($i + 31) / 32)
        if (sum > most) most = sum } } END { print most * 32 }' <<<"$frames")
    ((deepest > 256 && deepest <= 416)) || fail "$frames take $deepest of 512 bytes"
    # The verifier gives a result only for the calls that it has followed.
    equal "$(grep -oP 'call \Kbpf_get_current_task(_btf)?(?=#\d+ +; R0)' <<<"$log" | sort -u)" bpf_get_current_task
}
