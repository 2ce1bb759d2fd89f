#!/usr/bin/env bats
# The recommendation that ends a history, and what shared cores won. tests/unit/advice.c has each row of the choice.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

export TZ=UTC

# A history of gpu1, which has 20 CPUs and 4 GPUs. Job 99 waits throughout.
begin() {
    sed -i s/Nodes=ALL/Nodes=gpu1/ site/slurm.conf
    write sacct 'JobID|User|Partition|Eligible|Start|End|NodeList|AllocTRES|ReqTRES|TotalCPU|TRESUsageInTot|Timelimit|State' \
        '99|bob|all|2026-03-01T00:00:00|None|None|None assigned||cpu=2,gres/gpu=1||||PENDING'
    id=0
}

# ran FROM-HOUR TO-HOUR GPUS CPUS MEMORY [CPUS-USED MEMORY-USED [LIMIT [STATE]]]
ran() {
    local times="2026-03-01T0$1:00:00|2026-03-01T0$1:00:00|2026-03-01T0$2:00:00" tres="cpu=$4,gres/gpu=$3,mem=$5"
    append sacct "$((++id))|alice|all|$times|gpu1|$tres|$tres|||${8-04:00:00}|${9-COMPLETED}"
    [[ -z ${6-} ]] || append sacct "$id.batch|||$times|gpu1|$tres||$(($6 * ($2 - $1))):00:00|mem=$7||COMPLETED"
}

# advises ACTION [OPTION...]
advises() {
    report=$(gpufence stranded --json site sacct "${@:2}")
    reports .recommendation.action "$1"
}

commands() {
    reports '.recommendation.commands | join("; ")' "$1"
}

explains() {
    contains "$(jq -r .recommendation.reason <<<"$report")" "$1"
}

# Runs the commands that write gpufence.conf, on one here.
follow_settings() {
    jq -r '.recommendation.commands[] | select(test("/etc/gpufence")) | sub("/etc/gpufence"; "etc")' <<<"$report" | bash -e
}

@test "idle cores are to be shared, with the grace that jobs' use and limits call for" {
    begin
    ran 0 2 1 20 8G 5 1G
    advises share-cores
    reports '.recommendation | [.partition, .gpu_hours + 0]' '["all",6]'
    commands 'gpufence setup --share-cores all --grace 60 --apply; scontrol reconfigure'
    exits 0 gpufence stranded site sacct
    says 'Recommendation: share cores in partition all.'
    says 'At stake: 6.0 GPU-hours'
    equal "${printed##*$'\n'}" '    scontrol reconfigure'
    contains "$(gpufence report site sacct)" '<code>gpufence setup --share-cores all --grace 60 --apply</code>'

    local limit
    edit site/slurm.conf 's/^PartitionName.*/& MaxTime=2-0/'
    for limit in '1-00:00:00 1440' '300 300' 'UNLIMITED 60' 'Partition_Limit 2880'; do
        begin
        ran 0 2 1 20 8G 5 1G
        ran 2 3 1 2 8G '' '' "${limit%% *}"
        advises share-cores
        commands "gpufence setup --share-cores all --grace ${limit#* } --apply; scontrol reconfigure"
    done
    append site/slurm.conf OverTimeLimit=UNLIMITED ReconfigFlags=KeepPartInfo
    advises share-cores
    commands 'gpufence setup --share-cores all --apply; scontrol reconfigure; scontrol update PartitionName=all OverSubscribe=FORCE:2'
}

@test "cores that are used, or whose use is not known, are never to be shared" {
    begin
    ran 0 2 1 20 8G 20 1G
    advises nothing
    explains 'jobs use theirs'
    commands ''
    begin
    ran 0 2 1 20 8G
    advises warn
    explains JobAcctGatherType
    commands 'gpufence setup --only submit --apply'

    begin
    ran 0 2 1 20 8G 5 1G
    cp sacct whole
    local fault
    for fault in '1s/Eligible/Other/' '$a 2|alice'; do
        sed "$fault" whole >sacct
        advises nothing
        reports .recommendation.gpu_hours null
    done
}

@test "where sharing would do harm: warn, then reject, then nothing" {
    begin
    ran 0 2 1 20 8G 5 1G
    append site/slurm.conf PreemptMode=GANG
    advises warn
    explains 'gang scheduling'
    append site/slurm.conf JobSubmitPlugins=gpufence
    mkdir etc
    printf '[partition all]\nstranding = allow\n[share]\ncpus_per_gpu = 2' >etc/gpufence.conf
    local step
    for step in 'warn 0' 'reject 1'; do
        advises "${step% *}" --config etc/gpufence.conf
        follow_settings
        exits "${step#* }" gpufence policy try --config etc/gpufence.conf --slurm-conf site/slurm.conf -- --gres=gpu:1 -c20
        says 'leaves 3 GPUs unusable'
    done
    advises nothing --config etc/gpufence.conf
}

@test "a default that takes the node is to be lowered, unless jobs use it" {
    edit site/slurm.conf /DefMemPerCPU/d
    begin
    ran 0 2 1 2 256000M 2 10G
    advises default
    commands 'scontrol update PartitionName=all JobDefaults=DefMemPerGPU=64000'
    ran 2 3 1 2 256000M 2 100G
    advises nothing

    edit site/slurm.conf 's/^PartitionName.*/& DefCpuPerGPU=16 DefMemPerGPU=8192/'
    begin
    ran 0 2 1 16 8G 4 1G
    advises default
    commands 'scontrol update PartitionName=all JobDefaults=DefCpuPerGPU=5,DefMemPerGPU=8192'
}

