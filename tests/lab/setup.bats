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
    exits 0 gpufence setup --apply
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
