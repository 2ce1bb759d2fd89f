#!/usr/bin/env bats
# container-leaves-job, on captured machines. tests/lab/rootless.bats holds it to the real programs.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

with_systemd() {
    mkdir -p root/run/systemd/system root/usr
    write root/etc/pam.d/sshd 'session optional pam_systemd.so'
    write root/sys/fs/cgroup/cgroup.controllers 'cpu memory'
}

@test "container-leaves-job: Podman, where it is installed and a user can have a systemd" {
    with_systemd
    audit_node
    passes container-leaves-job
    write root/usr/bin/podman ''
    audit_node
    fires container-leaves-job warning /usr/bin/podman pam_systemd 'mask user@.service'
    write root/etc/pam.d/sshd 'account required pam_slurm_adopt.so'
    audit_node
    passes container-leaves-job
    write root/var/lib/systemd/linger/bob ''
    audit_node
    fires container-leaves-job warning bob
}

@test "container-leaves-job: Apptainer and Singularity, each by the file under its prefix" {
    with_systemd
    write root/etc/apptainer/apptainer.conf 'systemd cgroups = yes'
    audit_node
    passes container-leaves-job
    write root/usr/bin/apptainer ''
    write root/usr/local/bin/singularity ''
    write root/usr/local/etc/singularity/singularity.conf '# systemd cgroups = no'
    audit_node
    fires container-leaves-job warning 'in /etc/apptainer/apptainer.conf' \
        'in /usr/local/etc/singularity/singularity.conf'
    write root/etc/apptainer/apptainer.conf $'allow setuid = no\r' $'systemd cgroups=no \r'
    append root/usr/local/etc/singularity/singularity.conf 'systemd cgroups = no'
    audit_node
    passes container-leaves-job
}

@test "container-leaves-job: not with user@.service masked, nor under cgroup v1" {
    with_systemd
    write root/usr/bin/podman ''
    mkdir -p root/etc/systemd/system
    ln -s /dev/null root/etc/systemd/system/user@.service
    audit_node
    passes container-leaves-job
    rm root/etc/systemd/system/user@.service root/sys/fs/cgroup/cgroup.controllers
    audit_node
    passes container-leaves-job
}

@test "container-leaves-job: a snapshot keeps the settings, and one without them is not a pass" {
    with_systemd
    write root/usr/bin/podman ''
    gpufence snapshot --sysroot root site >now.json
    audit now.json
    fires container-leaves-job warning Podman
    jq 'del(.. | .rootless?)' now.json >former.json
    audit former.json
    skips container-leaves-job 'does not say'
}
