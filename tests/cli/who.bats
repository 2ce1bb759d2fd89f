#!/usr/bin/env bats
# gpufence who, on captured machines.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

holder() {
    reports "[.gpus[].holders[] | select(.pid == $1) | $2] | first" "$3"
}

@test "each GPU has all its names, its jobs and its holders" {
    two_jobs
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0 /dev/nvidia0
    list_gpus --sysroot root site
    reports '.gpus[0] | [.uuid, .pci, .device, .idx, .jobs]' \
        '["GPU-feed0000","0000:10:00.0","/dev/nvidia0",0,[7]]'
    reports '.gpus[0].holders | map([.pid, .user, .job, .step, .entitled])' \
        '[[100,"alice",7,"batch",true]]'
}

@test "IDX follows gres.conf's order, and under AutoDetect the bus" {
    mv root/proc/driver/nvidia/gpus/0000:{13,01}:00.0
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia'{'[2-3]','[0-1]'}
    list_gpus --sysroot root site
    reports '.gpus | sort_by(.idx) | map(.minor)' '[2,3,0,1]'
    write site/gres.conf AutoDetect=nvml
    list_gpus --sysroot root site
    reports '.gpus | sort_by(.idx) | map(.minor)' '[3,0,1,2]'
}

@test "without the controller, nobody is called entitled or not" {
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    list_gpus --sysroot root site
    holder 100 '[.job, .entitled]' '[7,null]'
    reports .incomplete '["there are no job records"]'
}

@test "a job's cgroup without its number, as from Slurm 26.05" {
    two_jobs
    local job=/system.slice/slurmstepd.scope/sEKNKTV3WPV500
    add_process 100 2001 python "$job/step_0/user/task_0" /dev/nvidia0
    write "root/sys/fs/cgroup$job/step_0/slurm/cgroup.procs" 99
    write root/proc/99/cmdline 'slurmstepd: [7.0]'
    list_gpus --sysroot root site
    holder 100 '[.job, .step, .entitled]' '[7,"0",true]'
}

@test "a container has the name that its engine gave it" {
    two_jobs
    add_process 100 0 python "$(in_container)" /dev/nvidia0
    write "root/var/lib/docker/containers/c0ffee$(printf %058d 0)/config.v2.json" '{"Name": "/web"}'
    list_gpus --sysroot root site
    holder 100 '[.container_name, .verdict]' '["web","escaped"]'
}

@test "MIG instances have the IDX, and their sibling's holder is a trespasser" {
    write site/gres.conf AutoDetect=nvml
    edit site/slurm.conf 's/gpu:4/gpu:5/'
    add_mig 3 1
    add_mig 3 2
    node_record 2 'gpu:1(IDX:3)' 0 gpu:5
    job_record 7 alice 0-1 'gpu:1(IDX:3)'
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia3 /dev/nvidia-caps/nvidia-cap{418,427}
    list_gpus --sysroot root site
    reports '.gpus[3:] | map([.idx, .holders[0].verdict])' \
        '[[null,"entitled"],[3,"entitled"],[4,"trespass"]]'
}

@test "AMD's GPUs are found by render node" {
    rm -r root/proc/driver root/dev
    add_render_node 128 0000:c1:00.0 0x1002
    add_render_node 129 0000:c2:00.0 0x1002
    edit site/slurm.conf 's/gpu:4/gpu:2/'
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/dri/renderD[128-129]'
    list_gpus --sysroot root site
    reports '.gpus | map([.vendor, .pci, .idx])' '[["amd","0000:c1:00.0",0],["amd","0000:c2:00.0",1]]'
}

@test "the node's name is SLURMD_NODENAME, else the one with this host name" {
    write root/etc/hostname box.example.org
    edit site/slurm.conf 's/NodeName=gpu1/& NodeHostname=box/'
    list_gpus --sysroot root site
    reports .node gpu1
    SLURMD_NODENAME=cpu1 list_gpus --sysroot root site
    reports .node cpu1
}

@test "a job of another slurmd on the machine is entitled, and is no owner here" {
    edit site/slurm.conf 's/^NodeName=cpu1/NodeName=twin NodeHostname=gpu1 Gres=gpu:4/'
    edit site/gres.conf 's/=gpu1/&,twin/'
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    edit site/jobs.txt 's/=gpu1/=twin/'
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    SLURMD_NODENAME=gpu1 list_gpus --sysroot root site
    reports '.gpus[0] | [.jobs, .holders[0].entitled]' '[[],true]'
}

@test "a command's name reaches the terminal as text" {
    two_jobs
    add_process 100 2002 $'\e[2Jgone\xff' "$(in_job 8)" /dev/nvidia0
    exits 0 gpufence who --sysroot root site
    says gone
    lacks "$printed" $'\e'
    exits 0 gpufence check --sysroot root site
    says gone
    lacks "$printed" $'\e'
}

@test "of two jobs with one GPU only the earlier is entitled, and jobs that share by shards both are" {
    with_shards
    node_record 4 'gpu:1(IDX:0),shard:1(1/2,0/2,0/2,0/2)' 0 gpu:4,shard:8
    job_record 7 alice 0-1 'shard:1(1/2,0/2,0/2,0/2)'
    job_record 8 bob 2-3 'gpu:1(IDX:0)'
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    add_process 101 2002 python "$(in_job 8)" /dev/nvidia0
    local verdicts='[.gpus[0].holders[] | .verdict, .entitled]'
    # Saved output does not tell which came first.
    list_gpus --sysroot root site
    reports "$verdicts" '["double-booked",null,"double-booked",null]'
    gpufence snapshot --sysroot root site | jq '.cluster.jobs[] |= (.started = 100 - .id)' >node.json
    list_gpus node.json
    reports "$verdicts" '["double-booked",null,"entitled",true]'

    edit site/jobs.txt 's|gpu:1\(IDX:0\)|shard:1(1/2,0/2,0/2,0/2)|'
    list_gpus --sysroot root site
    reports "$verdicts" '["entitled",true,"entitled",true]'
}
