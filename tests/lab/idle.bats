#!/usr/bin/env bats
# Idle GPUs and shards' memory: with real Slurm, and the stand-in for NVML.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# watched_lab SETTING...
watched_lab() {
    fenced_lab
    with_nvml
    lab run touch /run/nvml/attached
    settings '[fence]' 'mode = enforce' "$@"
    lab run services start-daemon
}

reload() {
    settings '[fence]' 'mode = enforce' "$@"
    lab run services reload-daemon
}

measured() {
    report=$(lab run cat /run/gpufence/use.json)
    reports "$@"
}

# has_idle JSON: each idle GPU, as [job, minor, state].
has_idle() {
    measured '[.gpus[] | select(.idle) | [.job, (.device[-1:] | tonumber), .state]] | sort' "$1"
}

@test "each GPU of a job is judged, the owner is told, and no closed GPU is woken" {
    watched_lab '[idle]' 'after = 6s'
    start alice 'until [ -e go ]; do sleep 0.5; done; srun true' --gres=gpu:1
    start bob 'standin compute /dev/nvidia1 & standin idle /dev/nvidia2 & exec standin hold /dev/nvidia3' --gres=gpu:3
    # It never has its GPU open for long enough for a scan to find.
    start alice 'while :; do standin probe >/dev/null; sleep 0.5; done' --gres=gpu:1
    start alice 'standin probe; exec sleep 600' --gres=gpu:1
    eventually has_idle '[[1,0,"closed"],[2,2,"no-work"],[2,3,"open"],[4,5,"closed"]]'
    equal "$(lab run sort -u /run/nvml/attached | grep -c '^[0567]')" 0
    audit
    fires gpu-idle warning 'job 1 (alice) has not used /dev/nvidia0' 'job 2 (bob) has not used /dev/nvidia2'
    blames gpu-idle '[1,2,4]'
    eventually has_output 1 'gpufence: job 1 on n1 has not used /dev/nvidia0 for'
    eventually logs 'job 4 on n1 has not used /dev/nvidia5'
    prints_no gpufence root_shell 'cat /home/alice/slurm-3.out'
    # The watcher opens the GPU for each sample, and is no visitor.
    equal "$(lab run grep -c '^2' /run/nvml/attached | sed 's/^[1-9].*/some/')" some
    prints_no gpufence-watch lab run gpufence who --job 2

    as alice touch go
    eventually is_in_state 1 COMPLETED
    has_output 1 'gpufence: job 1 left /dev/nvidia0 on n1 idle for'
    equal "$(root_shell 'grep -c "has not used" /home/alice/slurm-1.out')" 1
    equal "$(root_shell 'grep -c "idle for" /home/alice/slurm-1.out')" 1
    audit
    blames gpu-idle '[2,4]'

    # A moment's work between two polls, and samples that do not reach back to the last.
    lab run touch /run/nvml/burst
    eventually has_idle '[[2,3,"open"],[4,5,"closed"]]'
    eventually has_idle '[[2,2,"no-work"],[2,3,"open"],[4,5,"closed"]]'
    lab run touch /run/nvml/few-samples
    eventually has_idle '[[2,3,"open"],[4,5,"closed"]]'

    lab run touch /run/nvml/hang
    eventually measured '[.gpus[] | select(.job == 2) | [.state, .idle]] | unique' '[["unknown",false]]'
    equal "$(reach --gres=gpu:1)" 0
    has_idle '[[4,5,"closed"]]'
    is_in_state 4 RUNNING
}

@test "a site can cancel a job whose GPUs are all measured to be idle, after a warning" {
    watched_lab '[idle]' 'after = 4s' 'exempt_users = bob'
    start bob 'sleep 600' --gres=gpu:1
    start alice 'exec standin compute /dev/nvidia1' --gres=gpu:2
    start alice 'sleep 600' --gres=gpu:1
    eventually has_output 3 'has not used'
    lab run scontrol suspend 3
    start alice 'exec standin idle /dev/nvidia4' --gres=gpu:1
    # The last task of an array has the number of the whole.
    queue alice 'test $SLURM_ARRAY_TASK_ID = 2 && exec sleep 600; exec standin cuda-hold' --gres=gpu:1 --array=1-2
    eventually has_output 5_2 'has not used'
    eventually has_output 4 'has not used'
    lab run touch /run/nvml/few-samples
    eventually measured '.gpus[] | select(.job == 4).idle' false

    reload '[idle]' 'after = 4s' 'exempt_users = bob' 'cancel = yes' 'grace = 3s'
    eventually is_in_state 5_2 CANCELLED
    has_output 5_2 'Unless it uses a GPU, it will be cancelled in 3s.'
    contains "$(lab run scontrol show job 5_2)" 'AdminComment=gpufence: job 5 on n1 has not used'
    eventually has_output 5_2 'job 5 left /dev/nvidia'
    is_in_state 4 RUNNING
    lab run rm /run/nvml/few-samples
    eventually is_in_state 4 CANCELLED
    eventually logs '(loaded, with no work), and is cancelled'
    equal "$(lab run squeue --noheader --sort=i --format=%i:%t | xargs)" '1:R 2:R 3:S 5_1:R'
    prints_no cancelled root_shell 'cat /home/*/slurm-[123].out'
}

@test "an interactive job is told on its terminal, and a job on two nodes is not cancelled" {
    with_second_node
    watched_lab '[idle]' 'after = 3s' 'cancel = yes' 'grace = 2s'
    start bob 'srun sleep 600' --nodes=2 --gres=gpu:1
    eventually has_output 1 'Others may be waiting'
    printed=$(as alice srun --gres=gpu:1 sleep 100 2>&1) && fail 'it was not cancelled'
    says 'Unless it uses a GPU, it will be cancelled in 2s.'
    eventually is_in_state 2 CANCELLED
    is_in_state 1 RUNNING
}

@test "a job past its shards' memory is named, and where the site opts in, it alone is cancelled" {
    with_shards
    edit "$conf/slurm.conf" 's/shard:4/shard:8/'
    edit "$conf/gres.conf" 's/Count=4/Count=8/'
    watched_lab '[idle]' 'after = 12s'
    start alice "$(computing 0)" --gres=shard:1
    start bob "$(computing 0)" --gres=shard:2
    start bob 'exec standin idle /dev/nvidia0' --gres=shard:1
    eventually has_output 1 'has 1536 MiB of /dev/nvidia0, where its part is 1024 MiB (1 of 8 shards)'
    eventually measured '[.gpus[] | [.memory, .shards]]' '[[1536,1],[1536,2],[414,1]]'
    audit
    fires shard-over-memory warning 'job 1 (alice) has 1536 MiB'
    blames shard-over-memory '[1]'
    is_in_state 1 RUNNING

    reload '[shards]' 'cancel = yes' 'grace = 3s'
    eventually is_in_state 1 CANCELLED
    has_output 1 'Unless it frees the rest, it will be cancelled in 3s.'
    equal "$(lab run squeue --noheader --sort=i --format=%i:%t | xargs)" '2:R 3:R'
}
