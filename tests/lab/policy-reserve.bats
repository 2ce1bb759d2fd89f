#!/usr/bin/env bats
# stranding = reserve, enforced by the real scheduler.

# shellcheck source=SCRIPTDIR/../helpers/policy.bash
source "$BATS_TEST_DIRNAME/../helpers/policy.bash"

@test "five heavy jobs strand three GPUs; a reservation alone idles six; as setup says, none" {
    lab_up
    crowd_the_node
    await_backfill
    has_gpus_at_work 5
    cancel_all

    policy 'stranding = reserve'
    audit
    passes reserve-unwired
    crowd_the_node
    eventually has_gpus_at_work 8
    audit
    passes reserve-undercharged
    finds_no gpu-stranded

    # The heavy jobs wait their turn, and get it.
    lab run sh -c 'scancel $(squeue --noheader --states=R --format="%i %C" | sed -n "s/ 4$//p")'
    eventually equal_heavy_jobs 2 1
    cancel_all

    edit "$conf/lab.conf" 's/,bf_min_age_reserve=600.*//'
    lab restart
    audit
    fires reserve-unwired warning 'more GPUs than none' bf_min_age_reserve=600
    crowd_the_node
    await_backfill
    has_gpus_at_work 2
}

# equal_heavy_jobs RUNNING PENDING
equal_heavy_jobs() {
    equal "$(lab run squeue --noheader --format=%C%t | grep ^4 | sort -r | uniq -c | xargs)" "$1 4R $2 4PD"
}

@test "parallel steps and jobs of several nodes run as before" {
    local steps='for i in 0 1; do srun --exact -n1 -c1 sh -c "touch $PWD/$0.$i; until [ -e $PWD/$0.$((1 - i)) ]; do sleep 0.1; done" & done; wait'
    with_second_node
    lab_up
    policy 'no_gpu = allow' 'stranding = reserve'
    # Each step ends only once the other has started.
    queue alice "sh -c '$steps' batch; sbatch --gres=gpu:1 --output=inner -n1 --wrap 'srun printenv SLURM_STEP_GPUS'" -N1 -n2
    contains "$(job_field TresPerNode)" sparecpu:2
    eventually is_in_state "$job" COMPLETED
    eventually equal_file inner '[0-7]'
    as alice salloc --quiet -N1 -n2 sh -c "$steps" interactive

    equal "$(as alice srun -N2 -n8 --gres=gpu:1 printenv SLURMD_NODENAME | sort | uniq -c | xargs)" '4 n1 4 n2'
    equal "$(as alice srun -N2 --gpus=4 -c4 printenv SLURM_GPUS_ON_NODE | xargs)" '2 2'
    exits 0 as alice srun -n20 printenv SLURM_NNODES
    says 'gpufence: this job is spread over 2 nodes'
}

equal_file() {
    as alice grep -x "$2" "$1"
}

@test "a job cannot set its own charge, and check finds one that holds more" {
    lab_up
    start alice 'sleep 1000' --gres=gpu:1 -c5
    local early=$job
    policy 'stranding = reserve' 'exempt_users = bob'
    is_in_state "$early" RUNNING
    start bob 'sleep 1000' --gres=gpu:1 -c5
    start alice 'sleep 1000' --gres=gpu:1,sparecpu:1 -c5
    contains "$(job_field TresPerNode)" sparecpu:3
    prints_no sparecpu:1 job_field TresPerNode

    audit
    fires reserve-undercharged warning '5 CPUs, of which its GPUs and its charge cover 2'
    blames reserve-undercharged "[$early]"
    lab run sh -c 'mkdir /tmp/saved; cp /etc/slurm/*.conf /tmp/saved; scontrol -d show job >/tmp/saved/jobs'
    audit /tmp/saved
    blames reserve-undercharged "[$early]"
}

@test "random jobs get no more than they were charged" {
    with_mixed_nodes
    lab_up
    install "$top"/lab/{submissions,allocations.awk} "$GPUFENCE_LAB/bin"
    policy 'no_gpu = allow' 'stranding = reserve' 'exempt_users = bob'
    exits 0 lab run submissions 40 7
    says ' 0 undercharged; an idle GPU was short in 0 of'
    lacks "$printed" $'\n0 ran'
}

@test "the terms that a job is held to leave it able to run" {
    with_mixed_nodes
    lab_up
    policy 'no_gpu = allow' 'stranding = reserve'
    verdicts <<'END'
accept --gres=gpu:3 -n8 --mem-per-gpu=4G --overcommit
accept -pcapped,all -n6 --gpus-per-task=1 -c1 -Cold
accept -n6 --gpus-per-task=1 --ntasks-per-socket=2
accept -n6 --gpus-per-task=1 -wn1
accept -pcapped,all -n8 -c4 --mem=8G
accept --gpus=2 -n2 --cpus-per-gpu=4
accept --gpus=2 --ntasks-per-gpu=3 --mem=32G
accept -N2 -n6 --gpus-per-task=2
accept --gres=gpu:4 --mem=0
END
}
