#!/usr/bin/env bats
# Slurm's output in its other forms: JSON, cut short, or of other commands. Each of tests/data/saved-*
# has one moment of a lab, as text and as JSON.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

data=$top/tests/data/saved-24.11

stranded() {
    gpufence stranded --json "$@" || (($? == 1))
}

@test "JSON gives what the text gives, in each release" {
    local folder jobs from_text
    for folder in "$top"/tests/data/saved-*; do
        from_text=$(stranded "$folder"/{nodes,jobs}.txt)
        contains "$from_text" alice
        for jobs in "$folder"/jobs-*.json; do
            equal "$(stranded "$jobs" "$folder"/nodes-*.json)" "$from_text"
        done
    done
}

@test "JSON is read from a pipe, under a prompt, indented, and with CRLF" {
    { echo 'root@head:~# scontrol --json show node' && jq . "$data"/{nodes,jobs}-42.json; } | sed 's/$/\r/' >saved
    equal "$(stranded - <saved)" "$(stranded "$data"/{nodes,jobs}.txt)"
}

@test "partitions are read from text, with and without -o, and from JSON" {
    local filter='[.cluster.partitions[] | {name, nodes, over_subscribe, max_memory_per_cpu}]'
    report=$(gpufence snapshot "$data/partitions.txt")
    reports '.cluster.partitions[1] | [.name, .nodes, .cpus_per_gpu, .max_memory_per_cpu]' '["capped","n[1-3]",6,4000]'
    awk -v RS= '{ $1 = $1; print }' "$data/partitions.txt" >one-line
    for file in one-line "$data/partitions-42.json"; do
        reports "$filter" "$(gpufence snapshot "$file" | jq -c "$filter")"
    done
}

# partition_record NAME [KEY=VALUE...]: the pairs replace those of a partition that sets nothing.
partition_record() {
    append site/partitions.txt "PartitionName=$1" "   AllowGroups=ALL ${*:2}" '   Nodes=gpu1 OverSubscribe=NO' \
        '   State=UP TotalCPUs=20' '   JobDefaults=(null)' '   DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED' ''
}

whole_node_job() {
    node_record 20 'gpu:4(IDX:0-3)'
    job_record 7 alice 0-19 'gpu:4(IDX:0-3)'
    append site/jobs.txt '   TresPerNode=gres/gpu:1'
}

@test "with no slurm.conf, a saved partition takes the blame from its job" {
    rm site/*.conf
    whole_node_job
    audit site
    blames gpu-stranded '[7]'
    partition_record all OverSubscribe=EXCLUSIVE
    audit site
    blames gpu-stranded '[]'
    fires gpu-stranded note OverSubscribe=EXCLUSIVE
    fires partition-exclusive warning 'scontrol update PartitionName=all OverSubscribe=NO'
    contains "$(stranded site)" 'OverSubscribe=EXCLUSIVE (controller)'
}

@test "a partition that was made with scontrol is judged, and gets no patch" {
    partition_record extra Exclusive=NODE
    audit site
    fires partition-exclusive note 'PartitionName=extra'
    prints_nothing gpufence check --diff --fail-on error site
}

@test "a partition that does not run as slurm.conf has it" {
    whole_node_job
    partition_record all
    audit site
    passes config-not-applied
    edit site/partitions.txt 's/OverSubscribe=NO/OverSubscribe=EXCLUSIVE/'
    audit site
    fires config-not-applied warning 'partition all' OverSubscribe=EXCLUSIVE
    blames gpu-stranded '[]'
    edit site/slurm.conf 's/^PartitionName.*/& OverSubscribe=EXCLUSIVE/'
    audit site
    passes config-not-applied
    edit site/slurm.conf 's/^PartitionName.*/& DefMemPerGPU=9000/'
    audit site
    fires config-not-applied warning DefMemPerGPU=9000
}

