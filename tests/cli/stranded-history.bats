#!/usr/bin/env bats
# gpufence stranded over time, on saved output of sacct.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/history.bash
source "$BATS_TEST_DIRNAME/../helpers/history.bash"

export TZ=UTC

count() {
    report=$(gpufence stranded --json "$@")
}

hours() {
    reports '[.stranded_gpu_hours, .while_waiting_gpu_hours, .read.lines_left_out] | map(. + 0)' "$1"
}

# On gpu1, of 20 CPUs and 4 GPUs, from Sunday evening into Monday:
#   job 1 strands 3 GPUs by CPUs for 4 hours, and job 2 waits through the last of them;
#   job 2 takes the node for 1 GPU, and strands 3 for 1 hour;
#   jobs 3 and 4_7 strand 2 for 1 hour, having 6 and 10 CPUs more than their shares;
#   job 5 has no GPU, and strands 4 by memory for half an hour.
history() {
    write sacct \
        'JobID|JobName|User|Partition|Submit|Start|End|Elapsed|NodeList|AllocTRES|ReqTRES' \
        '1|a|alice|all|2026-03-01T22:00:00|2026-03-01T22:00:00|2026-03-02T02:00:00|04:00:00|gpu1|billing=20,cpu=20,gres/gpu:a100=1,gres/gpu=1,mem=4G,node=1|billing=20,cpu=20,gres/gpu=1,mem=4G,node=1' \
        '1.batch|batch|||2026-03-01T22:00:00|2026-03-01T22:00:00|2026-03-02T02:00:00|04:00:00|gpu1|cpu=20,gres/gpu=1,mem=4G,node=1|' \
        '2|b|bob|all|2026-03-02T01:00:00|2026-03-02T02:00:00|2026-03-02T03:00:00|01:00:00|gpu1|cpu=20,gres/gpu=4,mem=4G,node=1|cpu=1,gres/gpu=1,mem=4G,node=1' \
        '3|c|alice|all|2026-03-02T03:00:00|2026-03-02T03:00:00|2026-03-02T04:00:00|01:00:00|gpu1|cpu=8,gres/gpu=1,mem=4G,node=1|cpu=8,gres/gpu=1,mem=4G,node=1' \
        '4_7|d|bob|all|2026-03-02T03:00:00|2026-03-02T03:00:00|2026-03-02T04:00:00|01:00:00|gpu1|cpu=12,gres/gpu=1,mem=4G,node=1|cpu=12,gres/gpu=1,mem=4G,node=1' \
        '5|e|bob|all|2026-03-02T04:00:00|2026-03-02T04:00:00|2026-03-02T04:30:00|30:00|gpu1|cpu=1,mem=250G,node=1|cpu=1,mem=250G,node=1' \
        '6|f|bob|all|2026-03-01T23:00:00|2026-03-02T04:00:00|2026-03-02T04:30:00|30:00|cpu1|cpu=20,mem=1G,node=1|cpu=20,mem=1G,node=1'
}

@test "hours by cause, week, partition, user and shape, and what each policy would have done" {
    history
    count site sacct
    hours '[19,3,0]'
    reports '[.gpu_hours, .in_use_gpu_hours, .jobs_run, .read.steps, .notes]' '[26,7,5,1,[]]'
    reports '.causes | map_values(.stranded_gpu_hours)' '{"cpus":14,"memory":2,"whole_node":3}'
    reports '[.weeks, .partitions, .users, .shapes | map("\(.name)=\(.stranded_gpu_hours)") | join(" ")] | join(" / ")' \
        '2026-02-23=6 2026-03-02=13 / all=19 / alice=12.75 bob=6.25 / 1 GPU, 20 CPUs, 4G=12 1 GPU, whole node=3 no GPU, 1 CPU, 250G=2 1 GPU, 12 CPUs, 4G=1.25 1 GPU, 8 CPUs, 4G=0.75'
    reports '.policies | map_values([.jobs, .stranded_gpu_hours])' \
        '{"no_gpu":[0,0],"stranding":[3,17],"reserve_refused":[3,17],"reserve_queued":[1,1.25]}'

    edit site/slurm.conf 's/Nodes=ALL/Nodes=gpu1/'
    exits 0 gpufence stranded --all site sacct
    says $'5\tbob\tall\t2026-03-02T04:00:00\tno GPU, 1 CPU, 250G\t2.0000\t0.0000\tno_gpu,stranding,reserve_refused'
    says $'4_7\tbob'
    exits 1 gpufence stranded --fail-on warning site sacct
    says '19.0 GPU-hours were stranded from 2026-03-01 22:00 to 2026-03-02 04:30, 3.0 of them while'
}

