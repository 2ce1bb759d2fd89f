#!/usr/bin/env bats
# `setup` and `check`, against what real Slurm makes of the lines.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

@test "setup closes a leak, for the cluster or for some nodes, and --remove leaves stock Slurm" {
    without_device_limits
    lab_up
    cp -r "$conf" "$BATS_TEST_TMPDIR/stock"
    equal "$(reach)" "$all_gpus"

    exits 0 gpufence setup enforce --nodes n1 --apply
    exits 0 gpufence setup --nodes n1
    says 'on n1: systemctl restart slurmd'
    lab restart
    fence enforce
    equal "$(reach --gres=gpu:1)" 0
    exits 0 gpufence setup --nodes n1
    lacks "$printed" systemctl

    occupy 1
    local earlier=$job
    settings '[fence]' 'mode = enforce' '[submit]' 'stranding = reserve'
    exits 0 gpufence setup --only fence,submit --apply
    lab restart
    start bob 'sleep 600' --gres=gpu:1 --cpus-per-task=6
    local charged=$job
    contains "$(lab run scontrol show job "$charged")" sparecpu:4
    equal "$(reach --gres=gpu:2)" '2 3'

    exits 1 gpufence setup --remove
    says 'The spare GRES stay'
    fence off
    lab restart
    equal "$(as bob srun --quiet --overlap --jobid "$charged" hostname)" lab
    cancel "$charged"
    exits 0 gpufence setup --remove
    lab restart
    diff --recursive "$BATS_TEST_TMPDIR/stock" "$conf"
    equal "$(reach)" "$all_gpus"
    is_in_state "$earlier" RUNNING
}

# The minors that CUDA would use in a job's script, and then in a new step of it.
cuda_in() {
    inside "$1" 'standin cuda; srun --quiet standin cuda' | xargs
}

# bats test_tags=vm
@test "ConstrainDevices comes only under fenced jobs, and goes only under none" {
    open_lab
    fence audit
    cp "$conf/cgroup.conf" "$BATS_TEST_TMPDIR"
    occupy 1
    local first=$job
    agent alice --gres=gpu:1
    local unfenced=$job
    exits 0 gpufence setup enforce --only fence,devices
    says "$unfenced, which started unfenced"
    fence enforce
    exits 1 gpufence setup enforce --only fence,devices --apply
    cmp {"$conf","$BATS_TEST_TMPDIR"}/cgroup.conf
    agent alice --gres=gpu:1
    local fenced=$job
    equal "$(cuda_in "$unfenced") $(cuda_in "$fenced")" '1 1 2 2'

    cancel "$first"
    cancel "$unfenced"
    exits 0 gpufence setup enforce --only devices --apply
    equal "$(cuda_in "$fenced")" '2 2'
    # Slurm's own numbers are wrong until the restart, for new jobs too. These get GPUs 0, 1 and 3.
    equal "$(as alice srun --quiet --gres=gpu:3 standin cuda)" '0 1 3'
    lab restart
    equal "$(cuda_in "$fenced") $(cuda_in "$fenced")" '2 2 2 2'

    exits 0 gpufence setup --remove
    says 'ConstrainDevices=yes stays'
    fence off
    lab restart
    equal "$(cuda_in "$fenced")" '2 2'
    equal "$(reach --gres=gpu:1)" 0
    cancel "$fenced"
    exits 0 gpufence setup --remove --only devices
    cmp {"$conf","$BATS_TEST_TMPDIR"}/cgroup.conf
}

# bats test_tags=vm
@test "without that wait, stock Slurm takes the GPU of a running job under cgroup v2" {
    under_cgroup_v2 || skip "under cgroup v1 a script stays outside its later steps' filter"
    without_device_limits
    lab_up
    occupy 1
    agent alice --gres=gpu:1
    local earlier=$job
    equal "$(cuda_in "$earlier")" '1 1'
    append "$conf/cgroup.conf" ConstrainDevices=yes
    lab restart
    equal "$(inside "$earlier" 'srun --quiet standin cuda; standin cuda' | xargs)" '1 none'

    agent alice --gres=gpu:1
    equal "$(cuda_in "$job")" '2 2'
    without_device_limits
    lab restart
    equal "$(cuda_in "$job")" '2 none'
}

