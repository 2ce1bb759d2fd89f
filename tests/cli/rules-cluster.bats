#!/usr/bin/env bats
# The rules that need the controller's records.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

@test "without records, these rules are skipped and do not pass" {
    audit site
    skips gpu-double-booked 'no controller'
    skips gpu-stranded 'no controller'
    skips gpu-trespass 'no node'
}

@test "gpu-double-booked: whole and shared, but not two shards or two GPUs" {
    with_shards
    node_record 6 'gpu:1(IDX:1),shard:2(2/2,0/2,0/2,0/2)' 0 gpu:4,shard:8
    job_record 7 alice 0-1 'shard:1(1/2,0/2,0/2,0/2)'
    job_record 8 bob 2-3 'shard:1(IDX:0)'
    job_record 9 bob 4-5 'gpu:1(IDX:1)'
    audit site
    passes gpu-double-booked
    edit site/jobs.txt 's/IDX:1/IDX:0/'
    audit site
    fires gpu-double-booked error 'IDX:0 of gpu1'
    blames gpu-double-booked '[7,8,9]'
}

@test "gpu-double-booked: a suspended job's GPU may go to another" {
    node_record 4 'gpu:1(IDX:0)'
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    job_record 8 bob 2-3 'gpu:1(IDX:0)'
    audit site
    fires gpu-double-booked error
    edit site/jobs.txt '0,/RUNNING/s//SUSPENDED/'
    audit site
    passes gpu-double-booked
}

@test "gpu-double-booked: a node's record alone can prove it" {
    node_record 4 'gpu:a100:1(IDX:0),shard:1' 0 gpu:a100:1,shard:4
    audit site/nodes.txt
    fires gpu-double-booked error
}

@test "gpu-stranded: from the first CPU that another GPU needs" {
    node_record 14 'gpu:1(IDX:0)'
    job_record 7 alice 0-13 'gpu:1(IDX:0)'
    audit site
    passes gpu-stranded
    node_record 15 'gpu:1(IDX:0)'
    audit site
    fires gpu-stranded warning '1 idle GPU on gpu1' 'want of CPUs'
    blames gpu-stranded '[7]'
}

@test "gpu-stranded: memory, and only the job that has more than its share" {
    node_record 4 'gpu:2(IDX:0-1)' 256000
    job_record 7 alice 0-1 'gpu:1(IDX:0)' 252000
    job_record 8 bob 2-3 'gpu:1(IDX:1)' 4000
    audit site
    fires gpu-stranded warning '2 idle GPUs' 'want of memory'
    blames gpu-stranded '[7]'
}

@test "gpu-stranded: a GPU with a shard in use is not idle, and a drained node is left out" {
    with_shards
    node_record 20 'gpu:0(IDX:N/A),shard:1(0/2,1/2,0/2,0/2)' 0 gpu:4,shard:8
    audit site
    fires gpu-stranded warning '3 idle GPUs'
    edit site/nodes.txt 's/MIXED/&+DRAIN/'
    audit site
    passes gpu-stranded
}

@test "gpu-socket-starved: the idle GPUs' socket is full" {
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia'{'[0-1] Cores=0-9','[2-3] Cores=10-19'}
    node_record 10 'gpu:1(IDX:0)'
    job_record 7 alice 0-8,10 'gpu:1(IDX:0)'
    audit site
    passes gpu-socket-starved
    edit site/jobs.txt 's/0-8,10/0-9/'
    audit site
    fires gpu-socket-starved warning 'IDX:1 of gpu1, on socket 0'
    blames gpu-socket-starved '[7]'
    passes gpu-stranded
}

@test "config-not-applied: the controller has the old count" {
    two_jobs
    audit site
    passes config-not-applied
    edit site/nodes.txt 's/Gres=gpu:4/Gres=gpu:3/'
    audit site
    fires config-not-applied warning '3 in effect' 'kills running GPU jobs (7)'
}

@test "evidence-incomplete: two files disagree about a job" {
    two_jobs
    cp site/jobs.txt site/later.txt
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia1
    audit_node
    passes evidence-incomplete
    fires gpu-trespass warning
    edit site/later.txt 's/IDX:0/IDX:1/'
    audit_node
    fires evidence-incomplete warning ambiguous later.txt
    skips gpu-trespass ambiguous
    finds_no process-leftover
}
