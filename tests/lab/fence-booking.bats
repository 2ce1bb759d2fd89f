#!/usr/bin/env bats
# A GPU that Slurm gives out twice, whole and as shards.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

shard_lab() {
    with_shards
    with_plugin
    lab_up
    needs_double_booking
}

# n1 has /dev/nvidia0, and n2 /dev/nvidia1. Slurm tries n1 first.
two_shard_nodes_lab() {
    with_shards
    with_plugin
    edit "$conf/slurm.conf" '/^NodeName=n1/{p;s/n1/n2/;s/17001/17002 Weight=2/}'
    write "$conf/gres.conf" 'NodeName=n1 Name=gpu File=/dev/nvidia0' \
        'NodeName=n2 Name=gpu File=/dev/nvidia1' 'Name=shard Count=4'
    lab_up
    needs_double_booking
    fence enforce
}

# job_field JOB FIELD
job_field() {
    lab run squeue --noheader --states=all --jobs "$1" --Format="$2:"
}

has_field() {
    equal "$(job_field "$1" "$2")" "$3"
}

# waits_for JOB RIVAL [FIELD]
waits_for() {
    has_field "$1" "${3-admin_comment}" "gpufence: waits for its GPU, which Slurm also gave to job $2"
}

has_not_run() {
    root_shell 'test ! -e /home/bob/ran'
}

has_run() {
    equal "$(root_shell 'cat /home/bob/ran')" "$1"
}

watchers() {
    root_shell 'pgrep --full "^[^ ]*gpufence-hook step " || echo none'
}

has_no_watcher() {
    equal "$(watchers)" none
}

# The seconds from a job's start to its end.
allowed_seconds() {
    lab run env SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$1" --format='%e %S' |
        awk '{ print $1 - $2 }'
}

has_more_than() {
    (($(allowed_seconds "$1") > $2))
}

# in_background COMMAND: as bob. What it prints, and then its status, go to ~/said.
in_background() {
    as bob setsid --fork bash -c "exec </dev/null &>said; $1; echo status \$?"
}

has_said() {
    contains "$(root_shell 'cat /home/bob/said')" "$1"
}

# intercept_helper COMMAND: runs that before each gpufence-slurm, which has its verb in $3.
intercept_helper() {
    root_shell 'cd /run/lab/bin; [[ -e real-slurm ]] || mv gpufence-slurm real-slurm
        cat >gpufence-slurm; chmod +x gpufence-slurm' <<EOF
#!/bin/sh
$1
exec /run/lab/bin/real-slurm "\$@"
EOF
}

has_lines() {
    equal "$(root_shell "wc --lines <$1")" "$2"
}

@test "the later job waits, says why, keeps its time, and is next on the GPU" {
    shard_lab
    agent alice --gres=shard:1
    local first=$job
    equal "$(as bob srun --gres=gpu:1 standin try /dev/nvidia0)" nvidia0

    fence enforce
    queue bob 'standin probe >>ran' --gres=gpu:1 --no-requeue --time=60 --dependency=singleton
    local later=$job
    eventually waits_for "$later" "$first"
    report=$(as bob gpufence why --json "$later")
    reports '[(.reason | contains("gpufence holds it back")), .blocking_jobs]' "[true,[$first]]"
    eventually has_output "$later" "Slurm gave job $later /dev/nvidia0 while job $first has a part of it. It waits"
    logs "Slurm gave job $later /dev/nvidia0 while job $first has a part of it; it waits"
    # Under cgroup v2, Slurm's signals reach the watcher before the tasks.
    lab run kill -TERM "$(watchers)"
    queue alice 'cat /home/bob/ran' --gres=shard:1
    eventually has_field "$job" Reason Resources
    eventually has_more_than "$later" 3601
    has_field "$later" TimeLimit 1:00:00
    has_not_run
    equal "$(inside "$first" 'standin probe')" 0

    cancel "$first"
    eventually is_in_state "$later" COMPLETED
    has_run 0
    has_field "$later" RestartCnt 0
    prints_no gpufence: lab run scontrol show job "$later"
    eventually has_field "$job" NodeList n1
    is_not_drained
    eventually has_no_entry
    has_no_watcher
}