@test "the policy table agrees with the plugin's verdicts, on a node too small for its shares too" {
    edit site/slurm.conf 's/Nodes=ALL/Nodes=gpu1/'
    for case in '2 14' '2 15' '8 5' '8 6'; do
        read -r share cpus <<<"$case"
        write policy.conf '[share]' "cpus_per_gpu = $share" '[submit]' 'stranding = reject'
        write sacct 'JobID|Partition|Start|End|NodeList|AllocTRES' \
            "1|all|2026-03-01T01:00:00|2026-03-01T02:00:00|gpu1|cpu=$cpus,gres/gpu=1,mem=1G"
        count --config policy.conf site sacct
        refused=$(jq .policies.stranding.jobs <<<"$report")
        verdicts+=$refused
        exits "$refused" gpufence policy try --config policy.conf --slurm-conf site/slurm.conf \
            -- --gres=gpu:1 -c "$cpus" --mem=1G
    done
    equal "$verdicts" 0101
}

@test "under reserve it agrees on a shard, which earns only its fraction of a share" {
    edit site/slurm.conf 's/Nodes=ALL/Nodes=gpu1/; s/^GresTypes=gpu/&,shard/; s/Gres=gpu:4/&,shard:8/'
    write policy.conf '[submit]' 'stranding = reserve'
    gpufence check --diff --fail-on warning --config policy.conf site | patch --quiet -p1 -d site
    for cpus in 13 14; do
        write sacct 'JobID|Partition|Start|End|NodeList|AllocTRES' \
            "1|all|2026-03-01T01:00:00|2026-03-01T02:00:00|gpu1|cpu=$cpus,gres/shard=1,mem=1G"
        count --config policy.conf site sacct
        refused=$(jq .policies.reserve_refused.jobs <<<"$report")
        verdicts+=$refused
        exits "$refused" gpufence policy try --config policy.conf --slurm-conf site/slurm.conf \
            -- --gres=shard:1 -c "$cpus" --mem=1G
    done
    equal "$verdicts" 01
}

# ran ID PARTITION FROM-HOUR TO-HOUR TRES
ran() {
    [[ -e sacct ]] || write sacct 'JobID|Partition|Start|End|NodeList|AllocTRES'
    append sacct "$1|$2|2026-03-01T0$3:00:00|2026-03-01T0$4:00:00|gpu1|$5"
}

@test "the share comes from the partition's defaults over time too" {
    ran 1 all 1 2 cpu=12,gres/gpu=1,mem=4G
    count site sacct
    hours '[0,0,0]'
    edit site/slurm.conf 's/Default=YES/& DefCpuPerGPU=4/'
    count site sacct
    hours '[1,0,0]'
    reports '[.share.cpus, .shares[0].cpus_from, .policies.stranding.jobs]' '[4,"partition",1]'
    count --anonymize site sacct
    reports '[.share.cpus, .policies.stranding.jobs]' '[4,1]'
    exits 0 gpufence stranded site sacct
    says '4 CPUs (from DefCpuPerGPU) and 4G (the default)'
}

