#!/usr/bin/env bats
# Stranded GPUs with real jobs, and their hours from a real slurmdbd.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"
# shellcheck source=SCRIPTDIR/../helpers/page.bash
source "$BATS_TEST_DIRNAME/../helpers/page.bash"

two_nodes() {
    append "$conf/slurm.conf" 'NodeName=n2 NodeHostname=lab NodeAddr=127.0.0.1 Port=17002 Gres=gpu:8'
}

count() {
    report=$(gpufence stranded --json "$@")
}

count_from() {
    local words
    read -ra words <<<"$1"
    count "${words[@]}"
}

has_pending() {
    count
    reports '[.pending[] | [.job, .node]]' "$1"
}

@test "two nodes strand 7 and 3: live, from saved output, from a snapshot and on the page" {
    two_nodes
    append "$conf/slurm.conf" PrivateData=jobs
    lab_up
    start alice 'sleep 600' -w n1 --gres=gpu:1 -c20
    for _ in 1 2 3 4 5; do queue bob 'sleep 600' -w n2 --gres=gpu:1 -c4; done
    eventually is_in_state "$job" RUNNING
    queue alice 'sleep 600' -w n2 --gpus=2 -c4
    queue alice 'sleep 600' --gres=gpu:8
    queue alice 'sleep 600' --gres=gpu:1 --hold
    eventually has_pending '[[7,"n2"]]'

    lab run bash -c 'scontrol -d show node >nodes; scontrol -d show job >jobs; gpufence snapshot >snapshot
        scontrol -o show node >short-nodes; scontrol -o show job >short-jobs'
    for inputs in '' 'nodes jobs' 'short-nodes short-jobs' snapshot; do
        count_from "$inputs"
        reports '[.stranded_gpus, (.nodes[] | [.name, .stranded_gpus, .jobs]), [.pending[].job], .notes]' \
            '[10,["n1",7,[1]],["n2",3,[2,3,4,5,6]],[7],[]]'
    done
    gpufence report >"$BATS_TEST_TMPDIR/page.html"
    browse "$BATS_TEST_TMPDIR/page.html" "$stranded_cells"
    reports . '[["n1",7],["n2",3]]'

    report=$(lab run --as alice gpufence stranded --json)
    reports '[(.nodes[] | [.stranded_gpus, .jobs]), [.pending[].job]]' '[[7,[1]],[3,[]],[7]]'
    exits 0 lab run --as alice gpufence stranded
    says PrivateData=jobs
    lacks "$printed" bob

    lab run scancel 7 8 9
    cancel 1
    start alice 'sleep 600' -w n1 --gres=gpu:2 --exclusive
    lab run bash -c 'scontrol -d show node >nodes; scontrol -d show job >jobs'
    for inputs in '' 'nodes jobs'; do
        count_from "$inputs"
        reports '.nodes[0] | [.in_use_gpus, .stranded_by.whole_node, .jobs]' "[2,6,[$job]]"
    done

    exits 2 gpufence stranded --since 1h
    says 'accounting storage is disabled'
    edit "$conf/slurm.conf" 's/PrivateData=jobs/PrivateData=nodes/'
    lab restart
    exits 2 lab run --as alice gpufence stranded
    says PrivateData=nodes
}

is_waiting_for_resources() {
    contains "$(lab run squeue --noheader --jobs="$1" --format=%t/%r)" PD/Resources
}

