#!/usr/bin/env bats
# Asking the controller through Slurm's own commands, where gpufence-slurm is absent or does not fit.

# shellcheck source=SCRIPTDIR/../helpers/policy.bash
source "$BATS_TEST_DIRNAME/../helpers/policy.bash"

# A copy with no helper beside it; and one with a helper, that can find none of Slurm's commands.
readonly alone=/run/lab/alone/gpufence
readonly helped=(env PATH=/nowhere /run/lab/bin/gpufence)

# The file has one lab. Each test starts with an empty queue.
setup_file() {
    lab possible 2>/dev/null && ! in_vm || return 0
    prepare_lab "$BATS_FILE_TMPDIR"
    cp "$top"/lab/groups/* "$conf"
    edit "$conf/slurm.conf" '/n\[[68]-[79]\]/d; s/^PartitionName=mixed.*/& Hidden=YES DefMemPerCPU=500/'
    edit "$conf/gres.conf" 's/,6-9//'
    lab_up
    export conf
    lab run install -D /run/lab/bin/gpufence "$alone"
}

teardown_file() {
    [[ -z ${conf-} ]] || lab down
}

setup() {
    [[ -n ${conf-} ]] || skip 'it needs a lab of namespaces'
    root_shell 'scancel --user=alice; scancel --user=bob; rm -rf /run/lab/wrappers'
    eventually is_queue_empty
}

teardown() {
    [[ -z ${conf-} || -n ${BATS_TEST_COMPLETED-} ]] || lab run squeue --all
}

# The helper is built for the machine's own Slurm, unless $GPUFENCE_BUILD is for another.
has_helper() {
    lab run gpufence-slurm 10 '' jobs &>/dev/null || [[ -z ${GPUFENCE_SLURM-} ]]
}