@test "shared cores run out too, and are not shared beside a job of a partition without FORCE" {
    edit site/slurm.conf 's/Default=YES/& OverSubscribe=FORCE:2/'
    append site/slurm.conf 'PartitionName=plain Nodes=gpu1'
    ran 1 all 1 4 cpu=20,gres/gpu=1,mem=4G
    ran 2 all 2 3 cpu=20,gres/gpu=1,mem=4G
    count site sacct
    hours '[2,0,0]'
    reports '[[.worst_jobs[].stranded_gpu_hours + 0], [.policies[].jobs]]' '[[1,1],[0,0,0,0]]'
    ran 3 plain 4 5 cpu=20,gres/gpu=1,mem=4G
    count site sacct
    hours '[5,0,0]'
    reports .policies.stranding.jobs 1
}

@test "where shards are not recorded, a job that shows no GPU is not taken to have none" {
    edit site/slurm.conf 's/Nodes=ALL/Nodes=gpu1/; s/^GresTypes=gpu/&,shard/; s/Gres=gpu:4/&,shard:8/'
    append site/slurm.conf AccountingStorageTRES=gres/gpu
    ran 1 all 1 2 cpu=20,mem=4G
    count site sacct
    reports '[.stranded_gpu_hours + 0, .policies.no_gpu.jobs, .shapes[0].name]' '[3,0,"no whole GPU, 20 CPUs, 4G"]'
    contains "$report" 'add gres/shard'

    cp -r site recording
    edit recording/slurm.conf 's|^AccountingStorageTRES=.*|&,gres/shard|'
    count recording sacct
    reports '[.stranded_gpu_hours + 0, .policies.no_gpu.jobs]' '[4,1]'
    lacks "$report" 'add gres/shard'
    ran 2 all 2 3 cpu=1,gres/shard=1,mem=4G
    count site sacct
    reports '[.stranded_gpu_hours + 0, .policies.no_gpu.jobs]' '[4,1]'
    lacks "$report" 'add gres/shard'
}

# Job 1 strands 3 GPUs for two hours, and job 2 waits through the second. Each STEP is
# NAME|FROM-HOUR|TO-HOUR|TotalCPU|TRESUsageInTot.
with_steps() {
    local step name from to total usage day=2026-03-01T0
    write sacct 'JobID|Partition|Eligible|Start|End|NodeList|AllocTRES|ReqTRES|TotalCPU|TRESUsageInTot' \
        "1|all|${day}1:00:00|${day}1:00:00|${day}3:00:00|gpu1|cpu=20,gres/gpu=1,mem=${memory-40G}||00:00:00|"
    for step; do
        IFS='|' read -r name from to total usage <<<"$step"
        append sacct "1.$name||$day$from:00:00|$day$from:00:00|$day$to:00:00|gpu1|cpu=20||$total|$usage"
    done
    append sacct "2|all|${day}2:00:00|${day}3:00:00|${day}4:00:00|gpu1|cpu=2,gres/gpu=1,mem=4G||00:00:00|"
    count site sacct
}

recovers() {
    reports '[.recoverable_gpu_hours, .unmeasured_gpu_hours, (.worst_jobs[0] | .cpus_used, .memory_used)] | map(if . then . + 0 else . end)' "$1"
}

@test "time is recoverable where the cores that jobs left unused cover a GPU's share" {
    with_steps 'batch|1|3|10:00:00|cpu=09:59:00,mem=3G'
    hours '[6,3,0]'
    recovers '[3,0,5,3072]'
    exits 0 gpufence stranded site sacct
    says 'would have covered 3.0 stranded GPU-hours.'
    says 'CPUS USED'
    exits 0 gpufence stranded --all site sacct
    says $'stranding,reserve_refused\t5.00\t3072'
    count site sacct sacct
    recovers '[3,0,5,3072]'

    with_steps 'batch|1|3|1-10:00:00|'
    recovers '[1,0,17,null]'
    with_steps 'batch|1|3|00:00:00|cpu=1-16:00:00,mem=1048576'
    recovers '[0,0,20,1]'
    # Idle cores do not make up for memory.
    memory=246G with_steps 'batch|1|3|00:00.004|mem=1G'
    recovers '[1,0,0,1024]'
}