@test "under FORCE:2, Slurm starts a job just when a GPU is counted as usable" {
    edit "$conf/slurm.conf" 's/^PartitionName=gpu.*/& OverSubscribe=FORCE:2/'
    append "$conf/slurm.conf" 'PartitionName=plain Nodes=n1'
    lab_up
    start alice 'sleep 600' --gres=gpu:1 -c20
    count
    reports '[.usable_gpus, .stranded_gpus]' '[7,0]'
    start bob 'sleep 600' --gres=gpu:1 -c20
    queue alice 'sleep 600' --gres=gpu:1 -c2
    eventually is_waiting_for_resources 3
    lab run bash -c 'scontrol -d show node >nodes; scontrol -d show job >jobs; scontrol show partition >partitions'
    for inputs in '' 'nodes jobs partitions'; do
        count_from "$inputs"
        reports '[.stranded_gpus, .nodes[0].jobs, [.pending[].job]]' '[6,[1,2],[3]]'
    done
    report=$(gpufence why --json 3)
    reports '[.blocking_jobs, [.shortages[] | [.resource, .needed, .free]], .fits_now]' '[[1,2],[["cpus",2,0]],null]'

    lab run scancel 1 2
    eventually is_in_state 3 RUNNING
    cancel 3
    start alice 'sleep 600' -pplain --gres=gpu:1 -c20
    queue bob 'sleep 600' --gres=gpu:1 -c2
    eventually is_waiting_for_resources 5
    count
    reports '[.stranded_gpus, [.pending[].job]]' '[7,[5]]'

    # One job of the other partition closes the node, however few cores it has.
    lab run scancel 5 4
    start alice 'sleep 600' -pplain --gres=gpu:1 -c2
    queue bob 'sleep 600' --gres=gpu:1 -c2
    eventually is_waiting_for_resources 7
    report=$(gpufence why --json 7)
    reports '[.blocking_jobs, [.shortages[].resource], .fits_now]' '[[6],["whole_node"],null]'

    # 16 CPUs are left of 40, but only 8 in each set of the cores.
    lab run scancel 7 6
    start alice 'sleep 600' --gres=gpu:1 -c12
    start alice 'sleep 600' --gres=gpu:1 -c12
    queue bob 'sleep 600' --gres=gpu:1 -c18
    eventually is_waiting_for_resources 10
    report=$(gpufence why --json 10)
    reports '[.shortages[0].free, .fits_now.changes]' '[16,["8 CPUs in place of 18"]]'
    cancel 10
    start bob 'sleep 600' --gres=gpu:1 -c8
}

# Several times a second: the time, what squeue says of each job, and the time again.
sample() {
    lab run bash -c 'until [[ -e stop ]]; do
        echo "$EPOCHREALTIME" $(squeue --noheader --states=R,PD --format=%t,%N,%C,%m,%b) "$EPOCHREALTIME"
        sleep 0.15
    done'
}

# GPU-seconds stranded by the samples, at least and at most; then the same while a job waited.
# Accounting has whole seconds, so each counts as it was at its end, which is between two samples.
# A state that no sample saw may move that by a second of one node.
count_samples() {
    awk 'function min(a, b) { return a < b ? a : b }
        function max(a, b) { return a > b ? a : b }
        {
            split("", gpus); split("", cpus); split("", memory); waiting = stranded = 0
            for (i = 2; i < NF; i++) {
                split($i, job, ",")
                waiting += job[1] == "PD"
                if (job[1] != "R") continue
                sub(/.*:/, "", job[5])
                gpus[job[2]] += job[5]; cpus[job[2]] += job[3]; memory[job[2]] += job[4] * 1024
            }
            for (node in gpus) {
                served = min(int((20 - cpus[node]) / 2), int((256000 - memory[node]) / 4096))
                stranded += max(8 - gpus[node] - served, 0)
            }
            asked[NR] = $1; answered[NR] = $NF; value[0, NR] = stranded; value[1, NR] = waiting ? stranded : 0
        }
        END {
            for (kind = 0; kind < 2; kind++) {
                least = most = 0
                for (second = int(answered[1]) + 1; second < asked[NR]; second++) {
                    for (first = 1; answered[first + 1] < second; first++);
                    low = high = value[kind, first]
                    for (i = first + 1; asked[i - 1] < second; i++) {
                        low = min(low, value[kind, i]); high = max(high, value[kind, i])
                    }
                    least += low; most += high
                }
                printf "%d %d ", least - 7, most + 7
            }
            print ""
        }' "$1"
}

