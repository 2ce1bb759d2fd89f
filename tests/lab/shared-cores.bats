#!/usr/bin/env bats
# `setup --share-cores` and --unshare-cores, with jobs running.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# change SETTING OPTION...: runs setup and its step, and waits until the controller has the setting.
change() {
    exits 0 gpufence setup --apply "${@:2}"
    says 'on lab: scontrol reconfigure'
    lab run scontrol reconfigure
    eventually has_partition "$1"
}

waits() {
    equal "$(lab run squeue --noheader --jobs="$1" --format=%t/%r)" PD/Resources
}

@test "sharing starts once earlier jobs have ended, and its grace outlasts the jobs that need it" {
    ! under_cgroup_v2 || with_plugin
    lab_up
    cp "$conf/slurm.conf" "$BATS_TEST_TMPDIR"
    start alice 'sleep 600' --gres=gpu:1 -c2
    change FORCE:2 --share-cores gpu
    says 'That holds for 1 of 1 node now'
    # The controller sends the signal in the pass in which it would kill the job.
    queue alice "trap 'echo warned' USR1; while :; do sleep 600 & wait; done" --gres=gpu:1 -c20 --signal=B:USR1@10
    eventually waits 2
    cancel 1
    eventually is_in_state 2 RUNNING
    start bob 'sleep 600' --gres=gpu:1 -c2

    change OverSubscribe=NO --unshare-cores gpu
    says 'OverTimeLimit of gpu stays for now, as jobs 2, 3 may need it'
    lab run scontrol update JobId=2 EndTime=now+1
    eventually has_output 2 warned
    is_in_state 2 RUNNING
    exits 2 gpufence setup --share-cores gpu --grace 0 --apply
    says 'job 2 would be killed at once'
    exits 1 gpufence setup --remove

    # A job that starts after the sharing has ended does not keep the grace.
    cancel 2
    start alice 'sleep 600' --gres=gpu:1 -c2
    exits 1 gpufence setup --unshare-cores gpu --apply
    says 'as job 3 may need it'
    # Without the helper beside it, it asks Slurm's commands.
    lab run install -D "$(root_shell 'command -v gpufence')" /run/lab/alone/gpufence
    exits 1 lab run /run/lab/alone/gpufence setup --unshare-cores gpu --apply
    says 'as job 3 may need it'
    cancel 3
    change OverTimeLimit=NONE --unshare-cores gpu
    diff "$BATS_TEST_TMPDIR/slurm.conf" "$conf/slurm.conf"
    is_in_state 4 RUNNING
}

@test "jobs on the same cores have their own GPUs and memory, behind the fence and in containers" {
    with_two_cores
    guarded_lab
    change FORCE:2 --share-cores gpu
    local survey="sh -c '/standin probe; nproc'" cores
    cores=$(lab run sinfo --noheader --format=%c)
    agent alice --gres=gpu:1 -c"$cores" --mem=200
    local first=$job
    agent bob --gres=gpu:2 -c"$cores" --mem=200
    equal "$(inside "$first" 'standin probe')" 0
    equal "$(inside "$job" 'standin probe')" '1 2'
    prints "docker run --rm --gpus all standin $survey" $'1 2\n'"$cores"
    prints_no double gpufence fence log
    cancel "$job"
    equal "$(inside "$first" "docker run --rm --gpus all standin $survey")" $'0\n'"$cores"

    local want
    for want in --gres=gpu:8 "--mem=$(lab run sinfo --noheader --format=%m)"; do
        queue bob 'sleep 600' "$want"
        eventually waits "$job"
        cancel "$job"
    done
    exits 0 gpufence check --fail-on error
}

# weighs JOB PATH WEIGHT: PATH leads from the job's cgroup to a file.
weighs() {
    local cgroup
    cgroup=$(job_cgroup "$1")
    equal "$(root_shell "cat ${cgroup/freezer/cpu}/$2")" "$3"
}

with_shared_cores() {
    with_two_cores
    with_plugin
    edit "$conf/slurm.conf" 's/^PartitionName=gpu .*/& OverSubscribe=FORCE:2/'
}

# bats test_tags=vm
@test "a job's weight on a shared core does not fall with its width" {
    under_cgroup_v2 || skip 'it is for cgroup v2'
    with_shared_cores
    lab_up
    agent alice -c2
    weighs "$job" cpu.weight 100
    audit
    fires shared-cores-uneven warning
    cancel "$job"

    fence audit
    agent alice -c2
    weighs "$job" cpu.weight 2
    agent bob -c1
    weighs "$job" cpu.weight 1
    audit
    passes shared-cores-uneven
}

@test "under cgroup v1 with accounting, so does a user's weight follow the CPUs of their jobs" {
    ! under_cgroup_v2 || skip 'it is for cgroup v1'
    with_shared_cores
    append "$conf/slurm.conf" JobAcctGatherType=jobacct_gather/cgroup
    lab_up
    lab run services join-cpu-cgroups
    agent alice -c2
    weighs "$job" cpu.shares 1024
    weighs "$job" ../cpu.shares 1024
    audit
    fires shared-cores-uneven warning
    cancel "$job"

    fence audit
    settings '[idle]' 'after = 12s'
    lab run services start-daemon
    agent alice -c2
    local wide=$job
    agent bob -c1
    agent alice -c1
    weighs "$wide" cpu.shares 256
    weighs "$job" cpu.shares 128
    eventually weighs "$wide" ../cpu.shares 384
    eventually weighs 3 ../cpu.shares 128
    cancel "$job"
    eventually weighs "$wide" ../cpu.shares 256
    audit
    passes shared-cores-uneven
}
