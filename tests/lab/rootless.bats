#!/usr/bin/env bats
# Podman and Apptainer in jobs, set up as docs/podman-apptainer.md says. Only the VM has the systemd
# that can take their containers out.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# alice has a job with GPUs 1 and 2, a folder to run as an image, and in the VM a systemd of her own.
rootless_lab() {
    fenced_lab
    root_shell 'install -D -t /home/alice/image/bin /bin/busybox "$(command -v standin)"
        printf "#!/bin/sh\nexec sleep 602\n" | install -D /dev/stdin /home/alice/image/.singularity.d/startscript
        chroot /home/alice/image /bin/busybox --install -s /bin; chown -R alice: /home/alice/image
        chmod 1777 /dev/shm
        echo alice:100000:65536 | tee /etc/subuid >/etc/subgid'
    session=
    if in_vm; then
        root_shell 'systemctl unmask user@.service; systemctl restart user@2001.service'
        session='export XDG_RUNTIME_DIR=/run/user/2001 DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/2001/bus;'
    fi
    occupy 1
    agent alice --gres=gpu:2
}

# from_manual HEADING: the first block of code under it.
from_manual() {
    awk -v heading="## $1" '$0 == heading { found = 1 } found && /^```/ { if (inside) exit; inside = 1; next }
        inside' "$top/docs/podman-apptainer.md"
}

has_ended() {
    ! lab run pgrep --full "^$1"
}

@test "Podman's containers get the job's GPUs and end with it, once systemd is kept out" {
    rootless_lab
    local run="$session podman run --network host --device /dev/nvidia0 --device /dev/nvidia1 --device /dev/nvidia2"
    # The lab covers parts of its /proc, so no user may mount another.
    in_vm || run+=' --pid host'
    local look='--rm --cgroupns host --rootfs /home/alice/image sh -c "standin probe; cat /proc/self/cgroup"'
    if in_vm; then
        root_shell 'rm -f /etc/containers/containers.conf.d/50-slurm.conf'
        in_job 0 "$run $look"
        says $'none\n0::/user.slice/'
        in_job 0 "$run --cgroup-manager cgroupfs $look"
        says $'none\n0::/user.slice/'
        audit
        fires container-leaves-job warning Podman

        root_shell "$(from_manual Podman); systemctl stop user@2001.service user-runtime-dir@2001.service"
    fi
    run="$session $(from_manual "Podman's folders"); ${run#"$session"}"
    in_job 0 "$run $look"
    contains $'\n'"$printed" $'\n1 2\n'
    says "/job_$job/"
    audit
    passes container-leaves-job
    in_job 0 "$run --detach --rootfs /home/alice/image sleep 601 >/dev/null"
    eventually lab run pgrep --full '^sleep 601'
    cancel "$job"
    eventually has_ended 'sleep 601'
    if in_vm; then lab run systemctl unmask user@.service; fi
}

@test "Apptainer's containers get the job's GPUs; so do its instances, once systemd is kept out" {
    rootless_lab
    from_conda apptainer
    local apptainer="$session PATH=$conda/bin:\$PATH; apptainer" file=$conda/etc/apptainer/apptainer.conf
    local look='sh -c "standin probe; cat /proc/self/cgroup"' path=$conda/bin:/usr/local/bin:/usr/bin
    in_job 0 "$apptainer --silent exec image $look"
    contains $'\n'"$printed" $'\n1 2\n'
    says "/job_$job/"
    # An instance needs a /proc of its own.
    in_vm || return 0

    in_job 0 "$apptainer instance start image out &>log </dev/null || cat log"
    in_job 0 "$apptainer --silent exec instance://out $look"
    says $'none\n0::/user.slice/'
    in_job 0 "$apptainer instance stop --force out"
    report=$(lab run env PATH="$path" gpufence check --json) || true
    fires container-leaves-job warning "$file"

    { grep -v '^systemd cgroups' "$file" && from_manual Apptainer; } |
        root_shell "cat >/tmp/apptainer.conf; mount --bind /tmp/apptainer.conf $file"
    in_job 0 "$apptainer instance start image in &>log </dev/null || cat log; apptainer --silent exec instance://in $look"
    contains $'\n'"$printed" $'\n1 2\n'
    says "/job_$job/"
    in_job fails "$apptainer exec --memory 50M image true"
    says 'systemd cgroups'
    report=$(lab run env PATH="$path" gpufence check --json) || true
    reports '[.findings[] | select(tostring | test("Apptainer.s instances"))]' '[]'
    lab run pgrep --full '^sleep 602'
    cancel "$job"
    eventually has_ended 'sleep 602'
    lab run umount --lazy "$file"
}