has_recorded() {
    count --since 1h
    reports '[.jobs_run, .read.lines_left_out]' "[$1,0]"
    prints_no RUNNING lab run sacct -aXn -o State
}

@test "GPU-hours from slurmdbd agree with a count from samples of the run" {
    ! in_vm || skip 'the VM has no slurmdbd'
    [[ -z ${GPUFENCE_SLURM-} || -e $GPUFENCE_SLURM/sbin/slurmdbd ]] || skip 'that Slurm has no slurmdbd'
    two_nodes
    lab_up
    lab run bash -c "$(<"$top/lab/accounting")" accounting PrivateData=jobs
    sample >"$BATS_TEST_TMPDIR/samples" 3>&- &
    sampler=$!
    sleep 1.5

    start alice 'sleep 600' -w n1 --gres=gpu:1 -c20 --mem=8G
    for _ in 1 2 3; do queue bob 'sleep 600' -w n2 --gres=gpu:1 -c4 --mem=4G; done
    eventually is_in_state "$job" RUNNING
    sleep 4
    queue bob 'sleep 600' -w n1 --gres=gpu:2 --exclusive --mem=8G
    sleep 4
    cancel 1
    eventually is_in_state 5 RUNNING
    start alice 'sleep 600' -w n2 -c1 --mem=230G
    sleep 4
    lab run scancel 2 3 4 5 6
    eventually has_recorded 6
    sleep 1.5
    lab run touch stop
    wait "$sampler"

    read -r least most least_waiting most_waiting < <(count_samples "$BATS_TEST_TMPDIR/samples")
    echo "samples: $least to $most GPU-seconds, $least_waiting to $most_waiting while waiting"
    ((least > 70 && least_waiting > 10 && most_waiting < least))
    lab run bash -c 'set -e; sacct -aDP -S now-1hour -o ALL >all; sacct -a -S now-1hour --json >json
        sacct -aXP -S now-1hour --delimiter=, \
            -o JobID,JobName,AllocTRES,ReqTRES,NodeList,Submit,Start,End,User,Partition >commas
        scontrol show node >nodes'
    for inputs in '--since 3d' 'all nodes' 'commas /etc/slurm' 'json nodes'; do
        count_from "$inputs"
        jq -c '[.stranded_gpu_hours, .while_waiting_gpu_hours | . * 3600 | round]' <<<"$report"
        reports ".stranded_gpu_hours * 3600 | round | . >= $least and . <= $most" true
        reports ".while_waiting_gpu_hours * 3600 | round | . >= $least_waiting and . <= $most_waiting" true
        reports '[.causes[].stranded_gpu_hours > 0]' '[true,true,true]'
        reports '[.worst_jobs | sort_by(.job)[] | [.job] + .policies | join(" ")] | join(", ")' \
            '1 stranding reserve_refused, 2, 3, 4 reserve_queued, 5 stranding reserve_refused, 6 no_gpu stranding reserve_refused'
    done
    contains "$(gpufence report)" 'id=chart'
    prints_no id=chart gpufence report --no-history
    exits 0 lab run --as bob gpufence stranded --since 1h
    says PrivateData=jobs
    lacks "$printed" alice
    prints_no PrivateData gpufence stranded --since 1h
    # The sacctmgr of 26.05 does not give slurmdbd's setting.
    lab run install -D /bin/true /run/silent/sacctmgr
    exits 0 lab run --as bob bash -c "PATH=/run/silent:\$PATH gpufence stranded --since 1h"
    says "no other user's job was seen"
}

# A job that still runs has no record of its use.
has_waited_unmeasured() {
    count --since 1h
    reports '[.recoverable_gpu_hours, .unmeasured_gpu_hours * 3600 > 20]' '[null,true]'
}

