#!/usr/bin/env bats
# What the fence tells: its log, the denied job, `who --job`, `prove` and `check`.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

@test "a job that was denied is told why, and what to ask for" {
    fenced_lab
    exits 0 reach
    says 'gpufence: job 1 was denied /dev/nvidia[0-7]: it asked for no GPU. Ask for one with --gres=gpu:1.'
    exits 0 reach --gres=gpu:1
    equal "$printed" 0

    settings '[fence]' 'tell_jobs = all'
    fence enforce
    as alice sbatch --wait --gres=gpu:1 --wrap 'standin try /dev/nvidia3'
    has_output 3 'job 3 was denied /dev/nvidia3: Slurm gave it /dev/nvidia0'
    exits 0 as alice srun --gres=gpu:1 standin try /dev/nvidia0
    equal "$printed" nvidia0

    settings '[fence]' 'tell_jobs = none'
    fence enforce
    exits 0 reach
    equal "$printed" none
}

@test "a job is told of each denial once, whoever has collected it" {
    fenced_lab
    agent alice
    contains "$(inside 1 'srun standin try /dev/nvidia1 2>&1')" 'was denied /dev/nvidia1:'
    logs 'denied /dev/nvidia1'
    equal "$(inside 1 'srun echo ran 2>&1')" ran
    inside 1 'standin try /dev/nvidia2'
    logs 'denied /dev/nvidia2'
    contains "$(inside 1 'srun standin try /dev/nvidia3 2>&1')" 'was denied /dev/nvidia[2-3]:'
}

@test "a healthy CUDA job is no noise, and one that computes on a neighbour's GPU is" {
    open_lab
    with_nvml
    lab run services start-daemon
    start alice 'exec standin cuda-hold' --gres=gpu:1
    start bob 'exec standin cuda-hold' --gres=gpu:1
    eventually computes_on 1 bob
    start bob "$(computing 0)" --gres=gpu:1
    eventually logs 'would-deny /dev/nvidia0 user=bob job=3'
    report=$(gpufence fence log --json)
    reports '[.events[] | select(.outcome != "notice") | .job]' '[3]'
    report=$(gpufence who --job 1 --json)
    reports '[.runs[0].others[].job] | unique' '[3]'
    report=$(gpufence who --job 2 --json)
    reports '.runs[0].others' '[]'

    exits 2 gpufence fence enforce
    says '/dev/nvidia0 user=bob job=3'
    cancel 3
    fence enforce
    exits 0 as alice srun --gres=gpu:1 standin cuda
    equal "$printed" 2
    prints_no denied gpufence fence log
}

@test "a trespasser that started before the plugin is in the log, and in the list that enforce prints" {
    without_device_limits
    lab_up
    with_nvml
    start alice 'exec standin cuda-hold' --gres=gpu:1
    start bob "$(computing 0)" --gres=gpu:1
    eventually computes_on 0 bob
    with_plugin
    lab restart
    fence audit
    logs 'would-deny /dev/nvidia0 user=bob job=2'
    prints_no user=alice gpufence fence log
    exits 2 gpufence fence enforce
    says '/dev/nvidia0 user=bob job=2'
    lacks "$printed" user=alice
}

@test "the log's summary has a row for each user and program" {
    open_lab
    fence audit
    exits 0 gpufence fence log --summary
    says 'names no user'
    reach
    reach
    as bob bash -c 'ln -s "$(command -v standin)" "$1"; "./$1" try /dev/nvidia4' - $'mon\e[2J'
    report=$(gpufence fence log --summary --json)
    reports '[.summary[] | [.user, .command, .outcome, .count, (.gpus | length), .jobs]]' \
        '[["alice","standin","would-deny",16,8,[1,2]],["bob","mon\u001b[2J","would-deny",1,1,[]]]'
    exits 0 gpufence fence log --summary
    says 'would-deny     16  /dev/nvidia[0-7]  1, 2'
    lacks "$printed" $'\e'
    exits 2 gpufence fence status --summary
}

