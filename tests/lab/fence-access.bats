#!/usr/bin/env bats
# Who may open a GPU. Each leak is shown on stock Slurm first.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# bats test_tags=vm
@test "a job opens only its own GPUs, a login none, and root all" {
    open_lab
    equal "$(reach)" "$all_gpus"
    equal "$(reach --gres=gpu:1)" "$all_gpus"
    equal "$(as alice standin probe)" "$all_gpus"

    fence enforce
    equal "$(reach)" none
    occupy 2
    equal "$(reach --gres=gpu:2)" '2 3'
    equal "$(as alice standin probe)" none
    equal "$(lab run standin probe)" "$all_gpus"
    equal "$(lab run srun standin probe)" none
    equal "$(as alice standin try /dev/null /dev/ptmx)" 'null ptmx'
}

@test "a GPU that Slurm does not manage is closed to every job" {
    with_seven_gpus
    with_plugin
    lab_up
    equal "$(reach)" 7
    equal "$(reach --gres=gpu:1)" '0 7'

    fence enforce
    equal "$(reach)" none
    equal "$(reach --gres=gpu:7)" '0 1 2 3 4 5 6'
    exits 0 reach
    says 'was denied /dev/nvidia7, which Slurm does not manage'
}

@test "a container outside every job gets no GPU, even as root, unless the site lists it" {
    open_lab --docker
    equal "$(in_container standin /standin probe)" "$all_gpus"

    settings '[holders]' 'containers = monitor'
    lab run services start-daemon
    fence enforce
    equal "$(in_container standin /standin probe)" none
    equal "$(in_container --pid host standin /standin probe)" none
    logs 'it is in a container outside every job'
    equal "$(in_container --name monitor standin /standin probe)" "$all_gpus"
}

@test "what is below a job's cgroup has its GPUs, and a cgroup of the same name elsewhere has none" {
    fenced_lab
    agent alice --gres=gpu:1
    local cgroup forged
    cgroup=$(job_cgroup "$job")
    probe_in() {
        root_shell "mkdir -p $1; echo \$\$ >$1/cgroup.procs
            exec setpriv --reuid bob unshare --user standin probe"
    }
    equal "$(probe_in "$cgroup/container/a/b")" 0
    forged=$(sed -E 's|(/[^/]+){3}$|/lab-test&|' <<<"$cgroup")
    equal "$(probe_in "$forged")" none
    equal "$(probe_in "${forged%/*}/job_999")" none
}

@test "a user's environment grants nothing" {
    fenced_lab
    local forged=(env 'SLURM_JOB_GPUS=0,1' 'SLURM_STEP_GPUS=0,1' CUDA_VISIBLE_DEVICES=0 SLURMD_NODENAME=x)
    equal "$(as alice "${forged[@]}" srun standin probe)" none
    agent alice --gres=gpu:1
    equal "$(inside "$job" "${forged[*]} srun standin probe")" 0
    equal "$(as alice env SLURM_JOB_ID="$job" standin probe)" none
}

@test "the driver's daemons and monitors pass under a system account, and a name alone does not" {
    fenced_lab
    root_shell 'cp "$(command -v standin)" /tmp/nvidia-persistenced; cp /tmp/nvidia-* /tmp/slurmstepd'
    equal "$(lab run setpriv --reuid daemon /tmp/nvidia-persistenced probe)" "$all_gpus"
    equal "$(lab run setpriv --reuid daemon standin probe)" none
    equal "$(as alice /tmp/nvidia-persistenced probe)" none
    equal "$(as alice srun /tmp/slurmstepd probe)" none
}

@test "NVIDIA's container hook passes, and an MPS server for a user who has a GPU" {
    fenced_lab
    root_shell 'for name in container-cli cuda-mps-control; do
        cp "$(command -v standin)" "/tmp/nvidia-$name"; done; ln -s "$(command -v standin)" /tmp/nvidia-cuda-mps'
    equal "$(lab run standin fork 65534)" none
    equal "$(lab run /tmp/nvidia-container-cli fork 65534)" "$all_gpus"
    equal "$(lab run /tmp/nvidia-container-cli fork 2001)" none

    equal "$(lab run /tmp/nvidia-cuda-mps-control fork 2001)" none
    agent alice --gres=gpu:1
    equal "$(lab run /tmp/nvidia-cuda-mps-control fork 2001)" "$all_gpus"
    equal "$(lab run /tmp/nvidia-cuda-mps-control fork 2002)" none
    equal "$(as alice /tmp/nvidia-cuda-mps-control fork 2001)" none
    equal "$(lab run /tmp/nvidia-cuda-mps fork 2001)" none
}

@test "listed accounts, units and cgroups pass, outside jobs" {
    fenced_lab
    local top_cgroup=/sys/fs/cgroup
    under_cgroup_v2 || top_cgroup+=/unified
    probe_in() {
        root_shell "mkdir -p $top_cgroup/$1; echo \$\$ >$top_cgroup/$1/cgroup.procs
            exec setpriv --reuid alice standin probe"
    }
    equal "$(as bob standin probe) $(probe_in system.slice/watch.service) $(probe_in lab-test/a/b/c)" 'none none none'

    settings '[holders]' 'users = bob' 'units = watch.service' 'cgroups = /lab-test/a'
    fence enforce
    equal "$(as bob standin probe)" "$all_gpus"
    equal "$(probe_in system.slice/watch.service)" "$all_gpus"
    equal "$(probe_in lab-test/a/b/c)" "$all_gpus"
    equal "$(probe_in lab-test/b)" none
    equal "$(as bob srun standin probe)" none
}

@test "own_gpus lets a user reach their own GPUs from outside the job, while it runs" {
    fenced_lab
    occupy 1
    agent alice --gres=gpu:2
    equal "$(as alice standin probe)" none

    settings '[fence]' 'own_gpus = yes'
    fence enforce
    equal "$(as alice standin probe)" '1 2'
    equal "$(reach)" none
    hold_as alice 1
    list_gpus
    reports '[.gpus[].holders[].verdict]' '["entitled"]'
    cancel "$job"
    equal "$(as alice standin probe)" none
}

@test "a card that is set aside is open outside jobs only" {
    with_seven_gpus
    open_lab
    settings '[gpus]' 'set_aside = 0000:a1:00.0@n1; 0000:00:15.0@n1'
    fence enforce
    equal "$(as alice standin probe)" 7
    equal "$(reach)" none
}

# bats test_tags=vm
@test "an ssh login and a unit with its own DeviceAllow get no GPU" {
    in_vm || skip 'it needs systemd'
    open_lab
    lab run systemctl start ssh
    login() {
        lab run ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null alice@localhost "$@"
    }
    equal "$(login standin probe)" "$all_gpus"
    fence enforce
    equal "$(login 'standin probe; standin try /dev/nvidiactl')" $'none\nnvidiactl'
    equal "$(lab run systemd-run --quiet --pipe --uid alice -p 'DeviceAllow=char-nvidia rw' standin probe)" none
    equal "$(lab run systemd-run --quiet --pipe -p ProtectSystem=strict standin probe)" "$all_gpus"
}
