#!/usr/bin/env bats
# A node that runs the former release is upgraded under its jobs and containers.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# What a process can open, and what CUDA would pick.
readonly look='sh -c "standin probe; standin cuda"'

runs_release() {
    local release=/run/lab/releases/$1
    lab run bash -ec "cmp /proc/\$(pgrep --oldest --exact gpufenced)/exe \$(find -H $release -name gpufenced)"
}

# Slurm itself confines nothing, so whatever holds is the fence's doing.
former_lab() {
    needs_former
    without_device_limits
    lab_up --docker
    lab add-former
    lab run services install former
    with_plugin
    lab run services stop-nodes
    lab run services start-nodes
    # The mode is in the ledger alone: gpufence.conf would give audit.
    start_guard
    fence enforce
    runs_release former
}

# begin USER GPUS [OPTION...]: starts a job that Slurm will give those GPUs, and keeps them in $gpus_of.
begin() {
    agent "$1" "${@:3}"
    gpus_of[job]=$2
}

# Leaves the job's script, a step of it and a container looking, until there is a file `stop`.
keep_looking() {
    local loop='sh -c "while [ ! -e stop ]; do standin probe; standin cuda; sleep 0.3; done"'
    in_job 0 "$loop >seen.$job.script 2>/dev/null & srun --overlap $loop >seen.$job.step 2>/dev/null </dev/null &"
    eventually root_shell "test -s /home/*/seen.$job.step"
    in_job 0 "docker run -d --name c$job -v v$job:/data standin sh -c 'echo kept >/data/file
        while :; do /standin probe; sleep 0.3; done'"
}

seen_only() {
    equal "$(root_shell "cat /home/*/seen.$1.*" | sort --unique)" "${gpus_of[$1]}"
    equal "$(lab run docker logs "$(id_of "c$1")" | sort --unique)" "${gpus_of[$1]}"
}

# Each running job's script, and a new step of it, have exactly the job's GPUs. Nobody else has any.
all_have_their_gpus() {
    local job
    for job in "${!gpus_of[@]}"; do
        equal "$job: $(inside "$job" "$look; srun --overlap $look; $look" | uniq --count | xargs)" "$job: 6 ${gpus_of[job]}"
    done
    equal "$(as alice standin probe)" none
    has_status '[.mode, .gaps]' '["enforce",[]]'
    reports '[.jobs[].job] | sort | join(" ")' "${!gpus_of[*]}"
}

containers_work() {
    local job
    for job in "$@"; do
        prints "docker exec c$job /standin probe; docker run --rm -v v$job:/data standin sh -c '/standin probe; cat /data/file'" \
            "${gpus_of[job]}"$'\n'"${gpus_of[job]}"$'\nkept'
    done
}

end() {
    cancel "$1"
    unset "gpus_of[$1]"
    eventually has_status '[.jobs[].job] | sort | join(" ")' "${!gpus_of[*]}"
    eventually has_no_cgroup_of "$1"
}

has_no_cgroup_of() {
    prints_nothing lab run find /sys/fs/cgroup -ignore_readdir_race -path "*/job_$1/gpufence-*" &&
        prints_nothing lab run docker ps --all --quiet --filter "name=^c$1(\$|\.gf)"
}

# What the ledger says of these jobs, in the keys that the former release has.
entries_of() {
    gpufence fence status --json |
        jq --compact-output "[.jobs[] | select(.job | IN($1)) | {job, node, user, since, standing, gpus: [.gpus[] | {device, uuid, idx}]}] | sort_by(.job)"
}

@test "the former release is upgraded under running jobs, steps and containers, with no loss" {
    local gpus_of=() past early old plain between after entries
    former_lab

    begin alice 0 --gres=gpu:1
    past=$job
    as bob standin try /dev/nvidia0
    end "$past"
    begin bob 0 --gres=gpu:1
    early=$job
    in_job 0 "docker run -d --name c$job standin /standin hold /dev/nvidia0"
    begin alice '1 2' --gres=gpu:2
    old=$job
    keep_looking
    begin bob none
    plain=$job
    all_have_their_gpus
    logs 'denied /dev/nvidia0 user=bob'
    entries=$(entries_of "$old, $plain")
    contains "$entries" /dev/nvidia2

    # The files are new. gpufenced, the guard, slurmd and the running steps are not.
    lab run services install current
    begin bob 3 --gres=gpu:1
    between=$job
    keep_looking
    all_have_their_gpus
    containers_work "$old" "$between"
    end "$early"
    runs_release former

    lab run services stop-daemon
    all_have_their_gpus
    lab run services start-daemon
    runs_release current
    exits 1 runs_release former
    begin alice '0 4' --gres=gpu:2
    after=$job
    keep_looking
    all_have_their_gpus
    containers_work "$old" "$between" "$after"

    lab run services stop-nodes
    lab run services start-nodes
    equal "$(as bob srun --gres=gpu:1 sh -c 'standin probe; standin cuda')" $'5\n5'
    eventually has_status '[.jobs[].job] | sort | join(" ")' "${!gpus_of[*]}"
    all_have_their_gpus
    containers_work "$old"

    equal "$(entries_of "$old, $plain")" "$entries"
    logs 'denied /dev/nvidia0 user=bob'
    exits 0 gpufence who --job "$past"
    says "job $past (alice) had /dev/nvidia0"
    says 'denied /dev/nvidia0 user=bob'

    # The steps that began under the former plugin end under the new hook.
    root_shell 'touch /home/{alice,bob}/stop'
    eventually root_shell 'steps=$(squeue --noheader --steps --format=%i); ! grep "\.[0-9]" <<<"$steps"'
    for job in "$old" "$between" "$after"; do seen_only "$job"; done
    for job in "${!gpus_of[@]}"; do end "$job"; done
    eventually has_no_entry
    eventually has_kept 4
    prints_nothing lab run find /run/gpufence/leases -type f -name '*.json'
    prints_no 'left to Slurm' gpufence fence log
    prints_no 'runs without the fence' gpufence fence log
    prints_no damaged gpufence fence log
    is_not_drained

    begin alice 0 --gres=gpu:1
    prints "docker run --rm -v v$old:/data standin cat /data/file" kept
    prints "docker logs c$old | sort --unique" '1 2'
}