@test "cores are to be kept from jobs with no GPU, in the way that the release and gres.conf allow" {
    begin
    ran 0 2 0 10 8G 10 1G
    ran 0 2 0 10 8G 10 1G
    advises reserve --slurm-version 24.11
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia[0-1] Cores=0-9' 'NodeName=gpu1 Name=gpu File=/dev/nvidia[2-3] Cores=10-19'
    advises reserve
    advises reserve --slurm-version 23.11
    follow_settings
    exits 1 gpufence check --fail-on warning --config etc/gpufence.conf site
    says sparecpu:12

    cp site/slurm.conf stock
    local line
    for line in '' 'SchedulerParameters="bf_continue"'; do
        cat stock - <<<"$line" >site/slurm.conf
        advises restricted-cores --slurm-version 24.11
        jq -r '.recommendation.commands[:-1][]' <<<"$report" | bash -e
        contains "$(<site/slurm.conf)" $'\nNodeName=gpu1 RestrictedCoresPerGPU=2 Gres=gpu:4\n'
        contains "$(<site/slurm.conf)" "=${line:+\"}bf_min_age_reserve=600,bf_job_part_count_reserve=1${line:+,bf_continue}"
        exits 0 gpufence check --slurm-version 24.11 site
    done
    advises nothing --slurm-version 24.11
}

@test "the partition with most at stake is named, quoted for the shell, and can be anonymized" {
    begin
    ran 0 1 1 20 8G 5 1G
    ran 0 3 1 20 8G 5 1G
    append site/slurm.conf 'NodeName=gpu2 Gres=gpu:4' 'PartitionName=a;b<i> Nodes=gpu2'
    edit sacct '/^2/s/gpu1/gpu2/; /^2/s/all/a;b<i>/; /^99/s/all/all,a;b<i>/'
    advises share-cores
    commands "gpufence setup --share-cores 'a;b<i>' --grace 60 --apply; scontrol reconfigure"
    lacks "$(gpufence report site sacct)" 'b<i>'
    advises share-cores --anonymize
    lacks "$report" 'a;b'
}

shares() {
    edit site/slurm.conf "s/^PartitionName.*/& OverSubscribe=FORCE:2 $*/"
}

sharing() {
    reports '.sharing | [.won_gpu_hours, .added_gpu_hours, .slowed_gpu_hours, .unmeasured_gpu_hours,
        .jobs, .slowed_jobs, .timed_out_jobs, .cut_short_jobs] | map(if . then . + 0 else . end)' "$1"
}

@test "on shared cores, what was won and which jobs were slowed" {
    begin
    ran 0 2 2 20 8G 4 1G
    ran 0 2 2 20 8G 4 1G
    report=$(gpufence stranded --json site sacct)
    reports .sharing null
    shares
    advises nothing
    sharing '[4,4,0,0,2,0,0,0]'

    # Job 1 wanted all 20 cores, and got the 16 that job 2 left it.
    begin
    ran 0 2 2 20 8G 16 1G
    ran 0 2 2 20 8G 4 1G
    advises nothing
    sharing '[3.2,4,0.8,0,2,1,0,0]'
    reports '.sharing.worst_jobs | map([.job, .slowdown, .timed_out])' '[[1,1.25,false]]'
    exits 0 gpufence stranded site sacct
    says 'By estimate, shared cores won 3.2 GPU-hours'
    says 'ESTIMATED SLOWDOWN'

    begin
    ran 0 2 2 20 8G
    ran 0 2 2 20 8G '' '' 02:00:00 TIMEOUT
    advises share-cores
    explains 'hit their time limit'
    sharing '[null,4,null,4,2,null,1,1]'
}

@test "a site whose jobs use their shared cores is to go back, and one that only lacks grace is to add it" {
    begin
    shares
    ran 0 2 2 20 8G 10 1G
    ran 0 2 2 20 8G 10 1G 02:00:00 TIMEOUT
    advises unshare-cores
    sharing '[0,4,4,0,2,2,1,1]'
    reports '[.sharing.worst_jobs[].job]' '[2,1]'
    commands 'gpufence setup --unshare-cores all --apply; scontrol reconfigure'
    # Busy jobs that had their cores to themselves show that such jobs want little more than half.
    edit sacct s/TIMEOUT/COMPLETED/
    ran 2 4 4 20 8G 12 1G
    advises nothing

    begin
    ran 0 2 2 20 8G 16 1G 02:00:00 TIMEOUT
    ran 0 2 2 20 8G 4 1G
    advises share-cores
    commands 'gpufence setup --share-cores all --grace 120 --apply; scontrol reconfigure'
    append site/slurm.conf 'PartitionName=other Nodes=gpu1'
    advises share-cores
    commands 'scontrol update PartitionName=all OverTimeLimit=120'
    # With an hour's limit and an hour's grace, it would have hit its limit on any cores.
    edit sacct 's/02(:00:00.TIMEOUT)/01\1/'
    advises nothing
    sharing '[3.2,4,0.8,0,2,1,1,0]'
}

@test "limits and states are read from the JSON of later releases" {
    begin
    shares
    jq -n '{meta: {}, jobs: [range(2) | {job_id: (. + 1), allocation_nodes: 1, partition: "all", nodes: "gpu1", state: {current: ["TIMEOUT"]},
        time: {eligible: 1772323200, start: 1772323200, end: 1772326800, limit: {set: true, infinite: false, number: (60 - 30 * .)}},
        tres: {allocated: [{type: "cpu", count: 20}, {type: "gres", name: "gpu", count: 2}]}}]}' >sacct
    advises share-cores
    sharing '[null,2,null,2,2,null,2,1]'
    commands 'gpufence setup --share-cores all --grace 60 --apply; scontrol reconfigure'
}