@test "task/cgroup comes in two rounds where steps would wake a constraint in between" {
    edit "$conf/slurm.conf" 's|task/cgroup|task/none|'
    lab_up
    agent alice --mem=100
    exits 0 gpufence setup enforce --apply
    if lab run slurmd -V | awk '{ exit $2 >= "23.02" }'; then
        says 'Once every slurmd is restarted'
        lacks "$(inside "$job" 'srun --quiet cat /proc/self/cgroup' | grep -E 'memory|cpuset')" job_
        lab restart
        exits 0 gpufence setup enforce --apply
    fi
    lab restart
    equal "$(reach --gres=gpu:1)" 0
    exits 0 as alice srun --quiet --mem=100 bash -c 'head -c 200M /dev/zero | tail | wc -c'
    says 209715200
}

@test "ConstrainDevices waits while a job could start unfenced, or nothing is known" {
    open_lab
    start bob 'sleep 600' -c20
    queue alice true --gres=gpu:1
    eventually root_shell 'squeue --noheader --format=%r | grep Resources'
    exits 1 gpufence setup enforce --only devices --apply
    says 'could start on n1'
    fence enforce
    lab run services stop-controller
    exits 1 gpufence setup enforce --only devices --apply
    says 'not known which jobs run'
    lab run services start-controller
    exits 0 gpufence setup enforce --only devices --apply
    says +ConstrainDevices=yes
}

@test "a node whose package is removed runs jobs as before, and leaves the shared files alone" {
    ! in_vm || skip "the VM's gpufence is installed"
    with_second_node
    edit "$conf/slurm.conf" '/^NodeName=n2/s/NodeHostname=lab //'
    without_device_limits
    lab_up
    sed 's|@bindir@|/run/lab/bin|' "$top/packaging/gpufence-unwire.in" >"$GPUFENCE_LAB/unwire"
    exits 0 gpufence setup enforce --only fence --apply
    lab restart
    fence enforce
    cp -r "$conf" "$BATS_TEST_TMPDIR/wired"
    agent alice --gres=gpu:1 --nodelist=n1
    local first=$job
    agent alice --gres=gpu:1 --nodelist=n1
    exits 1 lab run sh /run/lab/unwire fence
    says 'cannot be removed yet'
    cancel "$first"
    cancel "$job"
    eventually has_no_entry
    exits 0 lab run sh /run/lab/unwire fence
    diff --recursive "$BATS_TEST_TMPDIR/wired" "$conf"
    rm "$GPUFENCE_LAB"/bin/{spank_gpufence.so,gpufence-hook}
    equal "$(as alice srun --quiet --gres=gpu:1 standin cuda)" 0
    lab restart
    equal "$(as alice srun --quiet --gres=gpu:1 standin cuda)" 0
    is_not_drained
}

@test "other nodes are asked whether their jobs are fenced" {
    ! in_vm || skip 'the VM is one host'
    with_second_node
    edit "$conf/slurm.conf" '/^NodeName=n2/s/NodeHostname=lab //'
    fenced_lab
    install -t "$GPUFENCE_LAB/bin" "$top/lab/hosts"
    agent alice --gres=gpu:1 --nodelist=n2
    lab run hosts add n2
    exits 1 gpufence setup enforce --only devices --apply
    says 'not every node has said'
    lab run hosts start n2
    exits 0 gpufence setup enforce --only devices --apply
    says +ConstrainDevices=yes
}

