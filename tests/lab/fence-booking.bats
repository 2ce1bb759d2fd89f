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

is_waiting_for() {
    equal "$(lab run squeue --noheader --jobs "$1" --format='%T %E')" "PENDING afterany:$2(unfulfilled)"
}

has_run_once() {
    equal "$(root_shell 'cat /home/bob/ran')" 0
}

@test "a batch job goes back to the queue, and runs once the GPU is free" {
    shard_lab
    agent alice --gres=shard:1
    local first=$job
    equal "$(as bob srun --gres=gpu:1 standin try /dev/nvidia0)" nvidia0

    fence enforce
    queue bob 'standin probe >>ran' --gres=gpu:1 --no-requeue
    eventually is_waiting_for "$job" "$first"
    exits 1 lab run test -e /home/bob/ran
    logs "Slurm gave job $job /dev/nvidia0 while job $first has a part of it; it is back in the queue"
    equal "$(inside "$first" 'standin probe')" 0
    equal "$(reach --gres=shard:1)" 0

    cancel "$first"
    eventually is_in_state "$job" COMPLETED
    has_run_once
    is_not_drained
    eventually has_no_entry
}

@test "an interactive job ends with the reason" {
    shard_lab
    fence enforce
    agent alice --gres=shard:1
    exits 1 as bob srun --gres=gpu:1 touch ran
    says 'gpufence: Slurm gave job 2 /dev/nvidia0 while job 1 has a part of it; it ends without running'

    eventually has_status '[.jobs[].job]' '[1]'
    printed=$(as bob salloc --gres=gpu:1 sh -c 'srun touch ran; sleep 1' 2>&1) || true
    says 'gpufence: Slurm gave job 3'
    is_in_state 3 CANCELLED
    exits 1 lab run test -e /home/bob/ran
    is_in_state 1 RUNNING
    is_not_drained
}

@test "an allocation that has run no step yet is still the first" {
    shard_lab
    fence enforce
    as alice salloc --no-shell --gres=shard:1
    exits 1 as bob srun --gres=gpu:1 true
    says 'while job 1 has a part of it'
    equal "$(as alice srun --jobid 1 standin probe)" 0
}

@test "if the controller cannot be asked, the job runs as on stock Slurm" {
    shard_lab
    fence enforce
    agent alice --gres=shard:1
    lab run mv /run/lab/bin/gpufence-slurm /tmp
    equal "$(reach --gres=gpu:1)" 0
    logs 'job 2 may have a GPU that was given out twice'
}

@test "array tasks wait for a task of an array, and are freed if it is requeued" {
    shard_lab
    fence enforce
    queue alice 'sleep 600' --gres=shard:1 --array=7
    eventually has_status '[.jobs[].job]' '[1]'
    queue bob 'standin probe >>ran' --gres=gpu:1 --array=3
    eventually is_waiting_for 2_3 1_7
    lab run scontrol requeuehold 1_7
    eventually is_in_state 2_3 COMPLETED
    has_run_once
}

@test "under audit the later job runs, and the log says so" {
    shard_lab
    fence audit
    agent alice --gres=shard:1
    equal "$(as bob srun --gres=gpu:1 standin try /dev/nvidia0)" nvidia0
    logs 'Slurm gave job 2 /dev/nvidia0 while job 1 has a part of it; under enforce it would not run'
}
