#!/usr/bin/env bats
# A container has its job's GPUs, cores and memory, and ends with the job.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

readonly survey="sh -c '/standin probe; nproc; dd if=/dev/zero of=/dev/null bs=400M count=1 2>/dev/null; echo \$?' 2>/dev/null"

# bats test_tags=vm
@test "a container escapes its job without the guard, and cannot with it" {
    with_two_cores
    with_plugin
    lab_up --docker
    lab run chmod 666 /run/docker.sock
    local every='--device-cgroup-rule "c *:* rw" $(ls /dev/nvidia[0-7] | sed "s/.*/-v &:&/")'
    agent alice --gres=gpu:2 --mem=200
    prints "docker run --rm $every standin $survey" "$all_gpus"$'\n'"$(lab run nproc)"$'\n0'
    in_job 0 'docker run -d --name escaped standin /standin hold'
    cancel "$job"
    equal "$(lab run docker inspect --format '{{.State.Status}}' escaped)" running
    lab run docker rm --force escaped

    lab run chmod 660 /run/docker.sock
    start_guard
    occupy 1
    agent alice --gres=gpu:2 --mem=200
    prints "docker run --rm standin $survey" $'1 2\n1\n137'
    in_job 0 'docker run -d --name kept standin /standin hold /dev/nvidia1'
    list_gpus
    reports '.gpus[] | select(.device == "/dev/nvidia1").holders[] | [.user, .job, .entitled, .container_name]' \
        "[\"alice\",$job,true,\"kept\"]"
    cancel "$job"
    eventually has_kept 1
    eventually has_no_cgroup "$job"
    prints_no outlived gpufence fence log
}

@test "--gpus selects among the job's GPUs, and reaches the toolkit as UUIDs" {
    guarded_lab
    occupy 1
    agent alice --gres=gpu:3
    list_gpus
    local uuids show="standin sh -c '/standin probe; echo \$NVIDIA_VISIBLE_DEVICES'"
    mapfile -t uuids < <(jq -r '.gpus | sort_by(.device)[].uuid' <<<"$report")
    prints "docker run --rm --gpus all $show" $'1 2 3\n'"${uuids[1]},${uuids[2]},${uuids[3]}"
    prints "docker run --rm --gpus 2 $show" $'1 2\n'"${uuids[1]},${uuids[2]}"
    prints "docker run --rm --gpus '\"device=0,2\"' $show" $'1 3\n'"${uuids[1]},${uuids[3]}"
    prints "docker run --rm --gpus device=${uuids[2]} $show" $'2\n'"${uuids[2]}"
    prints 'docker run --rm --device /dev/nvidia2 standin /standin probe' '1 2 3'
    refuses 'docker run --gpus 4 standin true' "--gpus 4 is refused, as job $job has 3 GPUs"
    refuses 'docker run --gpus device=3 standin true' '--gpus device=3 is refused'
    refuses "docker run --gpus device=${uuids[0]} standin true" "--gpus device=${uuids[0]::20}"

    agent bob
    prints "docker run --rm $show" $'none\nvoid'
    refuses 'docker run --gpus all standin true' "--gpus all is refused, as job $job has no GPU"
}

@test "a job that sees the node's numbers can select by them" {
    without_device_limits
    guarded_lab
    occupy 2
    agent alice --gres=gpu:1
    prints 'echo $CUDA_VISIBLE_DEVICES; docker run --rm --gpus device=$CUDA_VISIBLE_DEVICES standin /standin probe' $'2\n2'
}

