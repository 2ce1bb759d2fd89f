#!/usr/bin/env bats
# gpufence stranded, on saved output.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

count() {
    report=$(gpufence stranded --json "$@")
}

# pending_record ID CPUS GRES [SED-SCRIPT]
pending_record() {
    mv site/jobs.txt before
    job_record "$1" bob 0 ''
    sed -i -E "/CPU_IDs/d; s/RUNNING Reason=None/PENDING Reason=Resources/; s/NodeList=gpu1/NodeList=/
        s/NumCPUs=2/NumCPUs=$2/; s/StdOut=.*/&\n   TresPerNode=gres:$3/; ${4-}" site/jobs.txt
    cat site/jobs.txt >>before
    mv before site/jobs.txt
}

one_greedy_job() {
    node_record 20 'gpu:1(IDX:0)' 4000
    job_record 7 alice 0-19 'gpu:1(IDX:0)'
}

@test "the example cluster strands 7 and 3, and check counts the same" {
    count "$top/examples/cluster"
    reports '[.schema, .gpus, .in_use_gpus, .usable_gpus, .stranded_gpus, .down_gpus]' '[1,24,9,5,10,0]'
    reports '[.nodes[] | select(.stranded_gpus > 0) | [.name, .stranded_gpus, .jobs]]' \
        '[["gpu03",7,[7]],["gpu04",3,[8,9,10,11,12]]]'
    reports '.partitions | map([.name, .nodes, .stranded_by.cpus])' '[["gpu",4,10]]'
    exits 0 gpufence stranded "$top/examples/cluster"
    says '10 of 24 GPUs are stranded: 10 by CPUs.'
    lacks "$printed" gpu01
    exits 1 gpufence stranded --all --fail-on warning "$top/examples/cluster"
    says gpu01
    audit "$top/examples/cluster"
    blames gpu-stranded '[7,8,9,10,11,12]'
}

@test "memory strands, another share changes the count, and a drained node's idle GPUs are down" {
    node_record 2 'gpu:1(IDX:0)' 250000
    job_record 7 alice 0-1 'gpu:1(IDX:0)' 250000
    count site
    reports '[.usable_gpus, .stranded_by.memory, .nodes[0].jobs]' '[1,2,[7]]'
    count site --memory-per-gpu 2000
    reports '[.usable_gpus, .stranded_gpus]' '[3,0]'
    count site --memory-per-gpu 2000 --cpus-per-gpu 9
    reports '[.usable_gpus, .stranded_by.cpus]' '[2,1]'
    edit site/nodes.txt 's/MIXED/&+DRAIN/'
    count site
    reports '[.in_use_gpus, .stranded_gpus, .down_gpus]' '[1,0,3]'
}

@test "the share is the site's own, else the partition's default, and the output says which" {
    local shown='[.stranded_gpus, (.nodes[0].share | .cpus, .cpus_from, .memory, .memory_from)]'
    node_record 12 'gpu:1(IDX:0)' 4000
    job_record 7 alice 0-11 'gpu:1(IDX:0)'
    count site
    reports "$shown" '[0,2,"default",4096,"default"]'
    edit site/slurm.conf 's/Default=YES/& DefCpuPerGPU=4 DefMemPerGPU=32768/'
    count site
    reports "$shown" '[1,4,"partition",32768,"partition"]'
    reports '[.shares[] | .cpus, .nodes]' '[4,1]'
    audit site
    fires gpu-stranded warning "a GPU needs 4, its partition's default"
    write gpufence.conf '[share]' 'cpus_per_gpu = 3'
    exits 0 gpufence stranded --config gpufence.conf site
    says "A GPU's share is 3 CPUs (from gpufence.conf) and 32G (from DefMemPerGPU)."
    count --config gpufence.conf --cpus-per-gpu 1 site
    reports "$shown" '[0,1,"option",32768,"partition"]'

    # A default that the node cannot give each GPU strands none while no job runs.
    edit site/slurm.conf 's/DefCpuPerGPU=4/DefCpuPerGPU=8/'
    node_record 0 'gpu:0(IDX:N/A)'
    rm site/jobs.txt
    count site
    reports "$shown" '[0,5,"node",32768,"partition"]'
}