@test "steps add up, their memory only while they overlap, and each counts within --since" {
    with_steps 'batch|1|3|00:00.010|mem=1G' 'extern|1|3|00:00:00|' '0|1|2|20:00:00|mem=8G' '1|2|3|02:00:00|mem=4G'
    recovers '[3,0,11,9216]'
    count site sacct --since 2026-03-01T02:00
    recovers '[3,0,2,5120]'
}

@test "use that is not recorded is unknown, never zero" {
    with_steps
    recovers '[null,3,null,null]'
    exits 0 gpufence stranded site sacct
    says 'Whether jobs used the cores that they held is not known'
    with_steps 'batch|1|3|00:00:00|'
    recovers '[null,3,null,null]'
    with_steps 'batch|1|3|00:01.000|mem=1G' '0|1|3|00:00:00|'
    recovers '[null,3,null,null]'
    with_steps 'batch|1|3|10:00:0+|cpu=1+'
    recovers '[null,3,null,null]'
    with_steps 'batch|1|3|00:01.000|mem=1G' '0|1|3|1-16:00:00|mem=1G'
    edit sacct 's/[|]1-16:00:00.*//'
    count site sacct
    recovers '[null,3,null,null]'
}

@test "--since and --until cut jobs short, and a span counts back from the end of saved output" {
    history
    count site sacct --since 2026-03-02T01:30 --until 2026-03-02T02:30
    hours '[3,1.5,0]'
    count site sacct --since 90m
    hours '[4,0,0]'
    count site sacct --memory-per-gpu 0
    hours '[17,3,0]'
    exits 2 gpufence stranded site sacct --since 2026-04-01
    says 'no time between'
    exits 2 gpufence stranded site sacct --since yesterday
    says 'take 90m'
    exits 2 gpufence stranded site --since 30d
    says 'sacct -aDP'
}

@test "a job waits only for its own partitions' nodes, and one that never starts waits too" {
    history
    append sacct '7|g|bob|other|2026-03-01T22:00:00|Unknown|Unknown|00:00:00|None assigned||cpu=1,gres/gpu=1'
    count site sacct
    hours '[19,3,0]'
    contains "$report" 'those waits do not count'
    append sacct '8|g|bob|other,all|2026-03-01T22:00:00|2026-03-01T23:00:00|2026-03-01T23:00:00|00:00:00|None assigned||cpu=1,gres/gpu=1' \
        '9_[1-5]|g|bob|all|2026-03-02T04:00:00|Unknown|Unknown|00:00:00|None assigned||cpu=1,gres/gpu=1'
    count site sacct
    hours '[19,8,0]'
}

