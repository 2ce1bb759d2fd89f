#!/usr/bin/env bats
# The submit plugin in a real slurmctld. The node has 20 CPUs, 8 GPUs and 256000 MiB.

# shellcheck source=SCRIPTDIR/../helpers/policy.bash
source "$BATS_TEST_DIRNAME/../helpers/policy.bash"

# bats test_tags=vm
@test "sbatch, srun and salloc get the right verdict, in each way to ask" {
    local command advice='gpufence: 1 GPU with 20 CPUs leaves 7 GPUs unusable; ask for at most 6 CPUs, or for 8 GPUs'
    lab_up
    exits 0 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    lacks "$printed" gpufence

    policy 'no_gpu = reject' 'stranding = reject'
    for command in 'sbatch --wrap true' 'srun true' 'salloc true'; do
        # shellcheck disable=SC2086 # the command has arguments
        exits 1 as alice ${command/ / --gres=gpu:1 -c20 }
        says "$advice"
    done
    verdicts <<'END'
accept --gres=gpu:1 -c6
refuse --gres=gpu:1 -c7
refuse --gres=none
accept --gpus=2 -n4 -c2
refuse --gpus=2 --cpus-per-gpu=5
accept --gpus-per-task=1 -n4 -c3
refuse --gpus-per-task=1 -n4 -c4
refuse --gpus=2 --ntasks-per-gpu=5
refuse --gpus-per-node=1 --mem=0
END

    policy 'stranding = reserve'
    exits 0 as alice srun --gres=gpu:1 -c4 sh -c 'scontrol -d show job $SLURM_JOB_ID'
    says 'sparecpu'
    exits 1 as alice scontrol update job=1 MinCPUsNode=20
}

@test "each spelling comes to the same normal form" {
    edit "$conf/slurm.conf" 's/^GresTypes=gpu/&,shard/; s/Gres=gpu:8/Gres=gpu:2080ti:8,shard:32/'
    write "$conf/gres.conf" 'Name=gpu Type=2080ti File=/dev/nvidia[0-7]' 'Name=shard Count=32'
    lab_up
    policy 'no_gpu = reject' 'stranding = reject'
    verdicts <<'END'
refuse -c1
refuse --gres=gpu:0
refuse --exclusive
accept --gres=gpu -c6
refuse --gres=gpu -c7
accept --gres=gpu:2080ti:2 -c8
refuse --gres=gpu:2080ti:2 -c9
refuse --gres=gpu:2080ti -c7
accept --gres=gpu:8 -c20
accept -G 2080ti:4 -n12
refuse -G 2080ti:4 -n13
accept --gpus-per-node=1 --ntasks-per-node=3 -c2
refuse --gpus-per-node=1 --ntasks-per-node=4 -c2
accept --gres=gpu:1,gpu:2 -c8
refuse --gres=gpu:2,gpu:1 -c8
accept --gpus-per-socket=1 --sockets-per-node=2 -c8
refuse --gpus-per-socket=1 --sockets-per-node=2 -c9
accept --gpus=2 --cpus-per-gpu=4
accept --gpus=2 --ntasks-per-gpu=4
accept -n8 --ntasks-per-gpu=4
accept --gres=gpu:1 --mincpus=6
refuse --gres=gpu:1 --mincpus=7
accept --gres=gpu:1 -n40 --overcommit
accept --gres=shard:1 -c6
refuse --gres=shard:1 -c7
accept --gres=gpu:1 --mem=227328
refuse --gres=gpu:1 --mem=227329
accept --gres=gpu:1 -c2 --mem-per-cpu=100G
refuse --gres=gpu:1 -c2 --mem-per-cpu=120G
accept --gres=gpu:2 --mem-per-gpu=100G
refuse --gres=gpu:2 --mem-per-gpu=120G
accept --gres=gpu:8 --mem=0
warn --gres=gpu:1 -c20 --exclusive
accept --gres=gpu:8 --exclusive
refuse --gres=gpu:1 -c20 --exclusive=user
refuse --gres=gpu:1 -c7 --array=1-3
accept --gres=gpu:1 -c2 : --gres=gpu:1 -c6
refuse --gres=gpu:1 -c2 : --gres=gpu:1 -c7
END
    change_policy 'no_gpu = allow' 'stranding = reject' 'strict = yes'
    verdicts <<'END'
refuse --gres=gpu:1 --exclusive
accept --gres=gpu:8 --exclusive
accept --exclusive
END
}

