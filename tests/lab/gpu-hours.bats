#!/usr/bin/env bats
# gpufence usage, with real jobs and a real slurmdbd.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"

sql() {
    lab run mariadb --no-defaults --socket=/run/lab-database/socket slurm_acct_db --execute "$1"
}

count() {
    report=$(lab run --as alice gpufence usage --json "$@")
}

hours() {
    reports '[.users[0].name] + [.users[] | [.given_gpu_hours, .used_gpu_hours, .idle_gpu_hours]]' "$1"
}

are_recorded() {
    equal "$(lab run sacct -anP -S now-1hour -o JobID,State | grep -c COMPLETED)" "$1"
}

@test "GPU-hours from slurmdbd, with steps on later days and an account that poses as a record" {
    ! in_vm || skip 'the VM has no slurmdbd'
    [[ -z ${GPUFENCE_SLURM-} || -e $GPUFENCE_SLURM/sbin/slurmdbd ]] || skip 'that Slurm has no slurmdbd'
    lab_up
    lab run bash -c "$(sed 's|TRES=gres/gpu|&\\,gres/gpuutil|' "$top/lab/accounting")" accounting
    lab run bash -ec 'sacctmgr -i add account physics; sacctmgr -i add user alice account=physics'
    eventually lab run bash -c 'scontrol show assoc_mgr | grep UserName=alice'
    queue alice 'srun true; srun true' --gres=gpu:2 --account=physics
    queue bob true --gres=gpu:1 --account=$'x|y\nJobID|Start|End|NodeList|AllocTRES\n9|1772323200|None|n1|cpu=1,gres/gpu=8'
    eventually are_recorded 6
    count
    reports '[.jobs, ([.users[].name] | sort), ([.accounts[].name[:7]] | sort)]' \
        '[2,["alice","bob"],["physics","x?y?job"]]'

    # The lab's Slurm has no NVML to measure with, so the loads are put where slurmstepd would have
    # them stored. Job 1 then ran for 50 hours after a wait of 30, with its two steps a day apart.
    local t=$((EPOCHSECONDS - 60 * 3600)) load="(select concat(id, '=') from tres_table where name = 'gpuutil')"
    sql "update lab_job_table set time_submit = $t - 108000, time_eligible = $t - 108000, time_start = $t,
            time_end = $t + if(id_job = 1, 50, 2) * 3600;
        update lab_step_table s join lab_job_table j using (job_db_inx) set s.time_start = j.time_start,
            s.time_end = j.time_end, tres_usage_in_tot = concat($load, 0);
        update lab_step_table set time_start = $t + id_step * 40 * 3600, time_end = $t + (id_step * 40 + 10) * 3600,
            tres_usage_in_tot = concat($load, 100 + id_step * 100) where id_step in (0, 1)"
    lab run bash -ec 'sacct -aDP -S now-5days -o JobIDRaw,User,Partition,Eligible,Start,End,Elapsed,NodeList,AllocTRES,ReqTRES,TRESUsageInTot >/tmp/table
        sacct -a -S now-5days --json >/tmp/json; scontrol show node >/tmp/nodes'
    local inputs
    for inputs in '--since 5d' '/tmp/table /tmp/nodes' '/tmp/json /tmp/nodes'; do
        echo "from $inputs"
        # shellcheck disable=SC2086
        count --slurm-version 24.11.0 $inputs
        hours '["alice",[100,30,70],[2,0,2]]'
        reports .wait_median_seconds 108000
    done
    count --since 5d --slurm-version 22.05.8
    hours '["alice",[100,null,null],[2,null,null]]'
    contains "$(gpufence report --slurm-version 24.11.0)" '30.0 were used'
}
