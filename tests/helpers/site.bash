# A healthy cluster made of files: site/ has Slurm's files and saved output, and root/ is its node
# gpu1, captured. Each test breaks one thing.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

gpufence() {
    "$build/src/gpufence" "$@"
}

setup() {
    unset SLURMD_NODENAME SLURM_CONF NO_COLOR
    cd "$BATS_TEST_TMPDIR" || return
    write site/slurm.conf \
        ClusterName=test \
        SlurmctldHost=head \
        ProctrackType=proctrack/cgroup \
        TaskPlugin=task/affinity,task/cgroup \
        SelectType=select/cons_tres \
        SelectTypeParameters=CR_Core_Memory \
        GresTypes=gpu \
        'NodeName=DEFAULT Sockets=2 CoresPerSocket=10 RealMemory=256000' \
        'NodeName=cpu1' \
        'NodeName=gpu1 Gres=gpu:4' \
        'PartitionName=all Nodes=ALL Default=YES' \
        DefMemPerCPU=2000
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia[0-3]'
    write site/cgroup.conf ConstrainCores=yes ConstrainRAMSpace=yes ConstrainDevices=yes

    write root/etc/hostname gpu1
    write root/etc/passwd root:x:0:0::/:/bin/sh alice:x:2001:2001::/:/bin/sh bob:x:2002:2002::/:/bin/sh
    write root/etc/group root:x:0:
    local minor
    for minor in 0 1 2 3; do
        add_gpu "$minor" "0000:1$minor:00.0"
    done
}

audit_node() {
    audit --sysroot root site
}

# audit_use ACTIVITY [OPTION...]: the same, had NVML said that each holder `computes`, or only `holds`.
audit_use() {
    gpufence snapshot --sysroot root site "${@:2}" |
        jq --arg use "$1" '.machine.holders[].holds[].activity = $use' >node.json
    audit node.json
}

add_gpu() {
    write "root/proc/driver/nvidia/gpus/$2/information" $'Model: \t\t NVIDIA A100-SXM4-80GB' \
        $'GPU UUID: \t GPU-feed000'"$1" $'Device Minor: \t '"$1"
    write "root/dev/nvidia$1" ''
}

# add_mig GPU GPU-INSTANCE: with its first compute instance, numbered as the driver numbers them.
add_mig() {
    local folder=root/proc/driver/nvidia/capabilities/gpu$1/mig/gi$2 minor=$((3 + $1 * 135 + $2 * 9))
    write "$folder/access" "DeviceFileMinor: $minor"
    write "$folder/ci0/access" "DeviceFileMinor: $((minor + 1))"
    write "root/dev/nvidia-caps/nvidia-cap$minor" ''
    write "root/dev/nvidia-caps/nvidia-cap$((minor + 1))" ''
}

# add_pci ADDRESS VENDOR [DRIVER]
add_pci() {
    local folder=root/sys/bus/pci/devices/$1
    write "$folder/vendor" "$2"
    write "$folder/class" 0x030200
    [[ -z ${3-} ]] || ln -s "../../drivers/$3" "$folder/driver"
}

# add_render_node MINOR ADDRESS VENDOR
add_render_node() {
    add_pci "$2" "$3" drm
    mkdir -p "root/sys/class/drm/renderD$1"
    ln -s "../../../bus/pci/devices/$2" "root/sys/class/drm/renderD$1/device"
    write "root/dev/dri/renderD$1" ''
}

# add_process PID UID COMMAND CGROUP [DEVICE...]
add_process() {
    local folder=root/proc/$1 descriptor=3 device
    write "$folder/status" $'Name:\t'"$3" $'State:\tS (sleeping)' $'Uid:\t'"$2 $2 $2 $2"
    write "$folder/cgroup" "0::$4"
    ln -s "/usr/bin/$3" "$folder/exe"
    mkdir "$folder/fd"
    for device in "${@:5}"; do
        ln -s "$device" "$folder/fd/$((descriptor++))"
    done
}

in_job() {
    echo "/system.slice/slurmstepd.scope/job_$1/step_batch/user/task_0"
}

in_container() {
    printf '/system.slice/docker-c0ffee%058d.scope' 0
}

# node_record CPUS-IN-USE GRES-IN-USE [MEMORY-IN-USE [GRES]]: gpu1, as scontrol -d prints it.
node_record() {
    write site/nodes.txt \
        'NodeName=gpu1 Arch=x86_64 CoresPerSocket=10' \
        "   CPUAlloc=$1 CPUEfctv=20 CPUTot=20 CPULoad=0.02" \
        "   Gres=${4:-gpu:4}" \
        "   GresUsed=$2" \
        '   NodeAddr=gpu1 NodeHostName=gpu1 Version=24.11.5' \
        "   RealMemory=256000 AllocMem=${3:-0} FreeMem=23685 Sockets=2 Boards=1" \
        '   State=MIXED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A' \
        '   Partitions=all' \
        '   CfgTRES=cpu=20,mem=250G,billing=20' \
        '   AllocTRES=' ''
}

# job_record ID USER CPU-IDS GRES [MEMORY [NAME]]: one more running job on gpu1.
job_record() {
    local uid=2001
    [[ $2 == alice ]] || uid=2002
    append site/jobs.txt \
        "JobId=$1 JobName=${6:-train}" \
        "   UserId=$2($uid) GroupId=$2($uid) MCS_label=N/A" \
        '   Priority=100 Nice=0 Account=(null) QOS=(null)' \
        '   JobState=RUNNING Reason=None Dependency=(null)' \
        '   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0' \
        '   Partition=all AllocNode:Sid=head:1' \
        '   NodeList=gpu1' \
        '   NumNodes=1 NumCPUs=2 NumTasks=1 CPUs/Task=2 ReqB:S:C:T=0:0:*:*' \
        "     Nodes=gpu1 CPU_IDs=$3 Mem=${5:-4000} GRES=$4" \
        '   MinCPUsNode=2 MinMemoryCPU=2000M MinTmpDiskNode=0' \
        "   WorkDir=/home/$2" \
        '   StdOut=/dev/null' ''
}

# alice's job 7 has the first GPU, and bob's job 8 has none.
two_jobs() {
    node_record 4 'gpu:1(IDX:0)'
    job_record 7 alice 0-1 'gpu:1(IDX:0)'
    job_record 8 bob 2-3 ''
}

with_shards() {
    edit site/slurm.conf 's/^GresTypes=gpu/&,shard/; s/Gres=gpu:4/&,shard:8/'
}

settings() {
    write root/etc/gpufence/gpufence.conf "$@"
}
