#!/usr/bin/env bats
# What a job that asks only for a GPU gets. gpu1 has 20 CPUs, 4 GPUs and 256000 MiB.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# audit_with SED-SCRIPT [OPTION...]: audits a copy of the site, with slurm.conf changed so.
audit_with() {
    rm -rf changed
    cp -r site changed
    edit changed/slurm.conf "$1"
    audit changed "${@:2}"
}

# The site's default memory gives way to these lines.
defaults() {
    local IFS=$'\n'
    local lines="$*"
    audit_with "s/^DefMemPerCPU=2000/${lines//$'\n'/\\n}/"
}

@test "default-takes-node: no default memory, however that is spelt" {
    audit site
    passes default-takes-node
    defaults ''
    fires default-takes-node warning gpu1 slurm.conf:6 "3 of a node's 4 GPUs" DefMemPerCPU=12800 DefMemPerGPU
    defaults DefMemPerNode=0
    fires default-takes-node warning slurm.conf:12 '0 stands for all'
    audit_with '/^DefMem/d; /^SelectTypeParameters/d' --slurm-version 23.11
    fires default-takes-node warning 'has no SelectTypeParameters'
    audit_with '/^DefMem/d; /^SelectType/d'
    skips default-takes-node --slurm-version
    audit_with '/^DefMem/d; s/_Memory//; s/Default=YES/& SelectTypeParameters=CR_Core_Memory/'
    fires default-takes-node warning slurm.conf:11
}

@test "default-takes-node: any default will do, and one GPU or uncounted memory needs none" {
    local change
    for change in 's/Default=YES/& DefMemPerGPU=64000/' 's/_Memory//' 's/gpu:4/gpu:1/' \
        's/^PartitionName/&=DEFAULT DefMemPerNode=1000\n&/'; do
        audit_with "/^DefMem/d; $change"
        passes default-takes-node
    done
}

@test "default-takes-node: a default or a unit that is most of the node" {
    defaults DefMemPerNode=128000
    passes default-takes-node
    defaults DefMemPerNode=128001
    fires default-takes-node warning slurm.conf:12 '128001 of 256000 MiB'
    defaults DefMemPerGPU=200000
    fires default-takes-node warning DefMemPerGPU=64000
    defaults DefMemPerCPU=2000 DefCpuPerGPU=11
    fires default-takes-node warning '11 of 20 CPUs' DefCpuPerGPU=5
    audit_with 's/CR_Core/CR_Socket/; s/Sockets=2/Sockets=1/'
    fires default-takes-node warning 'CR_Core in place of CR_Socket'
    audit_with 's/Sockets=2 CoresPerSocket=10 //'
    fires default-takes-node warning '1 CPU for jobs' 'slurmd -C'
}

@test "partition-exclusive: each spelling, on the line or inherited" {
    audit site
    passes partition-exclusive
    local pair
    for pair in OverSubscribe=EXCLUSIVE oversubscribe=exclusive Shared=EXCLUSIVE Exclusive=NODE \
        Exclusive=TOPO ExclusiveTopo=YES; do
        audit_with "s/Default=YES/& $pair/" --slurm-version 26.05
        fires partition-exclusive warning gpu1 slurm.conf:11 "$pair"
        passes config-invalid
    done
    audit_with 's/^PartitionName/&=DEFAULT OverSubscribe=EXCLUSIVE\n&/'
    fires partition-exclusive warning slurm.conf:11
    audit_with 's/^PartitionName.*/PartitionName=DEFAULT OverSubscribe=EXCLUSIVE\n& OverSubscribe=NO/'
    passes partition-exclusive
    audit_with 's/Default=YES/& ExclusiveUser=YES/'
    fires partition-exclusive note "one user's jobs"
    audit_with '$aPartitionName=whole Nodes=gpu1 OverSubscribe=EXCLUSIVE'
    fires partition-exclusive note 'partition whole'
    audit_with '$aPartitionName=whole Nodes=cpu1 OverSubscribe=EXCLUSIVE'
    passes partition-exclusive
}

@test "partition-exclusive: select/linear, named or as an old release's default" {
    audit_with 's/cons_tres/linear/; s/CR_Core_/CR_/'
    fires partition-exclusive warning slurm.conf:5 select/cons_tres 'ends all jobs'
    audit_with '/^SelectType/d' --slurm-version 23.02
    fires partition-exclusive warning 'has no SelectType'
    audit_with '/^SelectType/d' --slurm-version 23.11
    passes partition-exclusive
    audit_with '/^SelectType/d'
    skips partition-exclusive --slurm-version
}