@test "no variable of the image's or the user's widens what NVIDIA's hook or runtime is asked for" {
    guarded_lab
    local tools=/run/lab/bin uuid
    if in_vm; then tools=/usr/local/bin; fi
    root_shell "printf '%s\n' '#!/bin/sh' 'echo \$1 >/tmp/hook; grep -o \"[A-Z_]*\(NVIDIA\|GPU\)[^\\\"]*=[^\\\"]*\" config.json >>/tmp/hook' |
        install /dev/stdin $tools/nvidia-container-runtime-hook"
    image greedy true "--change 'ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_IMEX_CHANNELS=0 DOCKER_RESOURCE_GPU=7'"
    occupy 1
    agent alice --gres=gpu:1
    list_gpus
    uuid=$(jq -r '.gpus[] | select(.device == "/dev/nvidia1").uuid' <<<"$report")
    in_job 0 "docker run -d --name aa -e NVIDIA_VISIBLE_DEVICES=0,7 --gpus 'all,capabilities=video' greedy /standin hold"
    equal "$(lab run cat /tmp/hook)" $'prestart\n'"NVIDIA_VISIBLE_DEVICES=$uuid"$'\nNVIDIA_DRIVER_CAPABILITIES=video'
    prints 'docker exec -e NVIDIA_VISIBLE_DEVICES=all aa env | grep VISIBLE' "NVIDIA_VISIBLE_DEVICES=$uuid"

    root_shell "rm /tmp/hook; printf '%s\n' '#!/bin/sh' 'echo \"\$@\" >>/tmp/runtime; exec runc \"\$@\"' |
        install /dev/stdin $tools/nvidia-container-runtime"
    prints 'docker run --rm greedy /standin probe' 1
    contains "$(lab run cat /tmp/runtime)" ' create '
    lab run test ! -e /tmp/hook
}

# bats test_tags=vm
@test "Slurm's other denials and Docker's own list hold, under runc and crun, with the fence off" {
    edit "$conf/slurm.conf" 's/^GresTypes=gpu/&,nic/; s/Gres=gpu:8/&,nic:1/'
    append "$conf/gres.conf" 'Name=nic File=/dev/fuse'
    guarded_lab '[fence]' 'mode = off'
    # Slurm denies the first, which is /dev/fuse under another name.
    root_shell 'mkdir -p /dev/infiniband; cd /dev/infiniband; mknod -m 666 denied c 10 229; mknod -m 666 free c 231 1
        mknod -m 666 /dev/unlisted c 231 2'
    agent alice --gres=gpu:1
    local runtime runtimes=(runc)
    # crun does not run on hybrid cgroups.
    if under_cgroup_v2; then runtimes+=(crun); fi
    for runtime in "${runtimes[@]}"; do
        settings '[docker]' 'engine = /run/docker.sock' "runtime = $runtime" 'infiniband = yes'
        lab run services reload-daemon
        eventually root_shell "grep -q $runtime /run/gpufence/state.json"
        in_job 0 "docker run -d --name $runtime --device /dev/infiniband standin /standin hold"
        root_shell "cd /proc/$(pid_of "$runtime")/root/dev; mknod -m 666 unlisted c 231 2"
        prints "docker exec $runtime /standin try /dev/{infiniband/{denied,free},unlisted,nvidia0}" 'free nvidia0'
    done
    prints 'standin try /dev/infiniband/denied /dev/unlisted' unlisted
}

@test "a container runs as the user, with the user's groups and limits, and no power" {
    guarded_lab
    root_shell 'groupadd --force --gid 3000 project; usermod --append --groups project alice'
    # runc would take the group 3000 for this one, and so give the container the group 0.
    image sly 'echo "3000:x:0:" >etc/group' "--change 'USER root'"
    contains "$(lab run docker run --rm --user 2001:2001 --group-add 3000 sly id -G)" ' 0'
    agent alice
    local look="sh -c 'id -u; id -G; grep -E \"^(Cap...|NoNewPrivs|Seccomp):\" /proc/self/status | cut -f2 | xargs'"
    local none=0000000000000000
    local expected=$'2001\n2001 3000\n'"$none $none $none $none $none 1 2"
    prints "docker run --rm --user 2001:2001 sly $look" "$expected"
    prints 'docker run --rm --user 0 sly grep ^Groups: /proc/self/status | xargs' 'Groups: 0 65534'
    in_job 0 'docker run -d --name aa --user alice --group-add project sly /standin hold'
    prints "docker exec aa $look" "$expected"
    prints 'docker run --rm --user 2001:3000 standin id -g' 3000

    prints "docker run --rm --ulimit nofile=100:200 standin sh -c 'ulimit -Sn; ulimit -Hn'" $'100\n200'
    in_job 0 "ulimit -l 32; docker run --rm --ulimit memlock=-1 standin sh -c 'ulimit -Hl'"
    equal "$printed" $'WARNING: gpufence: --ulimit memlock is held to the job\'s own limit, 32768\n32'
}