# has_used FILTER ARGUMENT...: that job kept one CPU busy for a while, and held on to 200 MB.
has_used() {
    count "${@:2}"
    reports "$1 | [.cpus_used > 0, .cpus_used < 1.5, .memory_used >= 190, .memory_used < 1000]" '[true,true,true,true]'
}

# follow ACTION ARGUMENT...: that is recommended. Its commands are run as they are printed.
follow() {
    count "${@:2}"
    reports .recommendation.action "$1"
    lab run bash -ec "$(gpufence stranded "${@:2}" | sed '1,/^  As root/d')"
}

# Two jobs of 20 CPUs take the same cores, and sleep.
share_cores() {
    follow share-cores --since 1h
    contains "$(lab run scontrol show partition gpu)" OverSubscribe=FORCE:2
    start alice 'sleep 600' --gres=gpu:1 -c20
    start bob 'sleep 600' --gres=gpu:1 -c20
    eventually has_shared '[.won_gpu_hours, .added_gpu_hours * 3600 > 2]' '[null,true]'
    lab run scancel 3 4
    eventually has_recorded 4
}

# change_records ASSIGNMENTS: in slurmdbd's tables of jobs, j, and of steps, s.
change_records() {
    lab run mariadb --no-defaults --socket=/run/lab-database/socket slurm_acct_db --execute \
        "update lab_job_table j join lab_step_table s using (job_db_inx) set $1"
}

has_shared() {
    count --since 1h
    reports ".sharing | $1" "$2"
}

@test "what a job used of its cores and memory: from sstat, from slurmdbd and from saved output" {
    ! in_vm || skip 'the VM has no slurmdbd'
    [[ -z ${GPUFENCE_SLURM-} || -e $GPUFENCE_SLURM/sbin/slurmdbd ]] || skip 'that Slurm has no slurmdbd'
    append "$conf/slurm.conf" JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1
    ! under_cgroup_v2 || with_plugin
    lab_up
    lab run bash -c "$(<"$top/lab/accounting")" accounting
    start alice "srun true; exec perl -e 'vec(\$held, 199999999, 8) = 1; 1 while (times)[0] < 3; sleep 600'" --gres=gpu:1 -c20 --mem=8G
    queue bob true --gres=gpu:1 -c2
    eventually has_used '.responsible[0]'
    report=$(lab run --as bob gpufence stranded --json)
    reports '.responsible[0] | [.cpus_used, .memory_used]' '[null,null]'
    contains "$report" 'only root'
    eventually has_waited_unmeasured

    cancel 1
    eventually has_recorded 2
    lab run bash -c 'set -e; sacct -aDP -S now-1hour -o ALL >all; sacct -aXDP -S now-1hour -o ALL >no-steps
        sacct -a -S now-1hour --json >json'
    for inputs in '--since 3d' 'all /etc/slurm' 'json /etc/slurm'; do
        read -ra inputs <<<"$inputs"
        has_used '.worst_jobs[0]' "${inputs[@]}"
        reports '[.recoverable_gpu_hours > 0, .recoverable_gpu_hours == .while_waiting_gpu_hours]' '[true,true]'
    done
    count no-steps /etc/slurm
    reports '[.recoverable_gpu_hours, .worst_jobs[0].cpus_used]' '[null,null]'

    share_cores
    eventually has_shared '[.won_gpu_hours > 0, .unmeasured_gpu_hours + 0, .jobs, .slowed_jobs, .timed_out_jobs]' '[true,0,2,0,0]'
    # Let them have computed for an hour on 10 cores each, and job 4 have hit its limit then.
    local t=$((EPOCHSECONDS - 3 * 3600))
    change_records "j.time_submit = $t, j.time_eligible = $t, j.time_start = $t, j.time_end = $t + 3600, j.timelimit = 60,
        j.state = if(id_job = 4, 6, 3), s.time_start = $t, s.time_end = $t + 3600, s.user_sec = 36000 where id_job > 2"
    lab run bash -c 'set -e; sacct -aDP -S now-4hours -o ALL >all; sacct -a -S now-4hours --json >json'
    for inputs in '--since 4h' 'all /etc/slurm' 'json /etc/slurm'; do
        count_from "$inputs"
        reports '.sharing | [.slowed_jobs, .cut_short_jobs, (.worst_jobs[0] | .job, .slowdown + 0, .timed_out)]' '[2,1,4,2,true]'
    done
    follow unshare-cores --since 4h
    contains "$(lab run scontrol show partition gpu)" OverSubscribe=NO

    # slurmdbd is asked a day at a time, and gives only that day's steps. So let job 1 have run for
    # 50 hours, with 10 CPUs busy in the last 10 of them.
    t=$((EPOCHSECONDS - 60 * 3600))
    change_records "j.time_submit = $t, j.time_eligible = $t, j.time_start = $t, j.time_end = $t + 180000,
        s.time_start = $t + if(id_step = 0, 144000, 0), s.time_end = $t + 180000,
        s.user_sec = if(id_step = 0, 360000, 1) where id_job = 1"
    count --since 5d
    reports '.worst_jobs[0].cpus_used + 0' 2
}

