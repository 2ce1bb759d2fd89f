#!/usr/bin/env bats
# A step is fenced only if its numbers fit the fence. One that is not keeps its GPUs, and is named.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# Puts a script between the plugin and the hook, for the verb `step`. "$hook" is the real one.
break_step_hook() {
    eventually root_shell 'pgrep --uid bob --exact sleep'
    printf '%s\n' '#!/bin/bash' hook=/tmp/gpufence-hook '[[ $1 == step ]] || exec $hook "$@"' "$1" |
        root_shell "hook=$(hook_path)"'; cp "$hook" /tmp/gpufence-hook
            cat >/tmp/broken; chmod +x /tmp/broken; mount --bind /tmp/broken "$hook"'
}

mend_hook() {
    lab run umount --lazy "$(hook_path)"
}

# bats test_tags=vm
@test "a script whose hook failed keeps its GPU through later steps, and is named at once" {
    fenced_lab
    occupy 2
    break_step_hook 'exit 1'
    agent alice --gres=gpu:1
    mend_hook
    equal "$(inside 2 'standin probe; standin cuda')" "$all_gpus"$'\n2'
    equal "$(inside 2 'srun standin cuda; standin cuda')" $'2\n2'
    is_named_unfenced 2
    logs 'job 2 is not fenced'

    break_step_hook 'exit 1'
    agent alice --gres=gpu:1
    mend_hook
    cancel 2
    is_named_unfenced 3
    is_not_drained
}

@test "a step whose hook dies halfway through its answer is left to Slurm, and its script stays fenced" {
    fenced_lab
    occupy 2
    agent alice --gres=gpu:2
    break_step_hook 'answer=$($hook "$@"); head -2 <<<"$answer"; kill -KILL $$'
    equal "$(inside 2 'srun standin cuda; standin cuda; standin probe')" $'2 3\n2 3\n2 3'
    inside 2 'srun --overlap sleep 600 &>/dev/null &'
    eventually root_shell 'pgrep --uid alice --exact sleep'
    is_named_unfenced 2
    has_status .fitting_jobs '["1"]'
    logs 'left-to-slurm /dev/nvidia0 user=alice job=2'

    mend_hook
    equal "$(inside 2 'srun --overlap bash -c "standin cuda; standin probe"')" $'2 3\n2 3'
    lab run pkill --uid alice --exact sleep
    eventually has_status .unfenced_jobs '[]'
}

# bats test_tags=vm
@test "without the plugin, scripts and new steps keep their GPUs, and ended jobs are forgotten" {
    fenced_lab
    occupy 1
    agent alice --gres=gpu:4
    write "$conf/plugstack.conf" ''
    lab restart
    equal "$(inside 2 'srun standin cuda; standin cuda; standin probe')" $'1 2 3 4\n1 2 3 4\n1 2 3 4'
    cancel 1
    has_status '[.jobs[].job]' '[2]'

    with_plugin
    lab restart
    equal "$(inside 2 'srun standin probe; srun standin cuda')" $'1 2 3 4\n1 2 3 4'
    write "$conf/plugstack.conf" ''
    cancel 2
    fence off
    exits 1 lab run test -e /sys/fs/bpf/gpufence
}

@test "a job that ended with no epilog is not said to share the next job's GPU" {
    fenced_lab
    agent alice --gres=gpu:1
    write "$conf/plugstack.conf" ''
    cancel 1
    with_plugin
    agent bob --gres=gpu:1
    contains "$(gpufence who --job 2)" 'No one else was seen'
}

@test "a requeued job that comes back without the plugin is not taken for its own leftover" {
    open_lab
    with_nvml
    settings '[fence]' 'leftovers = kill'
    fence enforce
    occupy 1
    start alice 'standin cuda >>seen; exec standin cuda-hold' --gres=gpu:1
    eventually computes_on 1 alice
    # So that the ended run's entry is still there when the next run begins.
    root_shell 'setsid --fork flock /run/gpufence/lock sleep 601 &>/dev/null </dev/null'
    lab run scontrol requeue 2
    eventually is_in_state 2 PENDING
    write "$conf/plugstack.conf" ''
    lab run scontrol update JobId=2 StartTime=now+1
    until is_in_state 2 RUNNING 2>/dev/null; do lab run srun true; done
    eventually root_shell 'test "$(xargs </home/alice/seen)" = "1 1"'
    lab run pkill --uid root --full '^(flock|sleep) .*601$'
    prints_no killed gpufence fence log
    is_in_state 2 RUNNING
    is_named_unfenced 2
}

@test "a user can neither take the mark off a step, nor hide below an unmarked one" {
    under_cgroup_v2 && skip 'under cgroup v2, Slurm gives no cgroup to the user'
    fenced_lab
    occupy 1
    agent alice --gres=gpu:1
    local cgroup
    cgroup=$(job_cgroup 2)
    equal "$(inside 2 "chmod -t $cgroup/step_batch 2>/dev/null; standin probe")" 1
    # As Slurm before 23.11 makes a step's cgroup, some time before the plugin marks it.
    root_shell "mkdir $cgroup/step_9; chown alice $cgroup/step_9"
    equal "$(inside 2 "cd $cgroup/step_9; mkdir own; echo \$\$ >own/cgroup.procs && standin probe")" 1
}
