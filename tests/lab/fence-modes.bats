#!/usr/bin/env bats
# `gpufence fence` and gpufenced: setting the mode, and what that does to running jobs.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

@test "audit denies nothing, and records what it would deny; off leaves nothing behind" {
    open_lab
    fence audit
    exits 0 reach
    equal "$printed" "$all_gpus"
    logs 'would-deny /dev/nvidia3 user=alice job=1'
    fence enforce
    equal "$(reach)" none
    fence off
    equal "$(reach)" "$all_gpus"
    exits 1 lab run test -e /sys/fs/bpf/gpufence
    has_status .mode off
}

@test "running jobs keep their GPUs and their numbering, and those without GPUs lose access" {
    open_lab
    agent bob --gres=gpu:1
    agent alice --gres=gpu:1
    agent alice
    equal "$(inside 3 'standin probe')" "$all_gpus"

    fence enforce
    equal "$(inside 1 'standin probe; standin cuda')" $'0\n0'
    equal "$(inside 2 'standin cuda; srun standin cuda')" $'1\n1'
    equal "$(inside 3 'standin probe')" none
    is_named_unfenced 2
    logs 'job 2 is not fenced until it ends'

    agent alice --gres=gpu:1
    local mode
    for mode in enforce audit off; do
        fence $mode
        equal "$(inside 4 'standin cuda; srun standin cuda')" $'2\n2'
        equal "$(inside 2 'standin cuda')" 1
    done
    equal "$(inside 3 'standin probe')" "$all_gpus"
    cancel 4
    eventually lab run test ! -e /sys/fs/bpf/gpufence
}

@test "a GPU that Slurm does not manage cannot shift the numbering of a confined job" {
    with_seven_gpus
    with_plugin
    lab_up
    fence enforce
    occupy 5
    agent alice --gres=gpu:1
    equal "$(inside "$job" 'standin cuda')" 5
    fence off
    equal "$(inside "$job" 'standin cuda')" 5
    # On stock Slurm, a job's number 0 is then the unmanaged GPU.
    equal "$(as alice srun --gres=gpu:1 standin cuda)" 7
}

@test "enforce refuses unless the plugin is wired in and jobs have cgroups" {
    without_device_limits
    lab_up
    exits 2 gpufence fence enforce
    says 'slurmd does not load the plugin: add "optional /'
    write "$conf/plugstack.conf" '#optional /run/lab/bin/spank_gpufence.so' 'include more/*.conf'
    exits 2 gpufence fence enforce
    write "$conf/more/a.conf" 'optional /nowhere/spank_gpufence.so'
    exits 2 gpufence fence enforce
    says 'names /nowhere/spank_gpufence.so, which is not there'
    write "$conf/more/a.conf" $'optional /run/lab/bin/spank_gpufence.so\r'
    exits 2 gpufence fence enforce
    says 'Unix line end'
    write "$conf/more/a.conf" $'  optional\t/run/lab/bin/spank_gpufence.so # the fence'
    exits 2 gpufence fence enforce --force
    says 'has not loaded the plugin; restart it'

    lab restart
    edit "$conf/slurm.conf" 's|proctrack/cgroup|proctrack/linuxproc|'
    exits 2 gpufence fence enforce
    says 'jobs have no cgroups'
    exits 1 lab run test -e /sys/fs/bpf/gpufence
    edit "$conf/slurm.conf" 's|proctrack/linuxproc|proctrack/cgroup|'
    fence enforce
    equal "$(reach)" none
}

@test "enforce lists the holders, says that they keep what they have, and needs --force" {
    open_lab
    start alice "$(holding 0)" --gres=gpu:1
    start bob "$(holding 5)"
    hold_as root 6
    hold_as alice 3
    eventually has_holders 4
    exits 2 gpufence fence enforce
    says '/dev/nvidia5 user=bob job=2'
    says '/dev/nvidia3 user=alice pid='
    says --force
    says 'keep what they have open'
    lacks "$printed" nvidia0
    lacks "$printed" nvidia6
    has_status .mode off

    fence enforce --force
    has_status .mode enforce
    has_holders 4
}

@test "only root sets the mode or reads the log, and anyone sees the status" {
    fenced_lab
    agent alice --gres=gpu:1
    exits 2 as alice gpufence fence off
    exits 2 as alice gpufence fence log
    exits 2 as alice gpufenced
    exits 1 as alice cat /run/gpufence/lock
    report=$(as bob gpufence fence status --json)
    reports '[.mode, .jobs]' '["enforce",[]]'
    contains "$(as alice gpufence fence status)" '1  n1    alice  /dev/nvidia0  fenced'
}

# bats test_tags=vm
@test "the daemon sets the configured mode at boot, passes denials on, and keeps a later mode" {
    open_lab
    settings '[fence]' 'mode = enforce'
    lab run services start-daemon
    equal "$(reach)" none
    eventually daemon_says 'denied /dev/nvidia7 user=alice job=1'
    exits 2 lab run gpufenced
    says 'another gpufenced is running'

    fence audit
    lab run services stop-daemon
    lab run services start-daemon
    has_status .mode audit
    if in_vm; then contains "$(lab run systemctl show --property After slurmd)" gpufenced.service; fi
}

@test "the daemon audits by default, and reads gpufence.conf again on SIGHUP" {
    open_lab
    lab run services start-daemon
    has_status .mode audit
    fence enforce
    settings '[holders]' 'users = bob'
    equal "$(as bob standin probe)" none
    lab run services reload-daemon
    eventually daemon_says 'gpufence.conf was read again'
    equal "$(as bob standin probe)" "$all_gpus"
}

@test "at boot without the plugin the daemon only audits, and enforces once slurmd has it" {
    without_device_limits
    lab_up
    settings '[fence]' 'mode = enforce'
    lab run services start-daemon
    has_status '[.mode, .wanted]' '["audit","enforce"]'
    daemon_says 'the mode is audit, not enforce: slurmd does not load the plugin'
    audit
    fires fence-incomplete warning 'slurmd does not load the plugin'
    with_plugin
    lab restart
    equal "$(reach)" none
}

@test "a child that slurmd has just forked is not taken for a slurmd without the plugin" {
    open_lab
    root_shell 'cp "$(realpath /usr/bin/python3)" /tmp/slurmd'
    # Like a child on its way into another program, it has slurmd's name but not its plugins.
    in_background /tmp/slurmd -c 'import mmap, os, time
plugin = mmap.mmap(os.open("/run/lab/bin/spank_gpufence.so", os.O_RDONLY), 0, prot=mmap.PROT_READ)
if os.fork() == 0:
    plugin.close()
    open("/tmp/forked", "w")
time.sleep(600)'
    eventually lab run test -e /tmp/forked
    fence enforce
    has_status '[.wired, .gaps]' '[true,[]]'
}