# past CPUS TRES...: a file of jobs that held these on n1 for an hour and used that many CPUs each, while another waited.
past() {
    local id=0 tres times='2026-03-01T00:00:00|2026-03-01T00:00:00|2026-03-01T01:00:00'
    {
        echo 'JobID|Partition|Eligible|Start|End|NodeList|AllocTRES|ReqTRES|TotalCPU|TRESUsageInTot'
        echo '99|gpu|2026-03-01T00:00:00|None|None|None assigned||cpu=2,gres/gpu=1||'
        for tres in "${@:2}"; do
            echo "$((++id))|gpu|$times|n1|$tres|$tres||"
            echo "$id.batch||$times|n1|$tres||$1:00:00|mem=1G"
        done
    } | lab run tee past >/dev/null
}

@test "the commands for a default, warn, reject and keeping cores work as printed" {
    edit "$conf/slurm.conf" 's/^PartitionName=gpu.*/& OverSubscribe=EXCLUSIVE/; /^DefMemPerCPU/d'
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[0-3] Cores=0-9' 'Name=gpu File=/dev/nvidia[4-7] Cores=10-19'
    lab_up
    past 1 cpu=20,gres/gpu=8,mem=256000M
    lab run sed -i '/^1|/s/gres.gpu=8/gres\/gpu=1/2' past
    follow default past /etc/slurm
    start alice 'sleep 600' --gres=gpu:1
    contains "$(lab run scontrol show job "$job")" 'cpu=2,'
    count
    reports '[.in_use_gpus, .usable_gpus]' '[1,7]'
    cancel "$job"

    edit "$conf/slurm.conf" 's/OverSubscribe=EXCLUSIVE/DefMemPerCPU=100/'
    past 1 cpu=2,gres/gpu=1,mem=250G
    follow warn past /etc/slurm
    lab restart
    exits 0 lab run --as alice sbatch --test-only --gres=gpu:1 --mem=250G --wrap true
    says 'leaves 7 GPUs unusable'
    follow reject past /etc/slurm
    eventually exits 1 lab run --as alice sbatch --test-only --gres=gpu:1 --mem=250G --wrap true
    says 'leaves 7 GPUs unusable'

    past 4 cpu=4,mem=1G{,,,,}
    local cure=reserve release
    release=$(lab run sinfo --version)
    [[ ${release#* } == 2[0-3].* ]] || cure=restricted-cores
    follow "$cure" past /etc/slurm --slurm-version "${release#* }"
    [[ $cure != reserve ]] || lab restart
    start alice 'sleep 600' -c4
    queue alice 'sleep 600' -c4
    eventually is_waiting_for_resources "$job"
}