@test "on a configless cluster, setup's steps load the plugin" {
    ! in_vm || skip "the VM's slurmd is started by its unit"
    append "$conf/slurm.conf" SlurmctldParameters=enable_configless
    lab_up
    restart_slurmd() {
        lab run services stop-nodes
        root_shell 'setsid slurmd -D -N n1 --conf-server 127.0.0.1 </dev/null &>/dev/null &
            echo $! >/run/daemons/slurmd-n1'
        eventually root_shell ': </dev/tcp/127.0.0.1/17001'
    }
    restart_slurmd
    local step steps
    mapfile -t steps < <(gpufence setup --only fence --apply --json | jq --raw-output '.steps[].do')
    for step in "${steps[@]}"; do
        case $step in
        'systemctl restart slurmd') restart_slurmd ;;
        'systemctl enable --now gpufenced') ;;
        *) root_shell "$step" ;;
        esac
    done
    root_shell 'grep -q spank_gpufence "/proc/$(</run/daemons/slurmd-n1)/maps"'
}

# built_for HEX: makes the lab's submit plugin one that was built for that release.
built_for() {
    local plugin=$GPUFENCE_LAB/bin/job_submit_gpufence.so address section start offset
    read -r address section < <(readelf --wide --dyn-syms "$plugin" | awk '$8 == "plugin_version" { print $2, $7 }')
    read -r start offset < <(readelf --wide --sections "$plugin" | tr -d '[]' | awk -v n="$section" '$1 == n { print $4, $5 }')
    printf '%b' "\x${1:4:2}\x${1:2:2}\x${1:0:2}" |
        dd of="$plugin" bs=1 seek=$((0x$address - 0x$start + 0x$offset)) conv=notrunc status=none
}

@test "slurmctld outlives any upgrade: the policy holds within a series, and beyond it is lifted" {
    lab_up
    settings '[submit]' 'stranding = reject'
    exits 0 gpufence setup --only submit --apply
    lab run services stop-controller
    built_for "$(lab run slurmd -V | awk -F '[ .]' '{ printf "%02x%02x63", $2, $3 }')"
    lab run services start-controller
    exits 1 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    says unusable
    audit
    passes plugin-unloadable

    lab run services stop-controller
    built_for 150801
    lab run services start-controller
    exits 0 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    contains "$(<"$GPUFENCE_LAB/log/slurmctld.log")" 'built for Slurm 21.08; accepting every job'
    audit
    fires plugin-unloadable warning 'accepts every job'
}

@test "a name service that hangs does not hold up slurmctld" {
    lab_up
    with_slow_name
    settings '[submit]' 'stranding = reject' 'exempt_users = nobody-at-all; robert'
    exits 0 gpufence setup --only submit --apply
    lab restart
    exits 0 as bob sbatch --hold --gres=gpu:1 -c20 --wrap true
    contains "$(<"$GPUFENCE_LAB/log/slurmctld.log")" 'still being looked up'

    lab run touch /run/answer
    eventually exits 1 as alice sbatch --hold --gres=gpu:1 -c20 --wrap true
    exits 0 as bob sbatch --hold --gres=gpu:1 -c20 --wrap true
    contains "$(<"$GPUFENCE_LAB/log/slurmctld.log")" 'there is no user nobody-at-all'
}

@test "check finds a submit plugin that is missing or stale before a restart does" {
    local rule=plugin-unloadable folder
    lab_up
    folder=$(lab run scontrol show config | awk '/^PluginDir/ { print $3 }')
    append "$conf/slurm.conf" JobSubmitPlugins=gpufence "PluginDir=$folder:/run/lab/etc/gpufence"
    audit
    fires "$rule" error 'a folder of PluginDir is missing'
    exits 1 lab run sinfo

    mkdir "$conf/gpufence"
    audit
    fires "$rule" error 'will not start again' 'there is no job_submit_gpufence.so'

    cc -shared -fPIC -x c -o "$conf/gpufence/job_submit_gpufence.so" - <<<'
        const char plugin_name[] = "", plugin_type[] = "job_submit/gpufence";
        const unsigned plugin_version = 0x150801;'
    audit
    fires "$rule" error 'will not start again' 'built for Slurm 21.08.1'
    lab run services stop-controller
    exits 1 lab run slurmctld -D
    says 'Incompatible Slurm plugin'

    exits 0 gpufence setup --remove
    lab run services start-controller
    audit
    passes "$rule"
    equal "$(reach --gres=gpu:1)" 0
}
