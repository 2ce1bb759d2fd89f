#!/usr/bin/env bats
# `policy try`, and the rules on reservations. gpu1 has 20 CPUs, 4 GPUs and 256000 MiB.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# policy LINE...
policy() {
    grep -q DefMemPerCPU=100 site/slurm.conf ||
        append site/slurm.conf DefMemPerCPU=100 'PartitionName=gpu Nodes=gpu1'
    write gpufence.conf '[submit]' "$@"
}

try() {
    gpufence policy try --slurm-conf site --config gpufence.conf "$@"
}

reserve() {
    policy 'stranding = reserve'
    append site/slurm.conf JobSubmitPlugins=gpufence
    gpufence check --diff --fail-on warning --config gpufence.conf site | patch --quiet -p1 -d site
}

@test "a warning gives the cost and the nearest request that passes" {
    policy
    exits 0 try -- --gres=gpu:1 -c20
    equal "$printed" 'accepted with a warning
  gpufence:  1 GPU with 20 CPUs leaves 3 GPUs unusable; ask for at most 14 CPUs, or for 4 GPUs'
    exits 0 try -- --gres=gpu:1 -c14
    equal "$printed" accepted
    exits 0 try -- --gpus=2 --mem=0
    says "2 GPUs with all of a node's memory leave 2 GPUs unusable; ask for at most 242G of memory, or for 4 GPUs"
    exits 0 try -- -pgpu -c16 --mem=250000
    says 'partition gpu is for jobs with GPUs'
    says 'no GPU and 16 CPUs and 250000M of memory leaves 3 GPUs unusable; ask for at most 12 CPUs and 234G'
}

@test "a refusal exits with 1, and a partition's own settings and exemptions hold" {
    policy 'stranding = reject' 'exempt_qos = urgent' '[partition gpu]' 'cpus_per_gpu = 4' \
        $'exempt_users = alice;\xc2\xa0bob' 'no_gpu = reject'
    exits 0 try -- --gres=gpu:1 -c14
    exits 1 try -- --gres=gpu:1 -c14 -pgpu
    says 'at most 8 CPUs'
    exits 0 try -- --gres=gpu:1 -c14 -pgpu --qos=urgent
    exits 0 try --user bob -- --gres=gpu:1 -c20 -pgpu
    exits 1 try --user bob -- --gres=gpu:1 -c20
    exits 0 try -- -c20 -pgpu,all
    says 'will not run in gpu'
    says '--partition=all --exclude=gpu1'
}

@test "what the scheduler does not share out strands nothing" {
    policy 'stranding = reject'
    append site/slurm.conf 'PartitionName=whole Nodes=gpu1 OverSubscribe=EXCLUSIVE' \
        'PartitionName=forced Nodes=gpu1 OverSubscribe=FORCE:4'
    exits 0 try -- --gres=gpu:1 -c20 -pwhole
    exits 0 try -- --gres=gpu:1 -c20 -pforced
    exits 1 try -- --gres=gpu:1 --mem=0
    edit site/slurm.conf 's/CR_Core_Memory/CR_Core/'
    exits 0 try -- --gres=gpu:1 --mem=0
    edit site/slurm.conf 's/CR_Core/CR_Socket/'
    exits 1 try -- --gres=gpu:1 -c11
    says 'at most 10 CPUs'
}

@test "--exclusive, the partition's defaults and memory under FORCE get a warning, until strict = yes" {
    local job response
    policy
    append site/slurm.conf 'PartitionName=roomy Nodes=gpu1 DefCpuPerGPU=4' \
        'PartitionName=forced Nodes=gpu1 OverSubscribe=FORCE:2' \
        'PartitionName=whole Nodes=gpu1 OverSubscribe=EXCLUSIVE'
    reserve
    for job in '-pgpu --exclusive' '-proomy -c9' '-pforced --mem=0'; do
        read -ra job <<<"--gres=gpu:1 $job"
        for response in warn reject reserve; do
            policy "stranding = $response"
            exits 0 try -- "${job[@]}"
            says unusable
        done
        policy 'stranding = reject' 'strict = yes'
        exits 1 try -- "${job[@]}"
        policy 'stranding = warn' 'strict = yes'
        exits 0 try -- "${job[@]}"
    done

    policy 'stranding = reject' 'strict = yes' '[partition roomy]' 'strict = no'
    exits 1 try -- --gres=gpu:1 --exclusive
    says 'a whole node for 1 GPU leaves 3 GPUs unusable; leave out --exclusive, or ask for 4 GPUs'
    for job in '--gres=gpu:4 --exclusive' --exclusive '--gres=gpu:1 --exclusive -pwhole' '--gres=gpu:1 -c20 -pforced'; do
        read -ra job <<<"$job"
        exits 0 try -- "${job[@]}"
        equal "$printed" accepted
    done
    exits 0 try -- --gres=gpu:1 -c9 -proomy
    says 'at most 8 CPUs'
    exits 1 try -- --gres=gpu:1 -c15 -proomy
}

@test "a reservation keeps its share whatever the partition's default, until strict = yes" {
    reserve
    edit site/slurm.conf 's/DefCpuPerGPU=2/DefCpuPerGPU=4/'
    audit --config gpufence.conf site
    passes reserve-unwired
    append gpufence.conf 'strict = yes'
    audit --config gpufence.conf site
    fires reserve-unwired warning 'another share' sparecpu:4
}

@test "cores and memory that are set aside for the system are no one's share" {
    policy 'stranding = reject'
    edit site/slurm.conf 's/^NodeName=gpu1.*/& CoreSpecCount=4 MemSpecLimit=200000/'
    exits 1 try -- --gres=gpu:1 -c11 --mem=50000
    says 'at most 10 CPUs and 43712M of memory'
}

