#!/usr/bin/env bats
# gpufence top on saved output, and what top and why make of bad arguments.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

look() {
    report=$(gpufence top --json "$@")
}

example=$top/examples/cluster

@test "its counts are those of stranded" {
    look "$example"
    reports '[.nodes[] | [.name, (.gpus | map(.state) | (indices("in-use"), indices("free"), indices("stranded") | length))]]' \
        "$(gpufence stranded --json "$example" | jq -c '[.nodes[] | [.name, .in_use_gpus, .usable_gpus, .stranded_gpus]]')"
    reports '.nodes[0].gpus[1] | [.idx, .state, .jobs[0].job, .jobs[0].user]' '[1,"in-use",2,"bob"]'
}

@test "filters choose the nodes, and the totals follow" {
    look --free "$example"
    reports '[.nodes[].name, .models[].gpus]' '["gpu01",7]'
    look --user bob --nodelist 'gpu[02-09]' "$example"
    reports '[.nodes[].name]' '["gpu02","gpu04"]'
    look --model A1 --partition gpu "$example"
    reports '[.nodes[].name, .models[].model]' '["gpu02","a100"]'
    exits 0 gpufence top --user alice "$example"
    lacks "$(grep -v stranded <<<"$printed")" bob
    exits 0 gpufence top --user nobody "$example"
    says 'No GPU matches'

    exits 2 gpufence top --model h100 "$example"
    says 'no GPU has the model h100; try a100'
    exits 2 gpufence top --partition gpus "$example"
    says 'no GPU has the partition gpus'
    exits 2 gpufence top --nodelist 'gpu[1' "$example"
    exits 2 gpufence top --nodelist other "$example"
    says 'no node with GPUs'
}

@test "MIG profiles are models, and a guess at their places is marked" {
    edit site/slurm.conf 's/gpu:4/gpu:a100:1,gpu:1g.10gb:3/'
    write site/gres.conf AutoDetect=nvml
    node_record 2 'gpu:a100:0(IDX:N/A),gpu:1g.10gb:1(IDX:2)' 0 gpu:a100:1,gpu:1g.10gb:3
    job_record 7 alice 0-1 'gpu:1g.10gb:1(IDX:2)'
    look site
    reports '[.models[] | [.model, .gpus, .free]]' '[["1g.10gb",3,2],["a100",1,1]]'
    reports '.nodes[0] | [.idx_guessed, .gpus[2].model]' '[true,"1g.10gb"]'

    write site/gres.conf 'Name=gpu Type=1g.10gb File=/dev/nvidia[0-2]' 'Name=gpu Type=a100 File=/dev/nvidia3'
    look site
    reports '.nodes[0] | [.idx_guessed, (.gpus | map(.model) | sort)]' '[false,["1g.10gb","1g.10gb","1g.10gb","a100"]]'
}

@test "shards are free only on a GPU that has some, and that no job has whole" {
    with_shards
    node_record 4 'gpu:1(IDX:0),shard:1(0/2,1/2,0/2,0/2)' 0 gpu:4,shard:8
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    job_record 8 bob 2-3 'shard:1(0/2,1/2,0/2,0/2)'
    look site
    reports '.models[0] | [.free, .free_shards]' '[2,5]'
    append site/gres.conf 'NodeName=gpu1 Name=shard Count=8 File=/dev/nvidia1'
    look site
    reports '.models[0].free_shards' 7
    node_record 20 'gpu:1(IDX:0),shard:1(0/2,1/2,0/2,0/2)' 0 gpu:4,shard:8
    look site
    reports '.models[0] | [.stranded, .free_shards]' '[2,0]'
}

@test "records without IDX still count and name their jobs" {
    node_record 4 gpu:3
    job_record 7 alice 0-1 gpu:2
    look site
    reports '.nodes[0] | [.idx_guessed, (.gpus | map([.state, .jobs[].job]))]' \
        '[true,[["in-use",7],["in-use",7],["in-use"],["free"]]]'
}

@test "a snapshot of a node brings its holders" {
    two_jobs
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    add_process 101 2002 $'mi\e[2Jner' "$(in_job 8)" /dev/nvidia3
    gpufence snapshot --sysroot root site >node.json
    exits 0 gpufence top node.json
    says '7  alice  open'
    says 'trespass: pid 101 (bob, mi\x1b[2Jner) in job 8.batch holds IDX 3'
}

@test "a user's name stays text" {
    node_record 2 'gpu:1(IDX:0)'
    job_record 7 $'\e[31m\xff\xe2\x80\xae' 0-1 'gpu:1(IDX:0)'
    exits 0 gpufence top site
    says '\x1b[31m'
    says '\u202e'
    lacks "$printed" $'\e'
}

@test "bad input gets a message" {
    exits 2 gpufence top site
    says 'there are no node records'
    node_record 0 gpu:0 0 gpu:99999
    exits 2 gpufence top site
    says 'gpu1 has more than 1024 GPUs'
    exits 2 gpufence top --interval 1
    says 'from 2 to 3600'
    exits 2 gpufence top --nodes all site

    export SLURM_CONF=$PWD/site/slurm.conf
    for job in '' 0 x 18_ 18+x 18.0 4294967295 '1 2'; do
        exits 2 gpufence why "$job"
        says 'is no job number'
    done
    exits 2 gpufence why
    says 'name one job'
    exits 2 gpufence why 1 2
}
