#!/usr/bin/env bats
# Saved output of scontrol.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

stranding_job() {
    node_record 20 'gpu:1(IDX:0)'
    job_record 7 alice 0-19 'gpu:1(IDX:0)'
}

finds_stranding() {
    audit "$@"
    fires gpu-stranded warning '3 idle GPUs on gpu1' 'job 7 (alice) has 20 CPUs'
    passes evidence-incomplete
}

@test "it is recognised by content: any name, one file, or a pipe" {
    stranding_job
    cat site/{nodes,jobs}.txt >ticket-4711
    finds_stranding ticket-4711
    finds_stranding - <ticket-4711
    reports .summary '{"nodes":1,"gpu_nodes":1,"gpus":4}'
}

@test "with -o, with CRLF, and under a shell's prompt" {
    stranding_job
    for file in nodes jobs; do
        { echo "root@head:~# scontrol -do show $file" && tr -s '\n ' ' ' <"site/$file.txt"; } |
            sed 's/$/\r/' >"$file"
    done
    finds_stranding nodes jobs
}

@test "2019's spellings" {
    stranding_job
    edit site/jobs.txt 's/GRES=gpu:1/GRES_IDX=gpu/'
    edit site/nodes.txt 's/ CPUEfctv=20/ CPUErr=0/; s/24.11.5/18.08/'
    finds_stranding site/*.txt
}

@test "without -d, the totals serve where the site accounts for GPUs" {
    stranding_job
    edit site/nodes.txt '/GresUsed/d; s|billing=20|&,gres/gpu=4|; s|AllocTRES=|&cpu=20,gres/gpu=1|'
    edit site/jobs.txt 's| Nodes=gpu1.*|TRES=cpu=20,mem=4000M,gres/gpu=1|; s/NumCPUs=2/&0/'
    finds_stranding site/*.txt
    skips gpu-double-booked 'scontrol -d'
}

@test "without -d or accounting, the text is called ambiguous" {
    node_record 20 'gpu:1(IDX:0)'
    edit site/nodes.txt '/GresUsed/d'
    audit site/nodes.txt
    skips gpu-stranded ambiguous
}

@test "fields in a job's name are not taken for the job's" {
    node_record 4 'gpu:2(IDX:0-1)'
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    job_record 8 bob 2-3 'gpu:1(IDX:1)' 4000 'x UserId=root(0) Nodes=gpu1 GRES=gpu:1(IDX:0)'
    audit site
    passes gpu-double-booked
    list_gpus --sysroot root site
    reports '[.gpus[].jobs]' '[[7],[8],[],[]]'
}

@test "a job's name cannot forge a job" {
    two_jobs
    job_record 9 bob 4-5 '' 4000 $'x\nJobId=666 JobName=forged'
    edit site/jobs.txt 's/(4-5 Mem=4000 GRES=)/\1gpu:1(IDX:0)/'
    audit site
    finds_no gpu-double-booked
    fires evidence-incomplete warning ambiguous
}

@test "a job's name cannot forge a node" {
    two_jobs
    job_record 9 bob 4-5 '' 4000 \
        $'x\nNodeName=ghost CPUAlloc=8 CPUTot=8 Gres=gpu:8 GresUsed=gpu:0 State=MIXED'
    audit site
    finds_no gpu-stranded
    fires evidence-incomplete warning 'node record'
}

@test "a job's host list past the limit is refused" {
    two_jobs
    edit site/jobs.txt 's/ Nodes=gpu1/ Nodes=n[1-99999999999]/'
    exits 2 gpufence check site
    says limit
}