@test "defaults, threads, partition lists, constraints and mixed nodes are followed" {
    with_mixed_nodes
    lab_up
    policy 'no_gpu = reject' 'stranding = reject' '[partition all]' 'stranding = warn'
    verdicts <<'END'
accept -Cnew --gres=gpu:1 -c26
refuse -Cnew --gres=gpu:1 -c27
accept -Cnew --gres=gpu:1 -c13 --hint=nomultithread
refuse -Cnew --gres=gpu:1 -c14 --hint=nomultithread
refuse -Cnew --gres=gpu:1 -n14 --ntasks-per-core=1
accept --gres=gpu:2 -c28
refuse --gres=gpu:a100:3 -c31
accept --gres=gpu:a100:3 -c30
accept --gres=gpu:1 --mem=60000
refuse --gres=gpu:1 --mem=55000 -Cnew
refuse --gres=gpu:1 --mem=55000 -N1 -wn1
accept --gres=gpu:1 --mem=55000 -Cnew|old
warn -pcapped --gres=gpu:1 --mem=48000
accept -pcapped --gres=gpu:1 -c7 --mem-per-cpu=2000 -n2
refuse -pcapped --gres=gpu:1 -c7 --mem-per-cpu=4001 -n2
refuse -pcapped --gres=gpu:1 -N2 -n56
refuse -pgpu -c2
accept -pall -c2
accept -pcpu -c24
warn -pall --gres=gpu:1 -c32
END
    queue alice true --hold -pgpu,cpu
    equal "$(job_field Partition)" cpu

    # Slurm would fill the first node, and strand its GPUs.
    start bob 'sleep 100' -pall -Cnew -N2 -n40 --gres=gpu:1
    equal "$(lab run scontrol -d show job "$job" | grep -c 'CPU_IDs=0-31 ')" 1
    cancel "$job"
    start bob 'sleep 100' -pgpu -Cnew -N2 -n40 --gres=gpu:1
    install "$top/lab/allocations.awk" "$GPUFENCE_LAB/bin"
    equal "$(root_shell "scontrol -d show job $job | awk -f /run/lab/bin/allocations.awk" | cut -d ' ' -f 3 | xargs)" '20 20'
}

@test "it warns by default, beside a Lua plugin, and follows a reconfigure" {
    lab_up
    write "$conf/job_submit.lua" \
        'function slurm_job_submit(job) slurm.log_user("from Lua") job.comment = "seen" return 0 end' \
        'function slurm_job_modify() return 0 end'
    append "$conf/slurm.conf" JobSubmitPlugins=lua
    policy
    exits 0 as alice srun --gres=gpu:1 -c7 sh -c 'squeue --noheader --format=%k/%C'
    says 'srun: from Lua'
    says 'srun: gpufence: 1 GPU with 7 CPUs leaves 1 GPU unusable; ask for at most 6 CPUs, or for 2 GPUs'
    says seen/7
    exits 0 as alice salloc true
    says 'salloc: gpufence: partition gpu is for jobs with GPUs'

    edit "$conf/slurm.conf" 's/^PartitionName=gpu.*/& DefCpuPerGPU=8/'
    change_policy 'stranding = reject' 'exempt_users = bob' 'exempt_accounts = ops' \
        'exempt_reservations = course'
    lab run scontrol create reservation=course users=alice start=now+1hour duration=10 nodes=n1
    verdicts <<'END'
refuse --gres=gpu:1
accept --gres=gpu:1 -c6
accept --gres=gpu:1 --account=OPS
accept --gres=gpu:1 --reservation=course
END
    exits 0 as bob sbatch --hold --gres=gpu:1 --wrap true
}

@test "a broken gpufence.conf or an unknown partition stops no job, and is logged" {
    local log=$GPUFENCE_LAB/log/slurmctld.log
    lab_up
    policy 'stranding = reject'
    lab run scontrol create partition=new nodes=n1
    exits 0 as alice sbatch --hold -pnew --gres=gpu:1 -c20 --wrap true
    contains "$(<"$log")" 'accepted unjudged: slurm.conf has no partition new'

    change_policy 'stranding = rejetc'
    if lab run slurmd -V | awk '{ exit $2 < "23.11" }'; then
        # From 23.11 a reconfigure starts slurmctld anew.
        exits 0 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    else
        exits 1 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
        contains "$(<"$log")" 'keeping the last good settings'
        lab restart
        exits 0 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    fi
    contains "$(<"$log")" 'stranding = rejetc: expected one of allow,warn,reject,reserve; accepting every job'
}

@test "scontrol update is no way round" {
    local change
    append "$conf/slurm.conf" 'PartitionName=open Nodes=n1'
    lab_up
    queue alice true --hold --gres=gpu:1
    as alice scontrol update job="$job" MinCPUsNode=20
    equal "$(job_field MinCPUsNode)" 20

    policy 'stranding = reject' '[partition open]' 'stranding = allow'
    queue alice true --begin=now+1hour --gres=gpu:2
    for change in MinCPUsNode=20 NumCPUs=20 CPUsPerTask=20 NumTasks=20 TasksPerNode=20 Gres=gpu:1 \
        MinMemoryNode=0 MinMemoryCPU=200000 CpusPerTres=gpu:10 Partition=gpu,open; do
        exits 1 as alice scontrol update job="$job" "$change"
        says 'denied'
    done
    as alice scontrol update job="$job" TimeLimit=5 Name=other Nice=5
    exits 1 as alice scontrol update job="$job" Partition=gpu
    lab run scontrol update job="$job" MinCPUsNode=20
    queue alice true --hold --gres=gpu:2 -popen
    as alice scontrol update job="$job" Partition=open MinCPUsNode=20
    as alice scontrol release "$job"
}

@test "the plugin exports only what Slurm looks for, and is never unloaded" {
    equal "$(nm -D --defined-only --format=just-symbols "$build/src/job_submit_gpufence.so" | xargs)" \
        'fini gf_fails_open init job_modify job_submit plugin_name plugin_type plugin_version'
    exits 0 readelf --dynamic "$build/src/job_submit_gpufence.so"
    says NODELETE
    lacks "$printed" libgio
}