@test "exec and a restart land in the job too" {
    guarded_lab
    agent alice --gres=gpu:1
    in_job 0 'docker run -d --name aa standin /standin hold; docker restart -t 0 aa; docker exec -d aa /standin hold /dev/nvidia0'
    eventually has_holders 1
    reports '.gpus[].holders[] | [.job, .entitled]' "[$job,true]"
    contains "$(lab run cat "/proc/$(pid_of aa)/cgroup")" "/job_$job/gpufence-"
}

@test "an exit, a requeue and a time limit stop containers and remove networks, with the daemon down" {
    guarded_lab
    local script='docker network create net; docker create standin true
        docker run -d --rm -v kept:/data -v /nameless standin /standin hold
        docker pause $(docker run -d standin /standin hold); touch made; until [ -e go ]; do sleep 0.1; done; rm go'
    local way
    for way in exit requeue limit; do
        start alice "$script" --gres=gpu:1
        eventually lab run rm /home/alice/made
        has_containers 3
        lab run services kill-daemon
        root_shell 'pkill --signal KILL --exact gpufence-guard || true'
        case $way in
        exit) as alice touch go ;;
        requeue) lab run scontrol requeuehold "$job" ;;
        limit) lab run scontrol update JobId="$job" EndTime=now+1 ;;
        esac
        GPUFENCE_PATIENCE=200 eventually has_kept 2
        eventually has_no_cgroup "$job"
        eventually prints_nothing lab run docker network ls --quiet --filter 'name=^net$'
        equal "$(lab run docker volume ls --quiet)" "$(volume_of kept)"
        lab run docker container prune --force
        lab run services start-daemon
    done
    is_not_drained
}

@test "with the engine down at a job's end, its containers die then and are put away later" {
    guarded_lab
    agent alice
    in_job 0 'docker run -d --name aa standin /standin hold'
    local pid
    pid=$(pid_of aa)
    root_shell 'pkill --signal STOP --exact dockerd'
    lab run scancel "$job"
    eventually lab run test ! -e "/proc/$pid"
    eventually has_no_cgroup "$job"
    root_shell 'pkill --signal CONT --exact dockerd'
    eventually has_kept 1
    eventually prints_nothing lab run find /run/gpufence/{leases,revoked} -type f
    is_not_drained
}

@test "with keep_days = 0, what a boot has left in the engine is removed, and no container of root's" {
    guarded_lab 'keep_days = 0'
    agent alice
    in_job 0 'docker create standin true'
    lab run docker create --name roots --label gpufence.uid=2001 --label gpufence.job="$job" \
        --label gpufence.node=n1 --label gpufence.cgroup=/none standin true
    lab run services stop-daemon
    root_shell 'rm /run/gpufence/leases/*'
    cancel "$job"
    has_containers 2
    lab run services start-daemon
    eventually has_containers 1
    lab run docker inspect roots >/dev/null
}

@test "the runtime trusts nothing that a client of the engine can set" {
    guarded_lab
    agent alice --gres=gpu:1
    in_job 0 'docker create --name aa standin true'
    local labels
    mapfile -t labels < <(lab run docker inspect --format \
        '{{range $k, $v := .Config.Labels}}--label={{$k}}={{$v}}{{println}}{{end}}' "$(id_of aa)" | grep .)
    run lab run docker run --runtime gpufence "${labels[@]}" -e SLURM_JOB_ID="$job" standin /standin probe
    ((status != 0))
    contains "$output" 'gpufence: this container belongs to no running job'
}

@test "a caller in no job is told to start one, and an adopted login is served" {
    guarded_lab
    local profile
    profile=$(<"$top/src/programs/guard/gpufence.sh")
    exits 1 as alice sh -c "$profile
        SLURM_JOB_ID=1 docker ps"
    says 'gpufence: Docker works only inside a Slurm job; start one'
    prints_nothing lab run sh -c "$profile
        echo \$DOCKER_HOST"

    agent alice --gres=gpu:1
    local adopt
    adopt="echo \$\$ >$(job_cgroup "$job")/step_batch/$(! under_cgroup_v2 || echo user/task_0/)cgroup.procs"
    equal "$(lab run sh -c "$adopt; exec setpriv --reuid 2001 --regid 2001 --clear-groups sh -c \"\$0\"" "$profile
        HOME=/home/alice docker run --rm standin /standin probe")" 0
    exits 1 lab run sh -c "$adopt; exec setpriv --reuid 2002 env HOME=/home/bob docker -H unix://$guard ps"
    says "gpufence: this process is in another user's job"
}