@test "other orders, delimiters, line ends, times and widths give the same total" {
    history
    mkdir forms
    awk -F'|' '{ for (i = NF; i > 0; i--) printf "%s|", $i; print "" }' sacct >forms/reversed
    for delimiter in '|#' ';' ',' $'\t'; do sed "s/|/$delimiter/g" sacct >"forms/by$delimiter"; done
    sed 's/|/","/g; s/.*/"&"/' sacct >forms/quoted
    { printf '\xef\xbb\xbf' && sed 's/$/ \r/' sacct; } >forms/windows
    sed -E 's/([0-9])T([0-9])/\1 \2/g' sacct >forms/blanks
    cut -d'|' -f1-6,8- sacct >forms/no-end
    sed 's/|/||/3' sacct >forms/empty-column
    { head -1 sacct && tail -n +2 sacct | tac && cat sacct; } >forms/twice
    sed '2s/|a|/|x|y|z|/; 4s/|b|/|two\nor\n\nmore lines|/' sacct >forms/names
    awk -F'|' '{ for (i = 1; i <= NF; i++) printf "%70s ", $i; print "" }
        NR == 1 { for (i = 1; i <= NF; i++) { for (j = 0; j < 70; j++) printf "-"; printf " " } print "" }' \
        sacct >forms/wide
    for form in forms/*; do
        echo "$form"
        count site "$form"
        hours '[19,3,0]'
    done
    count site - < <(cat sacct)
    hours '[19,3,0]'
}

@test "sacct's output in a folder counts with --since, and on the page" {
    history
    node_record 20 'gpu:1(IDX:0)'
    mv sacct site
    write site/squeue.txt 'JOBID|PARTITION|USER|NODELIST' '1|all|bob|gpu1'
    count site
    reports .stranded_gpus 3
    count site --since 30d
    hours '[19,3,0]'
    exits 0 gpufence report site
    says '19.0 GPU-hours'
    edit site/sacct 's/Start/Begin/'
    exits 0 gpufence report site
    says 'could not be counted: site/sacct: it lacks the column Start'
}

@test "a running job counts up to its Elapsed, and a later file's end replaces that" {
    history
    sed -E '/^5\|/s/2026-03-02T04:30:00\|30:00/Unknown|15:00/' sacct >earlier
    count site earlier
    hours '[18,3,0]'
    count site sacct earlier
    hours '[19,3,0]'
}

@test "an hour that the clocks skip is not counted" {
    history
    sed -i 's/03-01T/03-28T/g; s/03-02T/03-29T/g; /^[2-6]/d; s/T02:00/T04:00/' sacct
    TZ=CET-1CEST,M3.5.0,M10.5.0/3 count site sacct
    hours '[15,0,0]'
}

@test "broken lines are left out, and counted by cause" {
    history
    sed -i '/^1|/s/T22:00:00|2026-03-02/T25:00:00|2026-03-02/; /^2|/s/cpu=20/cpu=many/; /^5|/s/gpu1/gpu[1/' sacct
    append sacct 'sacct: error: out of memory' '9|cut off|bob|all|2026-03'
    count site sacct
    hours '[2,0,5]'
    exits 0 gpufence stranded site sacct
    says '5 lines left out: 2 with too few or too many fields (first: line 9); 1 with a time'
}

@test "a damaged ReqTRES or AllocTRES is named, and changes no hours silently" {
    history
    local damage
    for damage in 'gres/gpu=x' 'gres/gp' 'gre/gpu=1' 'gres/gpu1' 'gres/gpu=1;mem=4G' 'gres/gpu=1,node=x' 'gres/gpu=1,' 'gres/gpu=-1'; do
        sed "/^2|/s#cpu=1,gres/gpu=1,.*#cpu=1,$damage#" sacct >asked
        exits 0 gpufence stranded site asked
        says '1 with a ReqTRES that is not like cpu=4,mem=8G (first: line 4)'
        sed "/^2|/s#gres/gpu=4,mem=4G,node=1#$damage#" sacct >held
        exits 0 gpufence usage site held
        says '1 with an AllocTRES that is not like cpu=4,mem=8G (first: line 4)'
    done
    sed '/^1.batch/s/gpu=1/gpu=x/' sacct >step
    exits 0 gpufence usage site step
    says '1 with an AllocTRES that is not like cpu=4,mem=8G (first: line 3)'
    sed '/^2|/s/[^|]*$//' sacct >empty
    exits 0 gpufence stranded site empty
    says "a job's ReqTRES is empty"

    sed '/^2|/s#$#,energy=-2,license/a@db=2,bb/lua=1.50G,fs/disk=0#' sacct >rare
    count site rare
    hours '[19,3,0]'
}

@test "what is missing is named" {
    history
    cut -d'|' -f1-4,7,8,10 sacct >few
    exits 2 gpufence stranded site few
    says 'lacks the columns Start, NodeList'
    cut -d'|' -f1,6,7,9,10 sacct >least
    count site least
    hours '[16,0,0]'
    reports '.notes | length' 4
    exits 2 gpufence stranded sacct
    says 'read 6 jobs and 1 step (0 lines left out), but no node with GPUs is known'
    sed -E 's/,gres[^,]*//g' sacct >uncounted
    exits 2 gpufence stranded site uncounted
    says AccountingStorageTRES
    sed '/^1|/s/gpu1/old[1-2]/' sacct >retired
    exits 0 gpufence stranded site retired
    says '1 GPU job ran on nodes of unknown shape, which are left out: old[1-2]'
    tail -n +2 sacct >bare
    exits 2 gpufence stranded site bare
    says --columns
    count site bare --columns "$(head -1 sacct | tr '|' ,)"
    hours '[19,3,0]'
}

