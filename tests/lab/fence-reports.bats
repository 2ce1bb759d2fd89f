#!/usr/bin/env bats
# What the fence tells: its log, the denied job, `who --job`, `prove` and `check`.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

@test "a job that was denied is told why, and what to ask for" {
    fenced_lab
    exits 0 reach
    says 'gpufence: job 1 was denied /dev/nvidia[0-7]: it asked for no GPU. Ask for one with --gres=gpu:1.'
    as alice sbatch --wait --gres=gpu:1 --wrap 'standin try /dev/nvidia3'
    has_output 2 'job 2 was denied /dev/nvidia3: Slurm gave it /dev/nvidia0'
    exits 0 as alice srun --gres=gpu:1 standin try /dev/nvidia0
    equal "$printed" nvidia0

    settings '[fence]' 'tell_jobs = without_gpus'
    fence enforce
    exits 0 reach --gres=gpu:1
    equal "$printed" 0
    exits 0 reach
    says denied
}

@test "the log names time, user, command, job and GPU, and keeps a command's name as text" {
    fenced_lab
    as alice bash -c 'ln -s "$(command -v standin)" "$1"; srun "./$1" try /dev/nvidia4' - $'a\e[2J\n"\xff'
    report=$(gpufence fence log --json)
    reports '.events[-1] | [.outcome, .user, .job, .gpu, .count, .command[:7], now - .time < 120]' \
        '["denied","alice",1,"/dev/nvidia4",1,"a\u001b[2J\n\"",true]'
    exits 0 gpufence fence log
    says 'denied /dev/nvidia4 user=alice job=1 pid='
    says 'command="a\033[2J\n\"'
}

@test "a flood is summarised, and hides no one else" {
    fenced_lab
    as bob standin try /dev/nvidia1
    as alice bash -c 'for _ in {1..50}; do standin try /dev/nvidia0; done'
    logs '(50 times in'
    as alice standin flood 1000
    exits 0 gpufence fence log
    says 'too many kinds to list'
    says 'a flood filled the kernel'
    says 'user=bob'
    (($(wc -l <<<"$printed") < 110))
}

@test "who --job tells who else was on a job's GPU, to its owner too, and after its end" {
    open_lab
    fence audit
    hold_as bob 0
    agent alice --gres=gpu:1
    as bob srun standin try /dev/nvidia0 /dev/nvidia1
    lab run standin try /dev/nvidia0
    cancel 1
    eventually has_no_entry

    report=$(as alice gpufence who --job 1 --json)
    reports '.runs[0] | [.user, .gpus[].device, .complete, .until != null]' '["alice","/dev/nvidia0",true,true]'
    reports '[.runs[0].others[] | [.outcome, .user, .job, .gpu[-1:]]]' \
        '[["held","bob",null,"0"],["would-deny","bob",2,"0"],["allowed","root",null,"0"]]'
    exits 0 as alice gpufence who --job 1
    says 'job 1 (alice) had /dev/nvidia0 on n1'
    exits 2 as bob gpufence who --job 1
    says 'only root and the owner'
    exits 2 gpufence who --job 99
    says 'no record of job 99'
}

@test "who --job names those who shared, and says when it was not watching" {
    with_shards
    open_lab
    agent alice --gres=shard:1
    as bob srun --gres=shard:1 true
    hold_as bob 0
    exits 0 gpufence who --job 1
    says 'shared /dev/nvidia0 user=bob job=2'
    says 'it has it open now'
    says 'incomplete: the fence was not watching'
}

# A process that Slurm does not know of, below a job's cgroup, as a container's would be.
plant_stray() {
    local stray
    stray=$(job_cgroup "$1")/stray
    root_shell "mkdir $stray; echo \$\$ >$stray/cgroup.procs; cd /home/alice; rm -f go
        exec setpriv --reuid alice setsid --fork bash -c \
            'until [[ -e go ]]; do sleep 0.1; done; standin probe >late; exec standin hold' </dev/null &>/dev/null"
}

@test "a process that outlives its job is reported, and cannot open the GPU again" {
    fenced_lab
    agent alice --gres=gpu:1
    plant_stray 1
    cancel 1
    eventually logs 'leftover user=alice job=1'
    as alice touch go
    eventually logs 'denied /dev/nvidia7 user=alice job=1'
    logs 'its job has ended'
    equal "$(as alice cat late)" none
    eventually lab run pkill --uid alice --full '^standin hold'
    eventually has_no_entry
}

@test "leftovers are killed if the site chooses, in the job's cgroup or holding its GPU" {
    open_lab
    settings '[fence]' 'leftovers = kill' 'own_gpus = yes'
    hold_as bob 0
    fence enforce --force
    agent alice --gres=gpu:1
    plant_stray 1
    hold_as alice 0
    cancel 1
    eventually root_shell '! pgrep --uid alice'
    logs 'killed /dev/nvidia0 user=alice job=1'
    logs 'killed user=alice job=1'
    lab run pgrep --uid bob standin
    eventually has_no_entry
}

# bats test_tags=vm
@test "prove fails on a leak, and passes behind the fence" {
    edit "$conf/slurm.conf" 's/^GresTypes=gpu/&,shard/; s/Gres=gpu:8/&,shard:8/'
    append "$conf/gres.conf" 'Name=shard Count=8'
    open_lab
    exits 1 as alice gpufence prove
    says 'gpu:1      /dev/nvidia0      /dev/nvidia[0-7]  leak'
    fence enforce
    report=$(as alice gpufence prove --json)
    reports '[.jobs[] | [.node, .request, (.reachable | length), .result]]' \
        '[["n1","none",0,"ok"],["n1","gpu:1",1,"ok"],["n1","gpu:2",2,"ok"],["n1","shard:1",1,"ok"]]'
}

@test "prove needs no fence, tries the chosen nodes, and does not pass what did not run" {
    lab_up
    exits 0 gpufence prove --nodes all -- --comment=proof
    exits 2 gpufence prove --nodes n9
    says 'no node called "n9"'
    occupy 7
    exits 2 gpufence prove --wait 1
    says not-run
    cancel "$job"

    with_seven_gpus
    lab run services stop-slurm
    lab run rm -r /run/lab-slurm/state
    lab run services start-slurm
    exits 1 gpufence prove --nodes n1
    says '/dev/nvidia7  '
}

@test "check knows what the fence covers" {
    with_seven_gpus
    open_lab
    fence audit
    audit
    fires devices-unconstrained error
    fires gpu-unmanaged error
    fence enforce
    exits 0 gpufence check
    audit
    fires devices-unconstrained note 'only the fence keeps jobs on n1'
    fires gpu-unmanaged warning 'the fence closes it'
    passes fence-incomplete
    # To a user who may not open them, the GPUs still exist.
    exits 0 as alice gpufence check
}

@test "a ledger of format 1 opens whole" {
    lab_up
    tar -C "$top/tests/data/ledger-1" -c . | root_shell 'mkdir /run/gpufence; tar -C /run/gpufence -x'
    report=$(gpufence who --job 1 --json)
    reports '.runs[] | [.user, .gpus[].device, .others[].outcome]' '["alice","/dev/nvidia0","denied"]'
    logs 'denied /dev/nvidia0 user=bob'
    has_status '[.wanted, .own_gpus, (.jobs[] | select(.until == null) | .job, .standing, .gpus[].idx)]' '["enforce",true,2,"fenced",1]'
}
