#!/usr/bin/env bats
# check --nodes, with real clush, sshd and srun; the metrics; and dcgm-exporter's folder.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"
# shellcheck source=SCRIPTDIR/../helpers/metrics.bash
source "$BATS_TEST_DIRNAME/../helpers/metrics.bash"

# Slurm has n1 to nCOUNT, and each is a host of its own with the lab's eight GPUs.
lab_of_hosts() {
    ! in_vm || skip 'the VM is one host'
    edit "$conf/slurm.conf" "s/^NodeName=n1 .*17001/NodeName=n[1-$1] Port=[17001-1700$1]/"
    edit "$conf/slurm.conf" "s/Port=/NodeAddr=$(yes 127.0.0.1 | head -n "$1" | paste -sd ,) &/"
    lab_up
    install -t "$GPUFENCE_LAB/bin" "$top/lab/hosts"
}

# faulty HOST SCRIPT: a host on which gpufence is that script. $real is the program.
faulty() {
    write "$GPUFENCE_LAB/$1" '#!/bin/bash' 'real=/run/lab/real/gpufence' "$2"
    chmod +x "$GPUFENCE_LAB/$1"
    lab run hosts start "$1" "mkdir -p /run/lab/real; mount --bind /run/lab/bin /run/lab/real
        mount --make-private /run/lab/real; mount --bind /run/lab/$1 /run/lab/bin/gpufence"
}

@test "one cause on all nodes is one finding, and the node that differs is named" {
    with_plugin
    edit "$conf/slurm.conf" 's/gpu:8/gpu:7/'
    edit "$conf/gres.conf" 's/0-7/0-6/'
    lab_of_hosts 3
    fence audit
    root_shell 'echo "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue" >/proc/driver/nvidia/version
        sed s/550.54.15/535.104.05/ /proc/driver/nvidia/version >/tmp/version
        grep -v Devices /etc/slurm/cgroup.conf >/tmp/cgroup.conf
        hosts start n1; hosts start n2
        hosts start n3 "mount --bind /tmp/version /proc/driver/nvidia/version
            mount --bind /tmp/cgroup.conf /etc/slurm/cgroup.conf; mount -t tmpfs lab /run/gpufence"'

    audit --nodes all
    reports '[.checked, .unchecked]' '[3,[]]'
    reports '[.findings[] | select(.severity == "error") | [.rule, .nodes]]' \
        '[["devices-unconstrained","n3"],["gpu-unmanaged","n[1-3]"]]'
    fires files-differ warning 'cgroup.conf on n3' 'n3: ConstrainDevices=yes'
    fires driver-differs warning '535.104.05 on n3' '550.54.15 on n[1-2]'
    fires fence-differs warning 'off on n3' 'audit on n[1-2]'
    local checked=$report findings
    findings=$(jq -c '[.findings[].rule] | sort' <<<"$report")
    exits 1 gpufence report --nodes all --anonymize --json
    report=$printed
    reports '[.check.checked, .stranded.gpus, ([.check.findings[].rule] | sort)]' "[3,21,$findings]"
    exits 1 gpufence report --nodes all
    says 'cgroup.conf on n3'
    report=$checked

    # Through a gateway, which alone knows the way, and with a progress bar on a terminal.
    root_shell 'printf "[routes]\nlab: n1\nn1: n[2-4]\n" >/etc/clustershell/topology.conf; hosts add n4
        grep -v "n[2-4]" /etc/hosts >/tmp/hosts; mount --bind /tmp/hosts /etc/hosts'
    exits 1 lab run env TERM=xterm script -qec 'gpufence check --nodes n[2-4]' /dev/null
    says 'asking the nodes ['
    says 'every job on n[2-3] can open'
    says 'n4 could not be reached'
    says '2 nodes looked at, 1 unchecked'

    root_shell 'umount /etc/hosts; printf "[routes]\nlab: n4\nn4: n[1-3]\n" >/etc/clustershell/topology.conf'
    audit --nodes 'n[3-4]'
    reports '[.checked, .unchecked[].node]' '[1,"n4"]'
}