@test "a job is not blamed for the whole node that its partition gave it" {
    node_record 20 'gpu:4(IDX:0-3)'
    job_record 7 alice 0-19 'gpu:4(IDX:0-3)'
    edit site/jobs.txt 's/StdOut=.*/& TresPerNode=gres:gpu:1/'
    audit site
    blames gpu-stranded '[7]'
    audit_with 's/Default=YES/& OverSubscribe=EXCLUSIVE/'
    blames gpu-stranded '[]'
    fires gpu-stranded note OverSubscribe=EXCLUSIVE
    lacks "$report" 'leave out --exclusive'
    report=$(gpufence stranded --json changed)
    reports '[.stranded_gpus, .responsible]' '[3,[]]'
    contains "$report" 'OverSubscribe=EXCLUSIVE (slurm.conf:11)'
}

@test "nor for the memory or CPUs that the defaults gave it" {
    node_record 2 'gpu:1(IDX:0)' 256000
    job_record 7 alice 0-1 'gpu:1(IDX:0)' 256000
    audit site
    blames gpu-stranded '[7]'
    defaults ''
    blames gpu-stranded '[]'
    contains "$report" 'has no DefMemPer*'

    rm site/jobs.txt
    node_record 18 'gpu:1(IDX:0)' 4000
    job_record 7 alice 0-17 'gpu:1(IDX:0)'
    defaults DefMemPerCPU=2000 DefCpuPerGPU=4
    blames gpu-stranded '[7]'
    defaults DefMemPerCPU=2000 DefCpuPerGPU=18
    blames gpu-stranded '[]'
    contains "$report" 'change DefCpuPerGPU'
}

@test "nor is its user, over time" {
    write sacct 'JobID|User|Partition|Start|End|NodeList|AllocTRES|ReqTRES' \
        '2|bob|all|2026-03-02T02:00:00|2026-03-02T03:00:00|gpu1|cpu=20,gres/gpu=4,mem=4G,node=1|cpu=1,gres/gpu=1,mem=4G,node=1'
    report=$(gpufence stranded --json site sacct)
    reports '.users | map([.name, .stranded_gpu_hours + 0])' '[["bob",3]]'
    edit site/slurm.conf 's/Default=YES/& OverSubscribe=EXCLUSIVE/'
    report=$(gpufence stranded --json site sacct)
    reports '.users | map([.name, .stranded_gpu_hours + 0])' '[[null,3]]'
}

@test "the submit policy passes a job that gets a whole node, however that comes about" {
    write gpufence.conf '[submit]' 'stranding = reject'
    local pair try=(gpufence policy try --slurm-conf changed --config gpufence.conf -- --gres=gpu:1 -c20)
    audit_with 's/Default=YES/& Exclusive=USER/'
    exits 1 "${try[@]}"
    exits 1 "${try[@]}" --core-spec=1 -c19
    for pair in Shared=EXCLUSIVE Exclusive=NODE Exclusive=TOPO; do
        audit_with "s/Default=YES/& $pair/"
        exits 0 "${try[@]}"
    done
    audit_with '$aAllowSpecResourcesUsage=YES'
    exits 0 "${try[@]}" --core-spec=1 -c19
}

@test "default-too-large: each default, against the node and against the limits" {
    defaults DefMemPerNode=256000
    passes default-too-large
    local pair
    for pair in DefMemPer{CPU,Node,GPU}=256001 DefCpuPerGPU=21; do
        defaults "$pair"
        fires default-too-large error gpu1 slurm.conf:12 'Requested node configuration'
    done
    defaults DefMemPerCPU=60000 DefCpuPerGPU=5
    fires default-too-large error 'needs 300000 MiB' slurm.conf:12 slurm.conf:13
    audit_with 's/gpu:4/& MemSpecLimit=255000/'
    fires default-too-large error '1000 MiB for jobs'
    defaults DefMemPerNode=2000 MaxMemPerNode=1000
    fires default-too-large error 'the limit'
    defaults DefMemPerNode=256001 JobSubmitPlugins=lua
    fires default-too-large warning 'job_submit plugin'
    audit_with 's/^NodeName=cpu1/& Gres=gpu:1 RealMemory=1000/'
    fires default-too-large warning cpu1
    audit_with 's/gpu:4/& ThreadsPerCore=40/'
    fires default-too-large warning ThreadsPerCore=40
    append site/cgroup.conf MaxRAMPercent=0
    audit site
    fires default-too-large error cgroup.conf:4
}

