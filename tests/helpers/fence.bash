# For the tests of the fence.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "${BASH_SOURCE[0]%/*}/lab.bash"

export all_gpus='0 1 2 3 4 5 6 7'

with_second_node() {
    edit "$conf/slurm.conf" '/^NodeName=n1/{s/gpu:8/gpu:4/;p;s/n1/n2/;s/17001/17002/}'
    write "$conf/gres.conf" 'NodeName=n1 Name=gpu File=/dev/nvidia[0-3]' \
        'NodeName=n2 Name=gpu File=/dev/nvidia[4-7]'
}

# A lab in which Slurm itself confines nothing, and the fence is wired in but not yet up.
open_lab() {
    without_device_limits
    with_plugin
    lab_up "$@"
}

fenced_lab() {
    open_lab "$@"
    fence enforce
}

fence() {
    gpufence fence "$@" >/dev/null
}

as() {
    lab run --as "$@"
}

root_shell() {
    lab run bash -ec "$1"
}

settings() {
    printf '%s\n' "$@" | root_shell 'mkdir -p /etc/gpufence; cat >/etc/gpufence/gpufence.conf'
}

# agent USER [OPTION...]: starts a batch job that runs what `inside` sends it. Sets $job.
agent() {
    start "$1" 'j=$SLURM_JOB_ID; rm -f in.$j out.$j; mkfifo out.$j in.$j
        while true; do c=$(cat in.$j); bash -c "$c" >out.$j; done' "${@:2}"
    eventually root_shell "test -p /home/*/in.$job"
}

# inside JOB COMMAND
inside() {
    lab run bash -ec "cat >/home/*/in.$1; cat /home/*/out.$1" <<<"$2"
}

# Takes these many GPUs, so that the next job's are not the first.
occupy() {
    start bob 'sleep 600' --gres="gpu:$1"
}

# Leaves a process running in the lab, outside every job, and waits until it holds its GPU.
hold_as() {
    as "$1" bash -c "setsid --fork standin hold /dev/nvidia$2 </dev/null &>/dev/null"
    eventually root_shell "ls -l /proc/\$(pgrep --newest --uid $1 --exact standin)/fd | grep nvidia$2"
}

fence_status() {
    report=$(gpufence fence status --json)
}

has_status() {
    fence_status
    reports "$@"
}

logs() {
    contains "$(gpufence fence log)" "$1"
}

daemon_says() {
    contains "$(lab run services daemon-log)" "$1"
}

has_output() {
    contains "$(root_shell "cat /home/*/slurm-$1.out")" "$2"
}

grants() {
    lab run bpftool --json map dump pinned /sys/fs/bpf/gpufence/maps-1/grants | jq length
}

has_no_entry() {
    has_status .jobs '[]' && equal "$(grants)" 0
}

is_not_drained() {
    prints_no drain lab run sinfo --noheader --format=%T
}

# By each of the three commands that an administrator asks, and no other job is.
is_named_unfenced() {
    has_status .unfenced_jobs "[\"$1\"]"
    exits 0 gpufence fence status
    says "job $1 can open every GPU"
    audit
    fires fence-incomplete warning "job $1 can open every GPU"
    contains "$(gpufence health 2>&1)" "job $1 can open every GPU"
}

hook_path() {
    if in_vm; then echo /usr/local/libexec/gpufence/gpufence-hook; else echo /run/lab/bin/gpufence-hook; fi
}

# in_job_cgroup JOB COMMAND: as root, beside the slurmstepd of the job's script.
in_job_cgroup() {
    root_shell "cd $(job_cgroup "$1"); [[ ! -d step_batch/slurm ]] || cd step_batch/slurm
        echo \$\$ >cgroup.procs; export SLURMD_NODENAME=n1; $2"
}

job_cgroup() {
    local mount=/sys/fs/cgroup
    under_cgroup_v2 || mount+=/freezer
    echo "$mount$(root_shell "cat /run/gpufence/jobs/@$1@n1.json" | jq --raw-output .cgroup)"
}

# in_container [OPTION...]: the minors that root can open in a container that is given every GPU.
in_container() {
    local mounts=() minor
    for minor in $all_gpus; do mounts+=(-v "/dev/nvidia$minor:/dev/nvidia$minor"); done
    lab run docker run --rm --network none "${mounts[@]}" --device-cgroup-rule 'c *:* rw' "$@"
}

# After lab_up: a look-up of "robert" makes /run/asked, and hangs until /run/answer exists.
with_slow_name() {
    ! in_vm || skip "it would change the VM's name service"
    cc -shared -fPIC -Wl,-soname,libnss_slow.so.2 -x c -o "$GPUFENCE_LAB/bin/libnss_slow.so.2" - <<'END'
#include <fcntl.h>
#include <nss.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>
enum nss_status _nss_slow_getpwnam_r(const char *name, struct passwd *user)
{
    if (strcmp(name, "robert") != 0)
        return NSS_STATUS_NOTFOUND;
    close(creat("/run/asked", 0666));
    while (access("/run/answer", F_OK) != 0)
        usleep(50000);
    *user = (struct passwd){"robert", "x", 2002, 2002, "", "/", "/bin/sh"};
    return NSS_STATUS_SUCCESS;
}
END
    root_shell 'ldconfig -X /run/lab/bin; echo "passwd: files slow" >/etc/nsswitch.conf'
}

# in_background COMMAND...: leaves it running in the lab.
in_background() {
    lab run bash -c 'setsid --fork "$@" &>/dev/null </dev/null' - "$@"
}