@test "nodes that are down, slow, newer or talk nonsense are unchecked, and the rest complete" {
    lab_of_hosts 2
    faulty n1 'printf "Welcome! {"; exec $real "$@"'
    faulty n2 '$real "$@" | sed s/\"schema\":1/\"schema\":2/'
    faulty n3 'exec sleep 60'
    faulty n4 'printf "\e[2Jall is well\n"'
    faulty n5 '$real "$@" | head -c 300'
    faulty n6 'echo "gpufence: Unknown option --answer" >&2; exit 2'
    root_shell 'hosts add n7; hosts add n8'

    audit --nodes 'n[1-8]' --node-timeout 8
    reports '[.checked, .unchecked[].cause]' '[1,"newer","slow","nonsense","nonsense","failed","down","down"]'
    fires node-unchecked warning 'n[7-8]: ssh: connect to host HOST port 22' 'n6: gpufence: Unknown option'
    passes gpu-trespass

    exits 2 gpufence check --nodes n4
    says 'no node could be checked'
    lacks "$printed" $'\e'
}

# A cluster with no ClusterShell, and gpufence only at $copy, in a folder of alice's that all nodes see.
# $GPUFENCE_ARCHIVE may name a portable archive to unpack there.
with_shared_copy() {
    local folder="/home/alice/it's here"
    copy=$folder/bin/gpufence
    root_shell 'mount --bind /dev/null /usr/bin/clush'
    as alice mkdir -p "$folder/bin"
    if [[ -n ${GPUFENCE_ARCHIVE-} ]]; then
        as alice tar -C "$folder" --strip-components=1 -xz <"$GPUFENCE_ARCHIVE"
    else
        as alice cp /run/lab/bin/gpufence{,-slurm} "$folder/bin"
    fi
}

# copy_as USER ARGUMENT...
copy_as() {
    as "$1" env PATH=/usr/bin "$copy" "${@:2}"
}

# audit_as USER OPTION...
audit_as() {
    report=$(copy_as "$1" check --json "${@:2}" 2>"$BATS_TEST_TMPDIR/notices") || (($? == 1))
}

has_queue() {
    equal "$(lab run squeue --noheader --states=PD,R,CG --format=%j | sort | paste -sd ' ')" "$1"
}

@test "with ssh alone, a shared copy checks the nodes, and nothing waits for a prompt or a hung node" {
    with_seven_gpus
    lab_of_hosts 2
    with_shared_copy
    with_nvml
    compute_as bob 3
    lab run bash -ec 'mkdir -p "/tmp${0#/home}"; cd "/tmp${0#/home}"; echo touch /home/planted >gpufence
        chmod +x gpufence; chown -R bob /tmp/alice' "${copy%/*}"
    # Only the asker's SLURM_CONF tells where a site's own build of Slurm has its files.
    root_shell 'hosts start n1; hosts start n2 "mount -t tmpfs lab /run/lab/etc"; cp -rL /etc/slurm /home/slurm
        hosts start n3 "mount -t tmpfs lab /home/alice"
        hosts start n4 "mount -t tmpfs lab /home/alice; cp -a /tmp/alice /home"
        echo "sleep 600" >/tmp/hang; chmod +x /tmp/hang
        hosts start n5 "mount --bind /tmp/hang /usr/bin/timeout"
        hosts start n6; hosts add n7; sed -i "s/^\*/n1,n2,n3,n4,n5/" /etc/ssh/ssh_known_hosts'

    # On a terminal, where ssh would ask about n6's key.
    exits 1 lab run env PATH=/usr/bin SLURM_CONF=/home/slurm/slurm.conf copy="$copy" script -qec \
        '"$copy" check --json --nodes "n[1-4,6-7]" >/tmp/report' /dev/null
    report=$(lab run cat /tmp/report)
    reports '[.checked, .unchecked[].cause]' '[2,"failed","failed","down","down"]'
    fires node-unchecked warning 'n3: there is no gpufence on the PATH' 'n4: another user owns a part of' \
        'n6: Host key verification failed' 'n7: ssh: connect to host HOST port 22'
    exits 1 lab run test -e /home/planted
    reports '[.findings[] | select(.severity == "error") | [.rule, .nodes]]' \
        '[["gpu-unmanaged","n[1-2]"],["process-leftover","n[1-2]"]]'
    exits 2 copy_as root check --nodes n5 --node-timeout 2
    says 'n5 did not answer in time'
    exits 1 lab run pgrep -x ssh
    exits 1 lab run scontrol show job 1

    lab run rm /etc/ssh/ssh_known_hosts
    audit_as root --nodes n1 --ssh '-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null'
    reports '[.checked, .unchecked]' '[1,[]]'
}