@test "a job that starts on a GPU which somebody else is using is told who, before it runs" {
    open_lab
    with_nvml
    compute_as bob 0
    hold_as bob 1
    lab run services start-daemon
    exits 0 gpufence fence enforce --force
    says 'keep what they have open'
    eventually logs 'held /dev/nvidia0 user=bob'
    exits 0 as alice srun --gres=gpu:2 bash -c 'echo ran >&2'
    contains "$(head -1 <<<"$printed")" 'gpufence: job 1 shares /dev/nvidia0 with pid'
    says '(bob, "standin"): it is computing there; it is in no job.'
    lacks "$printed" nvidia1

    lab run pkill --uid bob standin
    eventually root_shell '! pgrep --uid bob standin'
    exits 0 as alice srun --gres=gpu:2 echo ran
    equal "$printed" ran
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

# plant_stray JOB [SCRIPT]: a process that Slurm does not know of, below a job's cgroup, as a
# container's would be.
plant_stray() {
    local stray script=${2:-'until [[ -e go ]]; do sleep 0.1; done; standin probe >late; exec standin hold'}
    stray=$(job_cgroup "$1")/stray
    root_shell "mkdir -p $stray; echo \$\$ >$stray/cgroup.procs; cd /home/alice; rm -f go
        exec setpriv --reuid alice setsid --fork bash -c '$script' </dev/null &>/dev/null"
}

# Ends a job on GPU 0 that leaves two processes: one computes, and one only holds the file.
leave_two_behind() {
    agent alice --gres=gpu:1
    plant_stray "$job" "$(holding 0)"
    plant_stray "$job" "$(computing 0)"
    eventually computes_on 0 alice
    cancel "$job"
}

@test "by default a leftover that computes is ended before the next job, and one that holds is reported" {
    open_lab
    with_nvml
    fence enforce
    leave_two_behind
    exits 1 lab run pgrep --full '^standin compute'
    lab run pgrep --full '^standin hold'
    logs 'killed /dev/nvidia0 user=alice job=1'
    logs 'leftover user=alice job=1'
    exits 0 as bob srun --gres=gpu:1 standin cuda
    equal "$printed" 0
}

@test "a leftover lives on where its use is unknown, under audit, and with leftovers = report" {
    fenced_lab
    agent alice --gres=gpu:1
    plant_stray 1 "$(holding 0)"
    eventually has_holders 1
    cancel 1
    logs 'leftover user=alice job=1'
    lab run pkill --full '^standin hold'

    with_nvml
    fence audit
    leave_two_behind
    logs 'leftover user=alice job=2'
    lab run pkill --full '^standin compute'

    settings '[fence]' 'leftovers = report'
    fence enforce --force
    leave_two_behind
    exits 0 as bob srun --gres=gpu:1 true
    says 'job 4 shares /dev/nvidia0 with pid'
    says 'of job 3: it is computing there; its job has ended.'
    prints_no killed gpufence fence log
    lab run pgrep --full '^standin compute'

    # Without that line, gpufenced ends it.
    settings '[fence]'
    lab run services start-daemon
    eventually daemon_says 'killed /dev/nvidia0 user=alice job=3'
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

@test "leftovers = kill ends all in the job's cgroup, and outside it those that compute on its GPU" {
    open_lab
    with_nvml
    settings '[fence]' 'leftovers = kill' 'own_gpus = yes'
    compute_as bob 0
    lab run services start-daemon
    fence enforce --force
    agent alice --gres=gpu:1
    plant_stray 1
    hold_as alice 0
    compute_as alice 0
    cancel 1
    eventually logs 'killed /dev/nvidia0 user=alice job=1'
    logs 'killed user=alice job=1'
    logs 'leftover /dev/nvidia0 user=alice job=1'
    eventually root_shell 'test "$(pgrep --uid alice --list-full | cut -d" " -f2-3)" = "standin hold"'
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
    agent bob --gres=gpu:1
    as alice gpufence prove
    contains "$(gpufence who --job "$job")" 'No one else was seen'
    cancel "$job"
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