@test "memory-undeclared: an error where every job suffers, else a warning" {
    audit site
    passes memory-undeclared
    audit_with 's/ RealMemory=256000//'
    fires memory-undeclared error gpu1 'RealMemory is unset' DefMemPerCPU=2000 'Requested node configuration'
    passes default-too-large
    audit_with 's/ RealMemory=256000//; /^DefMem/d; s/_Memory//'
    fires memory-undeclared warning 'refuses each job that asks'
}

@test "gpu-unreachable: a node in no partition, a closed partition, no default" {
    audit site
    passes gpu-unreachable
    audit_with 's/Nodes=ALL/Nodes=cpu1/'
    fires gpu-unreachable warning gpu1 'in no partition'
    local pair
    for pair in State=DOWN RootOnly=YES ReqResv=YES MaxNodes=0 MinNodes=3 MaxTime=0:00 DefaultTime=0; do
        audit_with "s/Default=YES/& $pair/"
        fires gpu-unreachable warning "$pair"
    done
    audit_with 's/^NodeName=cpu1/& Gres=gpu:1 State=FUTURE/'
    fires gpu-unreachable note cpu1
    audit_with 's/ Default=YES//'
    fires gpu-unreachable warning 'names no partition'
    audit_with '/^NodeName/d'
    fires gpu-unreachable warning 'no MaxNodeCount'
    audit_with 's/^NodeName.*/MaxNodeCount=9/'
    skips gpu-unreachable 'dynamic nodes'
    skips default-takes-node 'dynamic nodes'
}

# partitions LINE...: these take the place of the site's own.
partitions() {
    local IFS=$'\n'
    local text="$*"
    audit_with "s/^PartitionName.*/${text//$'\n'/\\n}/"
}

@test "shared-cores-harmful: overlapping partitions, gang scheduling and uncounted memory" {
    local shared='PartitionName=gpu Nodes=gpu1 OverSubscribe=FORCE:2 OverTimeLimit=60'
    local low='PartitionName=low Nodes=ALL OverSubscribe=FORCE:1' high='PartitionName=high Nodes=gpu1 OverSubscribe=FORCE:1'
    partitions "$shared" 'PartitionName=cpu Nodes=cpu1 OverSubscribe=FORCE:4' 'PartitionName=debug Nodes=cpu1'
    passes shared-cores-harmful
    partitions "$shared" 'PartitionName=debug Nodes=ALL'
    fires shared-cores-harmful warning 'on gpu1, one job with shared cores keeps' 'has no FORCE'
    partitions "$low" "$high"
    fires shared-cores-harmful warning 'each give out the cores of gpu1' 'of partition low' 'of partition high'
    reports '[.findings[] | select(.rule == "shared-cores-harmful")] | length' 1
    partitions "$low" "$high" PreemptMode=SUSPEND,GANG
    passes shared-cores-harmful
    partitions "$shared" PreemptMode=GANG
    fires shared-cores-harmful warning 'their GPUs are idle' 'OverSubscribe=FORCE:1'
    partitions "$shared" SelectTypeParameters=CR_Core
    fires shared-cores-harmful warning 'does not count memory'
    partitions "$shared" 'PreemptType=preempt\/qos' PreemptMode=REQUEUE
    fires shared-cores-harmful note 'preempts nothing'
}

@test "shared-cores-no-grace: FORCE without an OverTimeLimit, until the patch is applied" {
    local shared='PartitionName=gpu Nodes=gpu1 OverSubscribe=FORCE:2 MaxTime=2:00:00'
    partitions "$shared" OverTimeLimit=10
    passes shared-cores-no-grace
    partitions "$shared" PreemptMode=GANG
    passes shared-cores-no-grace
    for shared in "$shared" "$shared OverTimeLimit=0"$'\n'OverTimeLimit=10; do
        partitions "$shared"
        fires shared-cores-no-grace warning 'set OverTimeLimit=120 on partition gpu'
        gpufence check --diff --fail-on warning changed | patch --strip 1 --directory changed
        audit changed
        passes shared-cores-no-grace
    done
}