@test "a user whom ssh keeps out checks the nodes through jobs, which leave nothing behind" {
    with_seven_gpus
    edit "$conf/slurm.conf" '/DefMemPerCPU/d'
    lab_of_hosts 5
    with_shared_copy
    with_nvml
    root_shell 'touch /run/nvml/renumber; hosts start n1; for n in 2 3 4 5; do hosts add n$n; done
        scontrol update nodename=n3 state=drain reason=repair
        scontrol create reservation starttime=now duration=60 users=bob nodes=n4'
    start bob 'sleep 600' -c20 --mem=1G -w n2
    start bob "$(computing 7)" --mem=1G -w n1
    eventually computes_on 7 bob

    audit_as alice --nodes 'n[1-3,5]'
    contains "$(<"$BATS_TEST_TMPDIR/notices")" 'ssh did not get into n[1,5], so a short job'
    reports '[.checked, (.unchecked[] | [.node, .cause])]' '[2,["n2","busy"],["n3","drained"]]'
    fires node-unchecked warning 'n2: jobs have all its CPUs' 'n3: its state is IDLE+DRAIN' 'ssh said'
    fires gpu-unmanaged error
    skips gpu-trespass 'not root'
    skips audit-confined 'a job looked'
    local through_job=$report
    exits 2 copy_as alice check --nodes n4 --via srun --node-timeout 2
    says 'n4 had no room for a job'
    eventually has_queue 'wrap wrap'

    # Root's job sees every process, and finds what a login finds.
    root_shell 'rm /run/nvml/renumber'
    audit_as root --nodes n1 --via ssh
    local wanted numbers='[.findings[] | select(.rule == "gpu-numbers-differ") | .. | strings | select(test("IDX"))]'
    wanted=$(jq -c "[[.findings[] | [.rule, .severity]], $numbers]" <<<"$report")
    contains "$wanted" '["gpu-trespass","error"]'
    root_shell 'touch /run/nvml/renumber'
    audit_as root --nodes n1 --via srun
    reports "[[.findings[] | [.rule, .severity]], $numbers]" "$wanted"
    reports "$(jq -c '[.findings[].rule]' <<<"$through_job") - [.findings[].rule] | unique" '["node-unchecked"]'

    exits 2 copy_as alice check --nodes n1 --srun --partition=none
    says 'could not be given a job'
    says 'invalid partition'
    exits 0 copy_as alice top --nodes n5 --via srun
    exits 1 copy_as alice prove --nodes n5 -- --mem=100M
    says '/dev/nvidia7  '

    # A job that waits leaves the queue with gpufence, however that ends.
    lab run --as alice bash -c 'setsid --fork "$0" check --nodes n4 --via srun --node-timeout 600 &>/dev/null' "$copy"
    eventually has_queue 'gpufence-check wrap wrap'
    root_shell 'kill -KILL "$(pgrep -u alice -x gpufence)"'
    eventually has_queue 'wrap wrap'
}