@test "what JSON leaves out of a partition is not taken to be unset" {
    write site/slurm.conf ClusterName=lab SlurmctldHost=lab SelectType=select/cons_tres 'NodeName=n[1-5]' \
        'PartitionName=capped Nodes=n[1-3] DefCpuPerGPU=6 DefMemPerGPU=6000 MaxMemPerCPU=4000'
    for file in partitions.txt partitions-42.json; do
        audit site/slurm.conf "$data/$file"
        finds_no config-not-applied
    done
}

@test "JSON whose numbers were rewritten as 2.0 reads the same" {
    sed -E 's/("(cpus|sockets|real_memory)":[0-9]+),/\1.0,/g' "$data/nodes-42.json" >nodes.json
    equal "$(stranded nodes.json)" "$(stranded "$data/nodes.txt")"
}

@test "an error that Slurm put in its JSON is passed on" {
    jq '.errors = [{error: "Unable to contact slurm controller"}] | .jobs = []' "$data/jobs-42.json" >jobs.json
    audit jobs.json "$data/nodes.txt"
    fires evidence-incomplete warning 'Unable to contact slurm controller'
}

@test "JSON that is damaged is refused, with the line" {
    sed '4s/":/"=/' "$data/nodes-42.json" >nodes.json
    exits 2 gpufence check nodes.json
    says 'nodes.json: line 4 is not JSON'
    jq -c . "$data/nodes-42.json" | sed 's/}$/,}/' >nodes.json
    exits 2 gpufence check nodes.json
    says 'line 1 is not JSON'
}

@test "output that was cut short is said to be, and makes no error" {
    local file key
    for file in nodes.txt:RealMemory jobs.txt:NumNodes partitions.txt:State nodes-42.json:gres_used jobs-42.json:job_state; do
        key=${file#*:} file=$data/${file%:*}
        head -c "$(grep -bow "$key" "$file" | sed -n '3s/:.*//p')" "$file" >part
        audit part
        fires evidence-incomplete warning 'part is cut short'
        has_no_error
    done
}

@test "so is output that lacks its start, or has a mark in place of some lines" {
    tail -n +5 "$data/nodes.txt" >part
    audit part
    fires evidence-incomplete warning 'starts within a record'
    sed '19s/.*/[...]/' "$data/nodes.txt" >part
    audit part
    fires evidence-incomplete warning 'lines were left out'
}

@test "whole output is not said to be cut" {
    for file in "$top"/tests/data/saved-*/*; do
        audit "$file"
        passes evidence-incomplete
    done
}

@test "other output is named, with the command to use" {
    local command text
    while IFS=: read -r command text; do
        printf '%b\n' "$text" >saved
        exits 2 gpufence check saved
        says "the output of \`$command\`"
        says 'scontrol -d show node'
    done <<'END'
sinfo:PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\nall*  up  infinite  1  idle gpu1
sinfo:Tue Dec 29 19:00:00 2026\nNODELIST NODES PARTITION STATE CPUS S:C:T MEMORY\ngpu1 1 all* idle 20 2:10:1 1
sinfo:REASON  USER  TIMESTAMP  NODELIST\nbad card  root  2026-12-29T19:00:00 gpu1
sinfo --json:{"sinfo": [], "meta": {}}
squeue:  JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n  7 all x alice R 0:01 1 gpu1
sacct:JobID|AllocTRES|Start|End\n7|cpu=1|1|2
sacctmgr:   Cluster     ControlHost  ControlPort\n---------- --------------- ------------
slurmd -C:NodeName=gpu1 CPUs=20 Boards=1 SocketsPerBoard=2 RealMemory=256000\nUpTime=0-01:00:00
scontrol show reservation:ReservationName=r StartTime=2026-12-29T19:00:00\n   Nodes=gpu1 NodeCnt=1
scontrol show config:Configuration data as of 2026-12-29T19:00:00\nSLURM_VERSION = 24.11.5
END
}

@test "in a folder, other output is passed over aloud" {
    write site/sinfo.txt 'PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST'
    exits 0 gpufence check site
    says 'passed over site/sinfo.txt'
}