@test "srun and salloc wait too, even for an allocation that has run no step" {
    shard_lab
    fence enforce
    as alice salloc --no-shell --gres=shard:1
    in_background 'srun -n2 --gres=gpu:1 sh -c "standin probe >>ran"'
    eventually waits_for 2 1
    eventually has_said 'gpufence: Slurm gave job 2 /dev/nvidia0 while job 1'
    has_not_run
    equal "$(as alice srun --jobid 1 standin probe)" 0
    cancel 1
    eventually has_run $'0\n0'

    root_shell 'rm /home/bob/ran'
    start alice 'sleep 600' --gres=shard:1
    in_background 'salloc --gres=gpu:1 srun --gres=none touch ran'
    eventually waits_for 4 3
    has_not_run
    cancel 3
    eventually has_run ''
}

@test "a waiting job can be cancelled, keeps its owner's and its site's comments, and drains nothing" {
    shard_lab
    settings '[health]' 'drain = yes'
    fence enforce
    start alice 'sleep 600' --gres=shard:1 --array=7
    queue bob 'touch ran' --gres=gpu:1 --comment=mine --array=3
    eventually waits_for 2_3 1
    has_field 2_3 Comment mine
    exits 0 gpufence health
    audit
    fires gpu-double-booked warning 'makes the later job wait'
    cancel 2_3

    queue bob 'touch ran' --gres=gpu:1 --hold
    lab run scontrol update JobId="$job" AdminComment=ours
    lab run scontrol release "$job"
    eventually waits_for "$job" 1 Comment
    has_field "$job" admin_comment ours
    cancel "$job"
    has_not_run
    has_no_watcher
    prints_nothing root_shell "find /sys/fs/cgroup -ignore_readdir_race -name job_$job"
    is_in_state 1_7 RUNNING
    is_not_drained
}

@test "a batch job moves to a node that can take it, and keeps its own terms" {
    two_shard_nodes_lab
    start alice 'sleep 600' --gres=shard:1
    queue bob 'standin probe >>ran; sleep 600' --gres=gpu:1 --no-requeue --job-name=same \
        --dependency=singleton --comment=mine
    local later=$job
    queue bob 'echo second >>ran' --job-name=same --dependency=singleton
    eventually has_run 1
    has_field "$later" NodeList n2
    has_field "$later" Requeue 0
    has_field "$later" Comment mine
    contains "$(job_field "$later" admin_comment)" 'requeued before it ran, as Slurm had given its GPU on n1'
    has_field "$job" Reason Dependency
    eventually logs "job $later is back in the queue, as another node can take it"
    is_in_state 1 RUNNING
    is_not_drained

    # Once it is pending again, it may use every node.
    lab run scontrol update JobId="$later" Requeue=1
    lab run scontrol requeuehold "$later"
    has_exclusion() { contains "$(lab run scontrol show job "$later")" "ExcNodeList=$1"; }
    eventually has_exclusion '(null)'
}

@test "a job stays while no other node can take it, and moves when one can" {
    two_shard_nodes_lab
    start alice 'sleep 600' --gres=shard:1 --nodelist=n1
    start alice 'sleep 600' --gres=shard:1 --nodelist=n2
    queue bob 'standin probe >>ran' --gres=gpu:1
    eventually waits_for 3 1
    has_field 3 RestartCnt 0
    cancel 2
    eventually has_run 1
}

@test "a job that loses the free node as it moves is next on its former GPU again" {
    two_shard_nodes_lab
    start alice 'sleep 600' --gres=shard:1
    intercept_helper '[ $3 = requeue ] && salloc --no-shell --nodelist=n2 --gres=gpu:1 2>/dev/null'
    queue bob 'standin probe >>ran' --gres=gpu:1 --no-requeue
    eventually has_field 2 RestartCnt 1
    eventually is_in_state 2 RUNNING
    eventually waits_for 2 1
    has_field 2 Requeue 0
    has_not_run
    cancel 1
    eventually is_in_state 2 COMPLETED
    has_run 0
}

