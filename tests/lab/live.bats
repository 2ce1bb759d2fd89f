#!/usr/bin/env bats
# Looking at a live node and its controller.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"

@test "a snapshot, and saved output, give the live findings" {
    with_seven_gpus
    lab_up
    start alice "$(holding 7)" --gres=gpu:1 -c20
    eventually has_holders 1
    exits 1 gpufence check
    local live=$printed
    lab run sh -c 'gpufence snapshot >saved.json'
    exits 1 gpufence check saved.json
    equal "$printed" "$live"

    for options in -d -do; do
        lab run sh -c "scontrol $options show node >nodes && scontrol $options show job >jobs"
        audit nodes jobs
        fires gpu-stranded warning '6 idle GPUs' 'job 1 (alice) has 20 CPUs'
    done
}

@test "a dead controller is a skipped section, and the rest is audited" {
    with_seven_gpus
    lab_up
    lab run pkill --signal STOP --oldest --exact slurmctld
    audit --timeout 1
    skips gpu-double-booked 'did not answer within 1 s'
    fires gpu-unmanaged error
    lab run services stop-controller
    audit
    skips gpu-stranded controller
    fires gpu-unmanaged error
}

@test "a slurm.conf that kills Slurm's own clients is audited" {
    lab_up
    append "$conf/slurm.conf" 'Bogus=1'
    exits 1 lab run sinfo
    audit
    fires config-invalid error 'unknown key Bogus'
    skips gpu-stranded controller
}

@test "a job's name forges nothing, and reaches no terminal" {
    lab_up
    start alice 'sleep 600' --gres=gpu:1
    start bob 'sleep 600' --gres=gpu:1 -c19 \
        --job-name=$'\e[2J\nJobId=9 UserId=bob(2002) JobState=RUNNING\n Nodes=n1 GRES=gpu:1(IDX:0)'
    contains "$(lab run scontrol -d show job)" $'\nJobId=9'
    audit
    passes gpu-double-booked
    exits 0 gpufence check
    says 'job 2 (bob)'
    lacks "$printed" $'\e'
    lab run sh -c 'scontrol -d show job >jobs'
    audit jobs
    finds_no gpu-double-booked
    fires evidence-incomplete warning ambiguous
}

@test "both scans find the same holders, and neither counts O_PATH" {
    without_device_limits
    lab_up
    start alice "standin point /dev/nvidia3 & $(holding 0 7)" --gres=gpu:1
    eventually has_holders 2
    lab run pgrep --full '^standin point'
    reports .scan bpf
    local by_bpf=$report
    list_gpus --no-bpf
    reports .scan proc
    reports .gpus "$(jq -c .gpus <<<"$by_bpf")"
}

@test "a user sees their own holders, and is told what is hidden" {
    lab_up
    start alice "$(holding 0)" --gres=gpu:1
    start bob "$(holding 1)" --gres=gpu:1
    eventually has_holders 2
    report=$(lab run --as bob gpufence who --json)
    reports '[.gpus[].holders[].user]' '["bob"]'
    report=$(lab run --as bob gpufence check --json)
    skips gpu-trespass 'not root'
    report=$(lab run --as bob srun gpufence check --json)
    fires audit-confined note 'job 3'
}

@test "IDX is rebuilt as slurmd builds it" {
    edit "$conf/slurm.conf" 's/gpu:8/gpu:t4:2,gpu:a100:2/'
    write "$conf/gres.conf" 'Name=gpu Type=a100 File=/dev/nvidia[5-7]' 'Name=gpu Type=t4 File=/dev/nvidia'{3,1}
    lab_up
    local open_to_all minor
    open_to_all=$(reach)
    list_gpus
    reports '[.gpus[] | select(.managed | not).minor] | sort | join(" ")' "$open_to_all"
    for type in a100 t4 a100 t4; do
        start alice 'standin probe >opens.new && mv opens.new opens; sleep 600' "--gres=gpu:$type:1"
        eventually lab run test -e /home/alice/opens
        minor=$(lab run sh -c 'cat /home/alice/opens && rm /home/alice/opens' | tr -d "$open_to_all")
        list_gpus
        reports ".gpus[] | select(.jobs == [$job]).minor" "$minor"
    done
}

@test "a process that detaches itself outlives its job" {
    edit "$conf/slurm.conf" 's|proctrack/cgroup|proctrack/pgid|; s|task/cgroup|task/none|'
    lab_up
    with_nvml
    start alice 'setsid --fork standin compute /dev/nvidia0; sleep 600' --gres=gpu:1
    eventually computes_on 0 alice
    cancel "$job"
    audit
    fires process-leftover error /dev/nvidia0
    fires jobs-untracked warning
}

@test "with NVML, who tells computing from holding, wakes no other GPU, and outlasts its faults" {
    lab_up
    with_nvml
    start alice "standin compute /dev/nvidia0 & standin idle /dev/nvidia0 & $(holding 0)" --gres=gpu:1
    eventually has_holders 3
    list_gpus
    reports '[.gpus[0].holders[] | [.computes, .memory_mib]] | sort' '[[false,null],[true,414],[true,1536]]'

    lab run touch /run/nvml/attached
    list_gpus
    equal "$(lab run cat /run/nvml/attached)" 0

    # The lab has a PID namespace of its own, as a slurmd in a container has.
    lab run touch /run/nvml/foreign-pids
    list_gpus
    reports '[.gpus[0].holders[].computes]' '[null,null,null]'
    lab run touch /run/nvml/crash
    list_gpus
    contains "$report" 'NVML crashed'
    lab run touch /run/nvml/hang
    list_gpus --timeout 1
    reports '[.gpus[0].holders[].computes]' '[null,null,null]'
    contains "$report" 'NVML did not answer'
    exits 1 lab run pgrep --exact gpufence
}

@test "gpufence and Slurm agree on which lines are valid" {
    lab_up
    local line by_slurm release
    release=$(lab run slurmd -V | cut -d ' ' -f 2)
    cp "$conf/slurm.conf" "$conf/healthy"
    while IFS= read -r line; do
        { cat "$conf/healthy" && printf '%b\n' "$line"; } >"$conf/slurm.conf"
        by_slurm=$(lab run scontrol ping &>/dev/null && echo true || echo false)
        audit /etc/slurm --slurm-version "$release"
        reports 'all(.findings[]; .rule != "config-invalid")' "$by_slurm" || fail "on: $line"
    done <<'END'
minjobage = 300\r
MinJobAge="300"
MinJobAge=300# caf\xe9
MinJobAge=\\\n300
MinJobAge=3 00
MinJobAge=5min
MinJobAge=
MinJobAge 300
MinJobAge=300 MaxJobCount=100
MinJobAges=300
UsePAM=maybe
\xef\xbb\xbfMinJobAge=300
NodeName=x CPUs=2 Colour=red
NodeName=x Reason="two words"
NodeName=x Reason=two words
NodeName=x RealMemory=64G
 Include /dev/null
END
}

@test "the lab leaves nothing behind" {
    ! in_vm || skip 'it is about namespaces'
    lab_up --docker
    start alice 'sleep 600'
    lab run scontrol suspend "$job"
    local cgroups cgroup
    cgroups=$(<"$GPUFENCE_LAB/cgroups")
    lab down
    for cgroup in $cgroups "$GPUFENCE_LAB"; do
        [[ ! -e $cgroup ]] || fail "$cgroup is left"
    done
}
