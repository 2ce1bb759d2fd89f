#!/usr/bin/env bats
# The rules that look at a node.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

@test "gpu-unmanaged: a card that neither file has" {
    two_jobs
    audit_node
    passes gpu-unmanaged
    add_gpu 4 0000:a1:00.0
    add_process 100 2002 python "$(in_job 8)" /dev/nvidia4
    audit_node
    fires gpu-unmanaged error '5 present' '/dev/nvidia4 (0000:a1:00.0, GPU-feed0004)' 'pid 100 (bob'
    reports '.findings[0].fix | [.steps[0], .kills_jobs]' \
        '["drain gpu1 first: a changed GPU count kills running GPU jobs (7)",[7]]'
}

@test "gpu-unmanaged: AutoDetect leaves out the last minor, whatever its PCI address" {
    write site/gres.conf AutoDetect=nvml
    add_gpu 4 0000:01:00.0
    audit_node
    fires gpu-unmanaged error 'left out: /dev/nvidia4 (0000:01:00.0'
}

@test "gpu-unmanaged: Intel's built-in graphics are passed over, and another vendor's card warns" {
    add_render_node 128 0000:00:02.0 0x8086
    audit_node
    passes gpu-unmanaged
    add_render_node 129 0000:c1:00.0 0x1002
    audit_node
    fires gpu-unmanaged warning /dev/dri/renderD129
}

@test "gpu-missing: a card is gone, though its file remains" {
    audit_node
    passes gpu-missing
    rm -r root/proc/driver/nvidia/gpus/0000:13:00.0
    audit_node
    fires gpu-missing error '3 present' '/dev/nvidia3 has no GPU behind it'
}

@test "gres-type-mismatch: under AutoDetect, a type that is no part of the model" {
    write site/gres.conf AutoDetect=nvml
    edit site/slurm.conf 's/gpu:4/gpu:a100:4/'
    audit_node
    passes gres-type-mismatch
    edit site/slurm.conf 's/a100/h100/'
    audit_node
    fires gres-type-mismatch error A100-SXM4
}

@test "gpu-trespass: another job's GPU, but not one's own" {
    two_jobs
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0 /dev/nvidiactl
    audit_use computes
    passes gpu-trespass
    add_process 101 2002 python "$(in_job 8)" /dev/nvidia0
    audit_use computes
    fires gpu-trespass error 'pid 101 (bob, python) in job 8' 'gave to job 7 (alice)'
    blames gpu-trespass '[7,8]'
}

@test "gpu-trespass: a login is an error, and root a warning" {
    two_jobs
    add_process 100 0 python /user.slice/user-0.slice/session-1.scope /dev/nvidia1
    audit_use computes
    fires gpu-trespass warning 'a login'
    has_no_error
    add_process 101 2001 python /user.slice/user-2001.slice/session-2.scope /dev/nvidia0
    audit_use computes
    fires gpu-trespass error 'pid 101'
}

@test "gpu-trespass: monitors are expected, but not a user's program of the same name" {
    two_jobs
    add_process 100 117 nvidia-persistenced /system.slice/nvidia-persistenced.service /dev/nvidia0
    add_process 101 0 dcgm-exporter "$(in_container)" /dev/nvidia0
    audit_use computes
    reports .findings '[]'
    add_process 102 2002 dcgm-exporter "$(in_job 8)" /dev/nvidia0
    audit_use computes
    fires gpu-trespass error 'pid 102'
}

@test "container-escaped: outside every job, but not inside its own" {
    two_jobs
    add_process 100 0 python "$(in_job 7)$(in_container)" /dev/nvidia0
    audit_use computes
    passes container-escaped
    add_process 101 0 python "$(in_container)" /dev/nvidia0
    audit_use computes
    fires container-escaped error 'container c0ffee000000' 'job 7 (alice)'
}

@test "process-leftover: its job has ended, but is not merely ending" {
    two_jobs
    add_process 100 2001 python "$(in_job 7)" /dev/nvidia0
    edit site/jobs.txt '0,/RUNNING/s//COMPLETING/'
    audit_use computes
    passes process-leftover
    edit root/proc/100/status 's/S \(sleeping\)/D (disk sleep)/'
    audit_use computes
    fires process-leftover error 'state D' reboot
    add_process 101 2001 python "$(in_job 3)" /dev/nvidia2
    audit_use computes
    fires process-leftover error 'pid 101'
}

