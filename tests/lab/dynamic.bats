#!/usr/bin/env bats
# Dynamic nodes on real Slurm. n1 is in slurm.conf, with 20 CPUs and 4 GPUs.

# shellcheck source=SCRIPTDIR/../helpers/policy.bash
source "$BATS_TEST_DIRNAME/../helpers/policy.bash"

setup_file() {
    local why
    why=$(lab possible 2>&1) || skip "$why"
    prepare_lab "$BATS_FILE_TMPDIR"
    edit "$conf/slurm.conf" 's/gpu:8/gpu:4/'
    append "$conf/slurm.conf" MaxNodeCount=8 TreeWidth=65533 SlurmdPort=17009 \
        'NodeSet=pods Feature=pod' 'PartitionName=pods Nodes=pods'
    write "$conf/gres.conf" 'NodeName=n1 Name=gpu File=/dev/nvidia[0-3]' \
        'NodeName=d1 Name=gpu File=/dev/nvidia[4-7]'
    lab_up
    policy 'no_gpu = reject' 'stranding = reject'
}

teardown_file() {
    [[ -z ${GPUFENCE_LAB-} ]] || lab down
}

setup() {
    :
}

teardown() {
    [[ -n ${BATS_TEST_COMPLETED-} ]] || tail -n 12 "$GPUFENCE_LAB/log/slurmctld.log"
    remove_node
}

remove_node() {
    cancel_all
    lab run pkill --full '^slurmd -D -Z' || true
    eventually root_shell '! pgrep --full "^slurmd -D -Z"'
    eventually forget_node
}

forget_node() {
    lab run scontrol delete nodename=d1 || true
    ! has_state .
}

has_state() {
    lab run scontrol show node d1 | grep -E "State=.*$1"
}

# registers CORES GRES STATE
registers() {
    root_shell "setsid --fork slurmd -D -Z -N d1 --conf \
        'CPUs=$1 Sockets=1 CoresPerSocket=$1 ThreadsPerCore=1 RealMemory=256000 Feature=pod $2' &>/dev/null </dev/null"
    eventually has_state "$3"
}

submit() {
    as alice sbatch --begin=now+1hour "$@" --wrap true
}

is_refused() {
    contains "$(submit "$@" 2>&1)" 'error: gpufence:'
}

signal_helper() {
    lab run pkill "-$1" --full 'gpufence-slurm .* watch-nodes$'
}

has_helpers() {
    equal "$(lab run pgrep --count --full 'gpufence-slurm .* watch-nodes$')" "$1"
}

check() {
    report=$(gpufence check --json) || (($? == 1))
}

@test "the policy follows a dynamic node as it comes and goes" {
    is_refused --gres=gpu:1 -c20
    signal_helper STOP
    registers 64 Gres=gpu:4 IDLE
    exits 0 submit --gres=gpu:1 -c20
    grep 'accepted unjudged: not all dynamic nodes are known' "$GPUFENCE_LAB/log/slurmctld.log"
    signal_helper CONT
    eventually is_refused --partition=pods --gres=gpu:1 -c62
    verdicts <<'END'
accept --gres=gpu:1 -c20
accept --partition=pods --gres=gpu:1 -c58
refuse --partition=pods --gres=gpu:1 -c59
refuse --partition=pods -c1
refuse --nodelist=n1 -N1 --gres=gpu:1 -c20
END
    job=$(submit --parsable --gres=gpu:1 -c20)
    equal "$(job_field ExcNodeList)" n1

    lab run scontrol reconfigure
    eventually is_refused --partition=pods --gres=gpu:1 -c62
    eventually has_helpers 1
    signal_helper KILL
    remove_node
    eventually is_refused --gres=gpu:1 -c20
    lab restart
    eventually has_helpers 1
}

@test "check counts a dynamic node and reads its Reason, and stranded sees its GPUs" {
    registers 12 Gres=gpu:4 IDLE
    check
    reports '.summary | [.nodes, .gpu_nodes, .gpus]' '[2,2,8]'
    passes gpu-unregistered
    passes node-out-of-service
    lab run scontrol update nodename=d1 state=drain reason='new fans'
    check
    fires node-out-of-service note d1 'Reason=new fans'
    lab run scontrol update nodename=d1 state=resume

    # Each of these leaves enough alone, and the two together do not.
    start alice 'sleep 600' --nodelist=d1 --gres=gpu:1 -c6
    start alice 'sleep 600' --nodelist=d1 --gres=gpu:1 -c6
    report=$(gpufence stranded --json)
    reports .stranded_gpus 2
}

@test "a node that registers without its GPUs, or with too many, is found" {
    registers 8 '' IDLE
    check
    fires gpu-unregistered error 'd1 registered with no GPU' "add Gres=gpu:4 to the node's slurmd --conf"
    remove_node
    registers 8 Gres=gpu:5 INVALID_REG
    check
    fires node-out-of-service error 'd1: slurmd found 4 GPUs, and the controller expects 5' 'slurmd --conf' \
        'scontrol update nodename=d1 state=resume'
}
