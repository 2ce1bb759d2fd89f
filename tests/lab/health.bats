#!/usr/bin/env bats
# gpufence health, with a real controller.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

health() {
    lab run env SLURMD_NODENAME="$1" gpufence health --deadline 12 "${@:2}"
}

has_drains() {
    exits 0 lab run sinfo --noheader --Node --states=drain --format='%N %E' && equal "$printed" "$1"
}

count_drains() {
    exits 0 lab run sinfo --noheader --Node --states=drain && grep -c . <<<"$printed"
}

end_holder() {
    lab run pkill --uid alice --exact standin
    eventually has_holders 0
}

# All of them see the same GPUs, and so the same errors.
with_four_nodes() {
    edit "$conf/slurm.conf" '/^NodeName=n1/{p;s/n1/n2/;s/01/02/;p;s/n2/n3/;s/02/03/;p;s/n3/n4/;s/03/04/}'
}

@test "as HealthCheckProgram it drains for an error, and resumes when that has gone" {
    sed 's,@bindir@,/run/lab/bin,' "$top/src/programs/gpufence/gpufence-health.in" >"$conf/health.conf"
    chmod +x "$conf/health.conf"
    lab_up
    with_nvml
    start bob "$(holding 0)" --gres=gpu:1
    eventually has_holders 1
    exits 0 health n1
    equal "$printed" 'gpufence: n1: no error'
    cancel "$job"
    compute_as alice 3
    exits 1 health n1
    equal "$printed" 'gpufence: n1: error process-leftover'
    exits 0 health n1 --nhc
    has_drains ''

    settings '[health]' 'drain = yes'
    append "$conf/slurm.conf" HealthCheckProgram=/etc/slurm/health.conf HealthCheckInterval=2
    lab restart
    eventually has_drains 'n1 gpufence: process-leftover'
    exits 1 health n1 --nhc
    end_holder
    eventually has_drains ''
    equal "$(lab run sinfo --noheader --format=%E)" none
}

@test "it leaves others' drains alone, and resumes only on evidence, within its deadline" {
    lab_up
    with_nvml
    settings '[health]' 'drain = yes'
    compute_as alice 3
    lab run scontrol update NodeName=n1 State=DRAIN Reason='gpufence: ask Carol first'
    exits 1 health n1
    says 'left as it is'
    end_holder
    exits 0 health n1
    has_drains 'n1 gpufence: ask Carol first'

    # The lab has no PCI bus.
    lab run scontrol update NodeName=n1 State=DRAIN Reason='gpufence: gpu-off-bus'
    exits 0 health n1
    says 'still drained, as gpu-off-bus could not be checked'

    root_shell 'kill -STOP $(</run/daemons/slurmctld)'
    exits 2 health n1 --deadline 1
    says 'no result within 1 s'
    exits 0 lab run timeout 5 gpufence health --nhc
    says 'no result within 4 s'
    settings '[health]' 'drain = perhaps'
    exits 0 health n1 --nhc
    says 'could not check'
}

@test "a cause that all nodes have does not drain the cluster" {
    with_four_nodes
    without_device_limits
    lab_up
    with_nvml
    settings '[health]' 'drain = yes' 'max_drained = 50%'
    exits 1 health n1
    says "not drained, as Slurm's files give other nodes devices-unconstrained too"
    has_drains ''

    compute_as alice 3
    root_shell 'for n in 1 2 3 4; do SLURMD_NODENAME=n$n gpufence health --deadline 12 & done; wait'
    [[ $(count_drains) == [0-2] ]]
    for node in n1 n2 n3 n4; do exits 1 health "$node"; done
    equal "$(count_drains)" 2

    # As if all had been killed before they could back off.
    lab run scontrol update 'NodeName=n[1-4]' State=DRAIN Reason='gpufence: process-leftover'
    for node in n4 n3 n2; do exits 1 health "$node"; done
    has_drains $'n1 gpufence: process-leftover\nn2 gpufence: process-leftover'

    settings '[health]' 'drain = yes' 'rules = gpu-off-bus'
    exits 1 health n1
    says resumed
}