@test "under OverSubscribe=FORCE:N a core takes N jobs" {
    edit site/slurm.conf 's/Default=YES/& OverSubscribe=FORCE:2/'
    one_greedy_job
    count site
    reports '[.stranded_gpus, .nodes[0].free_cpus]' '[0,20]'
    node_record 20 'gpu:2(IDX:0-1)' 8000
    job_record 8 bob 0-19 'gpu:1(IDX:1)'
    count site
    reports '[.stranded_gpus, .nodes[0].jobs, .notes]' '[2,[7,8],[]]'
    audit site
    blames gpu-stranded '[7,8]'
    count site/slurm.conf site/nodes.txt
    contains "$report" 'more GPUs may be stranded'
    edit site/slurm.conf 's/FORCE:2/FORCE/'
    count site
    reports '[.stranded_gpus, .nodes[0].free_cpus]' '[0,40]'
}

@test "a whole-node job strands the GPUs that it did not ask for, if it named a number" {
    node_record 20 'gpu:4(IDX:0-3)'
    job_record 7 alice 0-19 'gpu:4(IDX:0-3)'
    count site
    reports '[.in_use_gpus, .stranded_gpus]' '[4,0]'
    edit site/jobs.txt 's/StdOut=.*/& TresPerNode=gres:gpu:1/'
    count site
    reports '[.in_use_gpus, .stranded_by.whole_node, .nodes[0].jobs]' '[1,3,[7]]'
    audit site
    fires gpu-stranded note 'asked for 1 of 4 GPUs'

    # --gpus=5 that came as 4 and 1.
    edit site/jobs.txt 's/TresPerNode=gres:gpu:1/TresPerJob=gres:gpu:5/; s/NumNodes=1/NumNodes=2/
        s/.*CPU_IDs.*/&\n Nodes=gpu2 CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)/'
    count site
    reports .stranded_gpus 0
}

@test "a pending job could have run only if it would fit once the culprit kept to its share" {
    one_greedy_job
    pending_record 10 18 gpu:3
    pending_record 11 19 gpu:3
    pending_record 12 2 gpu:4
    pending_record 13 2 gpu:h100:1
    pending_record 14 2 gpu:1 's/Reason=Resources/Reason=Dependency/'
    pending_record 15 2 gpu:1 's/Partition=all/Partition=other/'
    pending_record 16 2 gpu:1 's/Partition=all/Partition=other,all/'
    pending_record 17 2 gpu:1 's/NumNodes=1/NumNodes=2-2/'
    pending_record 18 2 gpu:1 's/Partition=all/& ExcNodeList=gpu[1-2]/'
    count site
    reports '[.pending[] | [.job, .node, .gpus]]' '[[10,"gpu1",3],[16,"gpu1",1]]'
    gpufence snapshot site >snapshot.json
    count snapshot.json snapshot.json
    reports '[.stranded_gpus, [.pending[].job]]' '[3,[10,16]]'
}

@test "what cannot be counted is not taken for nothing stranded" {
    exits 2 gpufence stranded site
    says 'no node records'
    node_record 20 'gpu:1(IDX:0)'
    exits 0 gpufence stranded site
    says '3 of 4 GPUs'
    says 'no job records'
    edit site/nodes.txt /GresUsed/d
    exits 2 gpufence stranded site
    says 'scontrol -d show node'
}

@test "scontrol's output is read from pipes too" {
    one_greedy_job
    count - <(cat site/jobs.txt) < <(cat site/nodes.txt)
    reports '[.stranded_gpus, .nodes[0].jobs]' '[3,[7]]'
}

@test "names stay text on a terminal, and --anonymize leaves none" {
    one_greedy_job
    pending_record 10 2 gpu:1
    count --anonymize site
    reports '[.stranded_gpus, .nodes[0].jobs, .pending[0].job]' '[3,[7],10]'
    for name in alice bob gpu1 '"all"'; do lacks "$report" "$name"; done
    sed -i $'s/alice/a\e[2Jlice/; s/=gpu1/=gpu\e]0;1/' site/{jobs,nodes}.txt
    exits 0 gpufence stranded site
    says 'a\x1b[2Jlice'
    lacks "$printed" $'\e'
}