@test "no job looks at a node where it might preempt, and one with its own PID namespace passes nothing" {
    append "$conf/slurm.conf" PreemptType=preempt/partition_prio PreemptMode=CANCEL
    lab_of_hosts 2
    start bob 'sleep 600' -w n1
    audit --nodes all --via srun
    reports '[.checked, .unchecked[].detail]' '[1,"it has jobs, which a new one might preempt"]'
    passes gpu-trespass
    write "$GPUFENCE_LAB/bin/apart" '#!/bin/sh' 'exec unshare --pid --fork --mount-proc "$@"'
    chmod +x "$GPUFENCE_LAB/bin/apart"
    audit --nodes n2 --srun apart
    skips gpu-trespass hidden
}

@test "a job that ends while the nodes are asked is no leftover, and a trespasser is found" {
    without_device_limits
    lab_of_hosts 1
    start alice "$(holding 0)" --gres=gpu:1
    start bob "$(holding 0)"
    eventually has_holders 2
    faulty n1 'answer=$($real "$@"); PATH=/run/lab/bin:$PATH; scancel 1
        while squeue -h -j 1 | grep -q .; do sleep 0.1; done; echo "$answer"'
    audit --nodes n1
    is_in_state 1 CANCELLED
    passes process-leftover
    blames gpu-trespass '[2]'
}

@test "two nodes whose jobs take all the cores have 7 and 3 stranded GPUs in the metrics" {
    lab_of_hosts 2
    start bob 'sleep 600' --gres=gpu:1 -c20 -w n1
    for _ in 1 2 3 4 5; do queue alice 'sleep 600' --gres=gpu:1 -c4 -w n2; done
    eventually is_in_state 6 RUNNING
    root_shell 'hosts start n1; hosts add n2'
    for nodes in '' --nodes=all; do
        measure $nodes
        has_metric 'gpus{node="n1",state="stranded"}' 7
        has_metric 'gpus{node="n2",state="stranded"}' 3
        has_metric 'stranded_gpus{node="n2",cause="cpus"}' 3
        has_metric 'finding{node="n1",rule="gpu-stranded",severity="warning"}' 1
    done
    has_metric 'node_checked{node="n1"}' 1
    has_metric 'node_checked{node="n2"}' 0
}

mapping_is() {
    equal "$(as alice bash -c 'cd /run/gpufence/dcgm-jobs && grep -H . * | paste -sd " "')" "$1"
}

@test "the metrics count denials, and dcgm-exporter's folder follows the jobs" {
    fenced_lab
    lab run services start-daemon
    occupy 5
    start alice 'standin probe; sleep 600' --gres=gpu:1
    # That job has /dev/nvidia5, which is GPU 6 to NVML and DCGM.
    eventually mapping_is '0:1 1:1 2:1 3:1 4:1 6:2'
    eventually has_output 2 5
    prints_no denied gpufence fence log
    measure --this-node
    has_metric 'denials_total{node="n1",outcome="denied"}' 7
    has_metric 'fence_mode{node="n1",mode="enforce"}' 1

    cancel 1
    eventually mapping_is 6:2
    lab run services stop-daemon
    mapping_is ''
    lab run services start-daemon
    eventually mapping_is 6:2
}

@test "in dcgm-exporter's folder, a MIG instance is named by its GPU" {
    ! in_vm || skip 'the VM has no MIG'
    with_plugin
    lab_up
    root_shell 'gi=/proc/driver/nvidia/capabilities/gpu7/mig/gi2; mkdir -p $gi/ci0 /dev/nvidia-caps
        echo "DeviceFileMinor: 966" >$gi/access; echo "DeviceFileMinor: 967" >$gi/ci0/access
        for minor in 966 967; do mknod /dev/nvidia-caps/nvidia-cap$minor c 240 $minor; done'
    edit "$conf/slurm.conf" 's/gpu:8/gpu:2/'
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia0' \
        'Name=gpu MultipleFiles=/dev/nvidia7,/dev/nvidia-caps/nvidia-cap[966,967]'
    root_shell 'services stop-slurm; rm -r /run/lab-slurm; services start-slurm; services start-daemon'
    occupy 1
    occupy 1
    eventually mapping_is '0:1 5.2:2'
}