@test "a script's directives, the environment and the command line count in sbatch's order" {
    policy 'stranding = reject'
    write job.sh '#!/bin/sh' '#SBATCH -J "two words" --time 10 # why' '' '##SBATCH -c1' \
        '#SBATCH --cpus-per-t=20' '#SBATCH --gres=gpu:1' 'true' '#SBATCH -c2'
    exits 1 try -- job.sh -c2
    exits 0 try -- -c2 job.sh
    SBATCH_GRES=gpu:4 exits 0 try -- job.sh
    SBATCH_GRES=gpu:4 exits 1 try -- --gres gpu:2 job.sh

    write job.sh '#!/bin/sh' '#SBATCH -G1' '#SBATCH hetjob' '#SBATCH -G1 -c20'
    report=$(try --json -- job.sh) || true
    reports '[.verdict, .components[].verdict]' '["refuse","accept","refuse"]'
}

@test "what sbatch would refuse gets a clear error" {
    policy
    exits 2 try -- --gpu=1
    says 'sbatch has no option --gpu=1'
    exits 2 try -- -c
    says '-c needs a value'
    exits 2 try -- -c four
    says '--cpus-per-task=four: expected a number'
    exits 2 try -- --mem=1.5G
    says 'expected a whole size'
    exits 2 try -c4
    says "sbatch's options go after --"
    printf '#!/bin/sh\r\n#SBATCH -c20\r\n' >dos.sh
    exits 2 try -- dos.sh
    says 'DOS line ends'
    exits 0 try -- -p $'\e[2Jx'
    says 'accepted unjudged'
    lacks "$printed" $'\e'
    exits 2 gpufence policy try --slurm-conf nowhere -- -c1
}

@test "reserve-unwired: its patch has all the lines, and then jobs are charged" {
    policy 'stranding = warn'
    audit --config gpufence.conf site
    passes reserve-unwired

    policy 'stranding = reserve'
    audit --config gpufence.conf site
    fires reserve-unwired warning gpu:4,sparecpu:12,sparemem:239616 Gres=sparecpu:20,sparemem:256000 \
        GresTypes=gpu,sparecpu,sparemem DefCpuPerGPU=2 bf_job_part_count_reserve=1 'does not list gpufence'
    exits 0 try -- --gres=gpu:1 -c20
    says 'nothing is reserved in partition all'

    reserve
    audit --config gpufence.conf site
    passes reserve-unwired
    has_no_error
    report=$(try --json -- --gres=gpu:1 -c6 --mem=5G)
    reports '.components[0] | [.sparecpu, .sparemem]' '[4,1024]'

    append gpufence.conf '[share]' 'cpus_per_gpu = 4'
    audit --config gpufence.conf site
    fires reserve-unwired warning 'another share' sparecpu:4
}

@test "reserve-unwired: Slurm's own scheme needs the scheduler's line too" {
    edit site/slurm.conf 's/^NodeName=gpu1.*/& RestrictedCoresPerGPU=3/'
    audit site
    fires reserve-unwired warning bf_min_age_reserve DefCpuPerGPU=3
    lacks "$report" sparecpu
    append site/slurm.conf DefCpuPerGPU=3 SchedulerParameters=bf_min_age_reserve=60
    audit site
    passes reserve-unwired
    append site/slurm.conf SchedulerType=sched/builtin
    audit site
    fires reserve-unwired warning 'strictly in order'
}

@test "reserve-undercharged" {
    reserve
    job_record 1 alice 0-5 'gpu:1(IDX:0),sparecpu(CNT:4)'
    audit --config gpufence.conf site
    passes reserve-undercharged
    job_record 2 alice 6-11 'gpu:1(IDX:1),sparecpu(CNT:3)'
    job_record 3 bob 12-13 'gpu:1(IDX:2)' 4097
    audit --config gpufence.conf site
    fires reserve-undercharged warning '6 CPUs, of which its GPUs and its charge cover 5' '4097 MiB'
    append gpufence.conf 'exempt_users = bob'
    audit --config gpufence.conf site
    blames reserve-undercharged '[2]'
}

@test "partition-open knows what the plugin refuses" {
    policy
    append site/slurm.conf JobSubmitPlugins=gpufence
    audit --config gpufence.conf site
    fires partition-open note 'no_gpu = reject'
    policy 'no_gpu = reject'
    audit --config gpufence.conf site
    passes partition-open
}

@test "the plugin counts under its long name too" {
    reserve
    policy 'stranding = reserve' 'no_gpu = reject'
    edit site/slurm.conf 's|^JobSubmitPlugins=|&job_submit/|'
    audit --config gpufence.conf site
    passes reserve-unwired
    passes partition-open
}

@test "policy try tells every count that is written into the job" {
    reserve
    exits 0 try -- --gpus=1 --ntasks-per-gpu=2 --cpus-per-gpu=6 --mem=1G
    says '--ntasks=2 --cpus-per-task=3'
    report=$(try --json -- --gpus=1 --ntasks-per-gpu=2 --cpus-per-gpu=6 --mem=1G)
    reports '.components[0] | [.ntasks, .cpus_per_task, .sparecpu, .mem]' '[2,3,4,null]'
}

@test "an MPS slice takes its GPU out of the count, and earns its part of a share" {
    edit site/slurm.conf 's/^GresTypes=gpu/&,mps/; s/Gres=gpu:4/&,mps:400/'
    append site/gres.conf 'NodeName=gpu1 Name=mps Count=400'
    reserve
    report=$(try --json -- --gres=mps:50 -c4)
    reports '.components[0].sparecpu' 3
    exits 1 try -- --gres=mps:50 -c15
    says 'a part of a GPU with 15 CPUs leaves 1 GPU unusable'
}