@test "srun starts again on another node, unless it would lose its input or its allocation" {
    two_shard_nodes_lab
    start alice 'sleep 600' --gres=shard:1
    as bob sh -c 'echo words >input'
    in_background 'srun --gres=gpu:1 sh -c "{ standin probe; cat; env | grep GPUFENCE_RE; } >>ran; exit 3" <input'
    eventually has_said 'status 3'
    has_said 'srun starts again with --exclude=n1'
    has_run $'1\nwords'
    eventually logs 'job 2 is cancelled, for srun to start again on another node'

    in_background 'sleep 600 | { script --quiet --return /dev/null \
        --command "srun --gres=gpu:1 --pty standin try /dev/nvidia1"; echo status $?; }'
    eventually has_said $'\nnvidia1\r\nstatus 0'

    root_shell 'rm /home/bob/ran'
    in_background 'echo words | srun --gres=gpu:1 sh -c "cat >>ran"'
    eventually has_said 'another node is free'
    has_not_run
    cancel 1
    eventually has_run words

    start alice 'sleep 600' --gres=shard:1
    in_background "salloc --gres=gpu:1 env -u SLURM_JOB_ID -u SLURM_JOBID srun --jobid $((job + 1)) true"
    eventually has_said 'another node is free'
    cancel "$job"
    eventually has_said 'status 0'
    eventually is_in_state $((job + 1)) COMPLETED
    is_not_drained
}

@test "the script of a job on two nodes runs once, when its GPUs on both are free" {
    two_shard_nodes_lab
    start alice 'sleep 600' --gres=shard:1 --nodelist=n2
    queue bob 'echo script >>ran; srun standin probe | sort >>ran' --gres=gpu:1 --nodes=2 --no-requeue
    eventually waits_for 2 1
    eventually has_output 2 'Slurm gave job 2 a GPU of n2 while job 1 has a part of it'
    has_not_run
    cancel 1
    eventually is_in_state 2 COMPLETED
    has_run $'script\n0\n1'
    has_field 2 RestartCnt 0
}

@test "shard jobs that start together share their questions, and a stuck one holds up nobody" {
    with_shards
    edit "$conf/slurm.conf" 's/shard:4/shard:20/'
    edit "$conf/gres.conf" 's/Count=4/Count=20/'
    with_plugin
    lab_up
    needs_double_booking
    fence enforce
    # The first question is never answered.
    intercept_helper 'echo $3 >>/tmp/asked; mkdir /tmp/first 2>/dev/null && sleep 600'
    queue bob 'standin probe >>ran' --gres=shard:1 --array=1-20
    eventually has_lines /home/bob/ran 19
    equal "$(root_shell 'sort --unique /tmp/asked')" gres-used
    (($(root_shell 'wc --lines </tmp/asked') < 10))
}

@test "a job with a whole GPU cannot pass for a shard job" {
    shard_lab
    fence enforce
    agent bob --gres=shard:1
    contains "$(inside 1 env)" SLURM_SHARDS_ON_NODE=1
    job=$(inside 1 'sbatch --parsable --gres=gpu:1 --export=ALL,SLURM_SHARDS_ON_NODE=1 --wrap "touch ran"')
    eventually waits_for "$job" 1
    has_not_run
    equal "$(inside 1 'srun standin probe')" 0

    # Nor does it wait for a job that is back in the queue.
    lab run scontrol requeuehold 1
    eventually has_run ''
}

@test "if the controller cannot be asked, or the wait fails or is turned off, the job runs" {
    shard_lab
    fence enforce
    agent alice --gres=shard:1
    queue bob 'standin probe >>ran' --gres=gpu:1
    eventually waits_for 2 1
    lab run kill -KILL "$(watchers)"
    eventually has_run 0

    queue bob 'standin try /dev/nvidia0 >>ran' --gres=gpu:1
    eventually waits_for 3 1
    fence audit
    eventually has_run $'0\nnvidia0'
    equal "$(as bob srun --gres=gpu:1 standin try /dev/nvidia0)" nvidia0
    logs 'Slurm gave job 4 /dev/nvidia0 while job 1 has a part of it; under enforce it would wait'

    fence enforce
    lab run mv /run/lab/bin/gpufence-slurm /tmp
    equal "$(reach --gres=gpu:1)" 0
    logs 'job 5 may have a GPU that was given out twice'
}