@test "names from accounting stay text, and --anonymize leaves none" {
    history
    sed -i $'s/alice/al\e[2Jice/; /^5|/s/gpu1|cpu=1/old1|cpu=1,gres\\/gpu=1/' sacct
    for option in --all --color=never; do
        exits 0 gpufence stranded "$option" site sacct
        says 'al\x1b[2Jice'
        lacks "$printed" $'\e'
    done
    count --anonymize site sacct
    hours '[17,3,0]'
    for name in Jice bob old1 '"all"'; do lacks "$report" "$name"; done
}

@test "a terminal gets a progress bar" {
    history
    exits 0 env TERM=xterm script --quiet --return --command "$build/src/gpufence stranded site sacct" /dev/null
    says "reading sacct's output ["
    exits 0 gpufence stranded site sacct
    lacks "$printed" reading
}

@test "random histories agree with a count made minute by minute" {
    busy_nodes 5 >nodes
    for seed in 1 2 3; do
        past_jobs 120 5 "$seed" >sacct
        minutes=$(awk -F'|' 'function minute(time) { gsub(/[-T:]/, " ", time); return mktime(time) / 60 }
            function amount(key) { return match($8, key "=[0-9]+") ? substr($8, RSTART + length(key) + 1) + 0 : 0 }
            NR > 1 {
                first = $7; gsub(/gpu\[?/, "", first); width = amount("node")
                start = minute($5); end = minute($6)
                for (t = minute($4); t < start && amount("gpu"); t++) waiting[$3 " " t] = 1
                g = amount("gpu") / width; c = amount("cpu") / width; m = amount("mem") * 1024 / width
                for (n = first + 0; n < first + width; n++)
                    for (t = start; t < end; t++) { key = n " " t; gpus[key] += g; cpus[key] += c; memory[key] += m }
            }
            END {
                for (key in gpus) {
                    split(key, at, " ")
                    for (idle = 8 - gpus[key]; idle > 0; idle--) {
                        if (cpus[key] + 2 * idle <= 64 && memory[key] + 4096 * idle <= 512000) break
                        all++; waited += waiting[(at[1] > 4 ? "short " : "long ") at[2]]
                    }
                }
                print "[" all "," all "," all "," waited "," waited "]"
            }' sacct)
        count nodes sacct
        reports '[.stranded_gpu_hours, (.users, .days | map(.stranded_gpu_hours) | add), .while_waiting_gpu_hours,
            (.shapes | map(.while_waiting_gpu_hours) | add)] | map(. * 60 | round)' "$minutes"
    done
}

@test "other sites' sacct output is read" {
    [[ -d ${GPUFENCE_CORPUS-} ]] || skip 'GPUFENCE_CORPUS is not set'
    outputs=$GPUFENCE_CORPUS/outputs
    for file in sacct-sinfo-gcm/sample-sacct-{output,running-output,multiple-multiline}.txt mila-clockwork/sacct_{1,2}; do
        exits 2 gpufence stranded "$outputs/$file"
        says '(0 lines left out)'
    done
    exits 2 gpufence stranded "$outputs/sacct-sinfo-gcm/sample-sacct-output-with-invalid-lines.txt"
    says '1 line left out'

    append site/slurm.conf 'NodeName=gpu-[1-20] Gres=gpu:4 CoresPerSocket=48 RealMemory=1000000'
    count site "$outputs/sonar-fox/sacct_output.txt" \
        --columns "JobID,JobIDRaw,User,Account,State,Start,End,$(seq -s, 8 12),ElapsedRaw,$(seq -s, 14 22),Submit,24,25,26,27,NodeList,Partition,AllocTRES,Priority,JobName"
    reports '[.read.jobs + .read.steps, .read.lines_left_out, .in_use_gpu_hours > 0]' '[301,0,true]'
}
