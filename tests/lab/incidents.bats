#!/usr/bin/env bats
# The five incidents, provoked with real jobs and found by name.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"

apply_patch() {
    gpufence check --diff >"$BATS_TEST_TMPDIR/fix.patch" || (($? == 1))
    patch --strip 1 --directory "$conf" <"$BATS_TEST_TMPDIR/fix.patch"
    lab restart
}

@test "a healthy lab with running GPU jobs has no error or warning" {
    lab_up
    start alice "$(holding 0 1)" --gres=gpu:2 -c4
    start bob "srun standin hold /dev/nvidia2" --gres=gpu:1 -c2
    start bob 'sleep 600' -c2
    eventually has_holders 3
    reports '[.gpus[].holders[] | [.user, .job, .step, .entitled]]' \
        '[["alice",1,"batch",true],["alice",1,"batch",true],["bob",2,"0",true]]'
    exits 0 gpufence check --fail-on warning
    audit
    for rule in gpu-{trespass,unmanaged,double-booked,stranded} container-escaped; do
        passes "$rule"
    done
}

@test "a container escapes its job, and outlives it" {
    lab_up --docker
    with_nvml
    lab run usermod --append --groups docker bob
    start alice 'sleep 600' --gres=gpu:1
    start bob 'docker run --name mine --network none -v /dev/nvidia0:/dev/gpu \
        --device-cgroup-rule "c *:* rw" standin /standin compute /dev/gpu' --gres=gpu:1
    eventually computes_on 0 root
    cancel "$job"
    has_holders 1
    reports '.gpus[0].holders[0] | [.container_name, .entitled]' '["mine",false]'
    audit
    fires container-escaped error /dev/nvidia0 'gave to job 1 (alice)'
    fires docker-group warning bob

    lab run docker rm --force mine
    audit
    passes container-escaped
}

@test "a job that asked for no GPU opens them all, until the patch is applied" {
    without_device_limits
    lab_up
    with_nvml
    equal "$(reach)" '0 1 2 3 4 5 6 7'
    start alice 'sleep 600' --gres=gpu:1
    start bob "$(computing 0)"
    eventually computes_on 0 bob
    audit
    fires devices-unconstrained error
    fires gpu-trespass error 'in job 3' 'gave to job 2 (alice)'

    cancel "$job"
    apply_patch
    equal "$(reach)" none
    exits 0 gpufence check
}

@test "a GPU is given out whole while a shard of it is in use" {
    with_shards
    lab_up
    needs_double_booking
    start alice 'sleep 600' --gres=shard:1
    start alice "$(holding 0)" --gres=shard:1
    queue bob "$(holding 0)" --gres=gpu:1
    audit
    passes gpu-double-booked

    cancel 1
    eventually is_in_state 3 RUNNING
    audit
    fires gpu-double-booked error /dev/nvidia0
    blames gpu-double-booked '[2,3]'
    fires slurm-known-defect warning
    eventually has_holders 2
    reports '[.gpus[].holders[] | [.job, .verdict]]' '[[2,"entitled"],[3,"double-booked"]]'
}

@test "an unlisted GPU is open to every job, until the patch is applied" {
    with_seven_gpus
    lab_up
    with_nvml
    equal "$(reach)" 7
    start alice "$(computing 0 7)" --gres=gpu:1
    eventually computes_on 7 alice
    audit
    fires gpu-unmanaged error '/dev/nvidia7 (0000:a1:00.0' 'kills running GPU jobs (2)'
    fires gpu-trespass error /dev/nvidia7

    cancel "$job"
    apply_patch
    equal "$(reach)" none
    equal "$(reach --gres=gpu:8)" '0 1 2 3 4 5 6 7'
    exits 0 gpufence check
}

@test "jobs take all the cores, and strand the other GPUs, until the cores are shared" {
    ! under_cgroup_v2 || with_plugin
    lab_up
    for _ in 1 2 3 4 5; do start alice 'sleep 600' --gres=gpu:1 -c4; done
    exits 1 reach --gres=gpu:1 --immediate=1
    audit
    fires gpu-stranded warning '3 idle GPUs on n1'
    blames gpu-stranded '[1,2,3,4,5]'

    lab run scancel --user=alice
    ! under_cgroup_v2 || exits 0 gpufence fence audit
    exits 0 gpufence setup --share-cores gpu --apply
    lab run scontrol reconfigure
    eventually has_partition OverSubscribe=FORCE:2
    # shellcheck disable=SC2016 # it is for the job
    for _ in 0 1 2 3 4 5 6 7; do start alice 'exec standin hold /dev/nvidia$SLURM_JOB_GPUS' --gres=gpu:1 -c4; done
    eventually has_holders 8
    reports '[.gpus[].holders | map(.entitled)] | unique' '[[true]]'
    in_vm || exits 0 gpufence check --fail-on warning
    audit
    # The VM's Podman has a warning of its own.
    reports '[.findings[] | select(.severity != "note").rule] - ["container-leaves-job"]' '[]'
}

@test "the live demo runs to its end" {
    ! in_vm || skip 'it makes labs of its own'
    (($(nproc) >= 2)) || skip 'it needs two cores'
    exits 0 env --unset GPUFENCE_LAB "$top/scripts/demo" --live
    says '0 of 8 GPUs are stranded'
}