@test "mig-layout-changed: an instance was made anew elsewhere" {
    local caps=/dev/nvidia-caps/nvidia-cap
    write site/gres.conf 'NodeName=gpu1 Name=gpu File=/dev/nvidia[1-3]' \
        "NodeName=gpu1 Name=gpu MultipleFiles=/dev/nvidia0,${caps}12,${caps}13"
    add_mig 0 1
    audit_node
    passes mig-layout-changed
    passes gpu-unmanaged
    rm -r root/proc/driver/nvidia/capabilities
    add_mig 0 2
    audit_node
    fires mig-layout-changed error 'no such instance'
}

@test "autodetect-unavailable: Slurm was built without the plugin" {
    write site/gres.conf AutoDetect=nvml
    audit_node
    skips autodetect-unavailable 'plugin folder'
    write root/usr/lib64/slurm/gpu_generic.so ''
    audit_node
    fires autodetect-unavailable error gpu_nvml.so
    write root/usr/lib64/slurm/gpu_nvml.so ''
    audit_node
    passes autodetect-unavailable
}

@test "gpu-off-bus: gone from the bus, or reading as all ones" {
    audit_node
    skips gpu-off-bus 'no GPU at all'
    for bus in 10 11 12; do add_pci "0000:$bus:00.0" 0x10de nvidia; done
    audit_node
    fires gpu-off-bus error /dev/nvidia3 'fallen off'
    add_pci 0000:13:00.0 0x10de nvidia
    audit_node
    passes gpu-off-bus
    head -c 64 /dev/zero | tr '\0' '\377' >root/sys/bus/pci/devices/0000:11:00.0/config
    audit_node
    fires gpu-off-bus error /dev/nvidia1 'does not answer'
}

@test "gpu-numbers-differ: minors that do not follow the bus" {
    audit_node
    passes gpu-numbers-differ
    mv root/proc/driver/nvidia/gpus/0000:{13,01}:00.0
    audit_node
    fires gpu-numbers-differ note 'IDX 3 = /dev/nvidia3 = nvidia-smi 0'
    edit site/cgroup.conf '/Devices/d'
    audit_node
    fires gpu-numbers-differ warning CUDA_VISIBLE_DEVICES
}

@test "docker-group: a member other than root" {
    write root/etc/group docker:x:999:root
    audit_node
    passes docker-group
    write root/etc/group docker:x:999:root,bob
    audit_node
    fires docker-group warning bob
}

@test "container-daemon-shared: one user's two jobs, but not two users' jobs" {
    two_jobs
    add_process 100 2001 dockerd "$(in_job 7)"
    audit_node
    passes container-daemon-shared
    job_record 9 alice 4-5 'gpu:1(IDX:1)'
    audit_node
    fires container-daemon-shared warning 'pid 100'
    blames container-daemon-shared '[7,9]'
}

@test "ssh-outside-job: adoption needs Contain, and pam_systemd undoes it" {
    write root/etc/pam.d/sshd '@include common-session'
    write root/etc/pam.d/common-session '#session optional pam_systemd.so'
    audit_node
    fires ssh-outside-job note pam_slurm_adopt
    append root/etc/pam.d/sshd '-account required pam_slurm_adopt.so'
    audit_node
    fires ssh-outside-job warning PrologFlags=Contain
    append site/slurm.conf PrologFlags=Alloc,contain
    audit_node
    passes ssh-outside-job
    edit root/etc/pam.d/common-session 's/#//'
    audit_node
    fires ssh-outside-job warning /etc/pam.d/common-session
}

@test "audit-confined: the snapshot was taken inside a job" {
    gpufence snapshot --sysroot root site >outside.json
    audit outside.json
    passes audit-confined
    jq '.machine.host.own_job = 7' outside.json >inside.json
    audit inside.json
    fires audit-confined note 'job 7'
}

@test "slurmd-not-delegated: the last drop-in decides" {
    write root/usr/lib/systemd/system/slurmd.service '[Service]' Delegate=yes
    audit_node
    skips slurmd-not-delegated systemd
    mkdir -p root/run/systemd/system
    audit_node
    passes slurmd-not-delegated
    write root/etc/systemd/system/slurmd.service.d/site.conf '[Service]' 'Delegate = no'
    audit_node
    fires slurmd-not-delegated warning site.conf
}