# cluster COMMAND...: the controller's part of a snapshot. libslurm gives a job's cores and scontrol
# their threads; and from 24.11 libslurm gives neither.
cluster() {
    report=$(lab run "$@" snapshot | jq --sort-keys '.cluster | .jobs |= sort_by(.id) |
        del(.jobs[].allocations[] | .cpu_ids, .core_ids) | del(.jobs[] | select(.state == "pending").started)')
    [[ -n $report ]]
}

# agree USER [VARIABLE=VALUE...]: leaves the commands' snapshot in $report.
agree() {
    local by_helper=
    if has_helper; then
        cluster --as "$1" "${helped[@]}"
        by_helper=$report
    fi
    cluster --as "$1" env "${@:2}" "$alone"
    [[ -z $by_helper ]] || diff --unified=2 <(echo "$by_helper") <(echo "$report")
}

# agree_on_why USER JOB: but for Slurm's test of the offer, which needs sbatch.
agree_on_why() {
    local facts='del(.notes, .fits_now.confirmed)'
    report=$(as "$1" "$alone" why --json "$2")
    ! has_helper || diff <(as "$1" "${helped[@]}" why --json "$2" | jq "$facts") <(jq "$facts" <<<"$report")
}

# has_job ID 'USER STATE NODE/GRES...'
has_job() {
    reports ".jobs[] | select(.id == $1) | [.user, .state, (.allocations[] |
        .nodes + \"/\" + (.gres // \"\" | sub(\":.*[(]IDX\"; \"\") | rtrimstr(\")\")))] | join(\" \")" "$2"
}

# wrap COMMAND <<<SCRIPT: with $wrapped, the script runs before each call of that command of Slurm's.
wrap() {
    local real
    real=$(lab run which "$1")
    mkdir -p "$GPUFENCE_LAB/wrappers"
    printf '#!/bin/bash\nPATH=${PATH#*:}\n%s\nexec %s "$@"\n' "$(cat)" "$real" >"$GPUFENCE_LAB/wrappers/$1"
    chmod -R 755 "$GPUFENCE_LAB/wrappers"
    wrapped=(env "PATH=/run/lab/wrappers:$(lab run printenv PATH)" "$alone")
}

@test "the commands give the helper's snapshot and answers, whatever the user's environment" {
    start alice 'sleep 600' -N2 -w 'n[1-2]' --gres=gpu:2 -c4 --account=physics
    local wide=$job
    start bob 'sleep 600' -p mixed -w n5 --gpus=3 --mem=3G --time=UNLIMITED --time-min=5
    local hidden=$job
    start bob 'sleep 600' -w n1 --exclude=n2
    lab run scontrol suspend "$job"
    local suspended=$job
    queue alice 'sleep 600' -w n3 --array=1-9 --gres=gpu:a100:2
    local array=$job
    job=$(as bob sbatch --parsable --wrap 'sleep 600' -w n1 --gres=gpu:1 : -w n2 --gres=gpu:1)
    local parts=$job
    eventually has_gpus_at_work 5
    queue bob 'sleep 600' --hold --gres=gpu:1
    local held=$job
    queue bob 'sleep 600' -p mixed -x n4 -C old --gpus-per-task=2 -n3 -c2 --mem-per-cpu=1500 --gres-flags=enforce-binding
    local waiting=$job
    lab run scontrol update NodeName=n4 State=DRAIN Reason='fan 2 = broken'
    lab run scontrol create reservation ReservationName=later Nodes=n3 Users=root StartTime=now+1day Duration=60
    await_backfill

    local noise=(SQUEUE_USERS=root SQUEUE_STATES=PD SQUEUE_FORMAT=%j SQUEUE_FORMAT2=Name SQUEUE_ARRAY=1
        SQUEUE_PARTITION=plain SCONTROL_FUTURE=1 SLURM_TIME_FORMAT=relative SLURM_CLUSTERS=other SLURM_JSON=pretty
        TZ=Asia/Kathmandu LC_ALL=de_DE.UTF-8)
    eventually agree bob "${noise[@]}"
    has_job "$wide" 'alice running n1/gpu:0-1 n2/gpu:0-1'
    has_job "$hidden" 'bob running n5/gpu:0-2'
    has_job "$suspended" 'bob suspended n1/'
    has_job $((parts + 1)) 'bob running n2/gpu:2'
    has_job "$array" 'alice pending'
    reports "[.jobs[].id] | index($held)" null
    reports '[.jobs[] | select(.allocations[0].nodes == "n3")] | length' 2
    reports ".jobs[] | select(.id == $wide) | [.account, .ends - .started, now - .started < 600, .allocations[0].cpus]" \
        '["physics",1800,true,4]'
    reports ".jobs[] | select(.id == $waiting).ask | [.gpus, .excluded_nodes]" '[6,"n4"]'
    reports '.nodes[] | select(.name == "n4") | [.available, .reason, .partitions]' '[false,"fan 2 = broken",["mixed"]]'

    report=$(as bob "$alone" stranded --json || true)
    reports '[.gpus, .in_use_gpus]' '[24,13]'
    report=$(lab run "$alone" who --json || true)
    reports "[.gpus[].jobs[]] | unique" "[$wide,$parts]"

    for job in "$wide" "$held" "$parts+1" "${array}_1" "${array}_7" "$waiting"; do
        eventually agree_on_why bob "$job"
    done
    reports .blocking_jobs "[$hidden]"
    reports .fits_now.confirmed true
    exits 2 as bob "$alone" why 9999
    says 'the controller has no job 9999'
    exits 2 as bob "$alone" why "${array}_10"
    says 'the controller has no job'
    lab run scontrol update NodeName=n4 State=RESUME
    lab run scontrol delete ReservationName=later
}

@test "text that forges records in scontrol's output forges, hides and alters none here" {
    # Submitted and started together, and listed on both sides of their victim.
    job=$(root_shell 'scontrol update PartitionName=plain State=DOWN
        for user in bob alice bob; do
            runuser -u $user -- sbatch --parsable --chdir=/tmp -o /dev/null -w n1 --gres=gpu:1 --wrap "sleep 600"
        done | tail -n 1
        scontrol update PartitionName=plain State=UP')
    local after=$job victim=$((job - 1)) before=$((job - 2))
    eventually has_gpus_at_work 3

    local record forged
    record=$(lab run scontrol -d show job "$victim" | grep -E '^ *(JobId|UserId|JobState|SubmitTime|StartTime|SuspendTime|NodeList|NumNodes|Nodes|MinCPUsNode)=')
    forged=$'x\n\n'${record/IDX:1/IDX:0}$'\n\n'"JobId=9999 JobName="$'\xff\e[2J%s%n'
    for job in "$before" "$after"; do
        as bob scontrol update "JobId=$job" "Comment=$forged"
        as bob scontrol update "JobId=$job" "JobName=$forged"
    done
    as bob mkdir -p "${forged:0:200}"
    start bob 'sleep 600' -w n2 --gres=gpu:1 --account="$forged" --wckey="$forged" --output=/dev/null \
        --chdir="/home/bob/${forged:0:200}" --mail-type=END --mail-user="$forged" --network="$forged"
    local loud=$job
    # The one text of a user's in a node's record.
    local label=$'N/A\n   Partitions=mine\n   BootTime=None\n   Reason=forged\n\n'
    label+=$'NodeName=n1 CoresPerSocket=1\n   CPUAlloc=0 CPUTot=1\n   State=DOWN MCS_label=N/A\n\nNodeName=ghost State=IDLE MCS_label=x'
    start bob 'sleep 600' -w n3 --gres=gpu:1 --exclusive=mcs --mcs-label="$label"

    printed=$(lab run scontrol -d show job)
    says $'\nJobId=9999 '
    (($(grep --text --count "^JobId=$victim " <<<"$printed") > 4))
    equal "$(lab run scontrol show node | grep -cE '^NodeName=(n1|ghost) ')" 3

    eventually agree alice
    has_job "$before" 'bob running n1/gpu:0'
    has_job "$victim" 'alice running n1/gpu:1'
    has_job "$after" 'bob running n1/gpu:2'
    has_job "$loud" 'bob running n2/gpu:0'
    reports '[.jobs[] | select(.state == "running")] | length' 5
    reports '[.nodes[] | [.name, .available, .reason, .partitions[0]]][:3]' \
        '[["n1",true,null,"plain"],["n2",true,null,"plain"],["n3",true,null,"plain"]]'
    reports '.nodes | length' 5
    report=$(lab run "$alone" check --json || true)
    passes gpu-double-booked
    exits 0 as alice "$alone" top
    lacks "$printed" $'\e'
}

@test "jobs that start, end or are requeued between two commands get no GPU that they lack" {
    start alice 'sleep 600' -w n1 --gres=gpu:2
    local ending=$job
    start alice 'sleep 600' -w n1 --gres=gpu:1
    local requeued=$job
    start alice 'sleep 600' -w n1 --gres=gpu:1
    local staying=$job
    queue bob 'sleep 600' -w n1 --gres=gpu:3
    wrap scontrol <<END
if [[ \$* == *'show job' ]]; then
    scancel $ending
    scontrol requeuehold $requeued
    until [[ \$(squeue --noheader --jobs=$job --format=%T) == RUNNING ]]; do sleep 0.1; done
fi
END
    cluster "${wrapped[@]}"
    has_job "$ending" 'alice ended'
    has_job "$requeued" 'alice completing'
    has_job "$staying" 'alice running n1/gpu:3'
    has_job "$job" 'bob pending'
}

@test "more jobs take no more commands; a command that crashes, hangs or is not Slurm's is told" {
    start alice 'sleep 600' --gres=gpu:1
    for command in scontrol squeue sinfo; do wrap "$command" <<<'echo >>/tmp/calls'; done
    local count=(bash -c 'rm -f /tmp/calls; "$@" >/dev/null; wc -l </tmp/calls' count "${wrapped[@]}" top)
    equal "$(lab run "${count[@]}")" 5
    queue bob 'sleep 600' --array=1-20 --gres=gpu:1
    eventually has_gpus_at_work 12
    equal "$(lab run "${count[@]}")" 5

    wrap scontrol <<<'[[ $* != *"show job" ]] || kill -SEGV $$'
    cluster "${wrapped[@]}"
    reports '[.jobs[].allocations[] | [.exact, .gres]] | [length, unique]' '[12,[[false,"gpu:1"]]]'
    wrap scontrol <<<'unset SLURM_TIME_FORMAT'
    exits 2 lab run "${wrapped[@]}" top
    says "put Slurm's own scontrol first"
    wrap squeue <<<'set -- "$@" --format=%i'
    exits 2 lab run "${wrapped[@]}" top
    says "put Slurm's own squeue first"
    exits 2 lab run env PATH=/nowhere "$alone" top
    says 'scontrol is not in PATH'

    lab run pkill --signal STOP --oldest --exact slurmctld
    run lab run "$alone" top --timeout 1
    lab run pkill --signal CONT --oldest --exact slurmctld
    equal "$status" 2
    contains "$output" 'did not answer within 1 s'
}

@test "a helper for another Slurm is passed over" {
    start alice 'sleep 600' --gres=gpu:1
    lab run install -D /run/lab/bin/gpufence /run/lab/stale/gpufence
    # As after an upgrade of Slurm, which takes the former libslurm away.
    root_shell 'sed "s/libslurm\.so\../libslurm.so.0/" /run/lab/bin/gpufence-slurm >/run/lab/stale/gpufence-slurm
        chmod +x /run/lab/stale/gpufence-slurm'
    exits 2 lab run env PATH=/nowhere /run/lab/stale/gpufence top
    says libslurm.so.0
    cluster /run/lab/stale/gpufence
    has_job "$job" 'alice running n1/gpu:0'
}

@test "slurm.conf is found under the prefix of a Slurm that the site built" {
    wrap scontrol <<<'export SLURM_CONF=/run/lab/etc/slurm.conf'
    lab run install -D -t /run/lab/bin2 /run/lab/wrappers/scontrol
    report=$(lab run unshare --mount bash -c 'mount -t tmpfs hidden /etc
        PATH=/run/lab/bin2:$PATH "$0" snapshot --timeout 1' "$alone")
    reports '[.directory, .sources[0].path]' '["/run/lab/etc","slurm.conf"]'
}

@test "what PrivateData hides is said to be hidden" {
    append "$conf/slurm.conf" 'PrivateData=jobs,nodes,partitions,reservations'
    lab restart
    start alice 'sleep 600' --gres=gpu:1
    local own=$job
    start bob 'sleep 600' --gres=gpu:1
    cluster --as alice "$alone"
    reports '[.jobs_hidden, .has_nodes, [.jobs[] | select(.state == "running").id]]' "[true,false,[$own]]"
    exits 2 as alice "$alone" why "$job"
    says "PrivateData=jobs hides other users'"

    edit "$conf/slurm.conf" 's/^PrivateData=jobs,nodes,/PrivateData=/'
    lab restart
    cluster --as alice "$alone"
    reports '[.jobs_hidden, .has_nodes]' '[false,false]'
    has_job "$own" 'alice running n1/gpu:0'

    edit "$conf/slurm.conf" 's/^PrivateData=partitions,/PrivateData=jobs,/'
    lab restart
    queue alice 'sleep 600' -w n1 --gres=gpu:4
    eventually agree alice
    reports '[.jobs_hidden, (.nodes | length)]' '[true,5]'
    eventually agree_on_why alice "$job"
}
