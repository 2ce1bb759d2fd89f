#!/usr/bin/env bats
# Each user has containers and volumes of their own, and a job's end loses none of their files.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

shows_nothing_of_ours() {
    [[ $printed != *.gf200* && ! $printed =~ gpufence\.[a-z]+\" ]] || fail "the guard's names show: $printed"
}

@test "two users have the same names, and see only their own" {
    guarded_lab
    local run='docker run -d --name ollama -v ollama:/m standin sh -c "echo $USER >/m/by; echo $USER; exec /standin hold"'
    agent alice
    local hers=$job
    in_job 0 "$run"
    local id=$printed
    agent bob
    in_job 0 "$run; docker create standin true; docker create --name later standin true"
    eventually prints 'docker logs ollama; docker run --rm -v ollama:/m standin cat /m/by' $'bob\nbob'
    in_job fails 'docker create --name ollama standin true'
    says '"/ollama" is already in use'

    local names='docker ps -a --format {{.Names}}'
    prints "$names -f 'name=^ollama\$'; $names -f 'name=^/later\$'; $names -f volume=ollama; $names -f name=gf; $names -n 1" \
        $'ollama\nlater\nollama\nlater'
    prints "$names -f since=ollama | wc -l; $names -f before=later | tail -n 1; $names -f id=$id; docker volume ls -q -f 'name=^ollama\$'" \
        $'2\nollama\nollama'
    in_job fails "$names -f since=$id"
    says 'No such container'
    prints 'docker info --format "{{.Containers}} {{.ContainersRunning}}"' '3 1'
    in_job fails 'docker rename later sooner; docker ps -a --no-trunc --format "{{json .}}"; docker inspect ollama sooner
        docker volume inspect ollama; docker stats --no-stream; docker events --since 1 --until $(($(date +%s) + 1)) --format "{{json .}}"
        docker rm ollama; docker rename sooner ollama; docker volume rm ollama'
    says '"oldName":"/later"'
    says '"Type":"volume"'
    says 'volume is in use by ollama'
    lacks "$printed" "$id"
    shows_nothing_of_ours

    in_job 0 'docker rm -f ollama; docker volume rm ollama'
    job=$hers
    prints 'docker exec ollama cat /m/by' alice
}

@test "an image's VOLUME and labels give nobody another's objects, and the former release's volumes stay their users'" {
    needs_former
    lab_up --docker
    lab add-former
    lab run services install former
    with_plugin
    lab run services stop-nodes
    lab run services start-nodes
    start_guard
    two_users
    local list='docker run --rm -v models:/m standin sh -c "cd /m; stat -c \"%N %a %s %Y\" * sub/*; cat sub/*"' whole volume
    job=$alice in_job 0 'docker run --name hers -v /data standin sh -c "echo private >/data/file"'
    volume=$(lab run docker volume ls --quiet)
    job=$alice in_job 0 "docker run --rm -v models:/m standin sh -c 'cd /m; mkdir sub; seq 999 >sub/a; chmod 400 sub/a; ln -s sub/a link'; $list"
    whole=$printed
    contains "$whole" 'sub/a 400 3888'
    # The engine's filter for a volume's name also matches a mount's destination.
    image sly true "--change 'VOLUME $volume'"
    image labelled true "--change 'LABEL gpufence.uid=2002 gpufence.job=$bob gpufence.node=n1 gpufence.cgroup=/none name=x'"
    local take="docker create sly true >/dev/null; docker run --rm -v $volume:/x standin sh -c 'cat /x/* 2>/dev/null; true'"
    local roots='docker ps -aq --filter ancestor=labelled | wc -l'
    lab run docker run --name roots -v /data labelled true
    job=$bob prints "$take; $roots" $'private\n1'
    lab run services stop-daemon
    lab run services install current
    lab run services start-daemon

    job=$bob
    prints "$take; $roots; docker events --since 1 --until \$((\$(date +%s) + 1)) --filter container=roots" 0
    in_job fails 'docker volume inspect models'
    prints 'docker run --rm -v models:/m standin ls /m' ''
    in_job 0 'docker container prune -f; docker volume rm models; docker volume prune -f; docker create --name his standin true'
    cancel "$bob"
    eventually id_of "his.job$bob"
    equal "$(lab run docker inspect --format '{{.Name}}' roots)" /roots

    job=$alice
    prints "$list" "$whole"
    prints "docker rm hers; docker volume ls -q; docker run --rm -v $volume:/x standin cat /x/file" "hers"$'\n'"$volume"$'\nmodels\nprivate'
    prints 'docker volume rm models; docker volume ls -q' $'models\n'"$volume"
}

@test "volumes stay their users' when a container is removed without -v, and when the records are lost" {
    guarded_lab
    two_users
    job=$alice
    local write='-v /data standin sh -c "echo mine >/data/file"' volume
    in_job 0 "docker run --name aa $write; docker run $write; docker run --name cc $write; docker run --rm $write
        docker rm aa; docker rm -v cc; docker container prune -f"
    in_job 0 'docker volume ls -q'
    equal "$(sort <<<"$printed")" "$(lab run docker volume ls --quiet | sort)"
    equal "$(wc -l <<<"$printed")" 2
    volume=${printed%%$'\n'*}
    job=$bob prints 'docker volume ls -q; docker volume prune -f | tail -n 1' 'Total reclaimed space: 0B'
    prints "docker run --rm -v $volume:/v standin cat /v/file; docker volume rm $volume" $'mine\n'"$volume"
    in_job 0 'docker volume create --label spare=yes named; docker volume prune -f --filter label!=spare'
    prints 'docker volume ls -q; docker volume rm named' $'named\nnamed'

    in_job 0 'docker run --rm -v data:/d standin sh -c "echo whole >/d/file"; docker create --name aa standin true'
    root_shell "rm -r /run/gpufence/leases/* /var/lib/gpufence/docker"
    prints 'docker volume ls -q; docker run --rm -v data:/d standin cat /d/file; docker ps -a --format {{.Names}}' $'data\nwhole\naa'
    prints 'docker rm aa; docker volume rm data; docker volume rm -f data' $'aa\ndata\ndata'

    root_shell 'echo "{" >/var/lib/gpufence/docker/2001/owner.json'
    refuses 'docker ps' 'your owner.json under /var/lib/gpufence/docker is damaged'
    job=$bob prints 'docker volume ls -q' ''
}

@test "a container does not start while the engine copies out of it" {
    guarded_lab
    agent alice
    in_job 0 'docker run --name aa standin dd if=/dev/zero of=/tmp/big bs=1M count=20 2>/dev/null; mkfifo resume
        (docker cp aa:/tmp/big - | { head -c 1 >begun; cat resume; wc -c >copied; }) &>/dev/null &'
    eventually lab run test -s /home/alice/begun
    local lease
    lease=/run/gpufence/leases/$(id_of aa).json
    # The runtime takes this lock for each start.
    exits 1 lab run flock --shared --nonblock "$lease" true
    prints ': >resume' ''
    eventually lab run flock --shared --nonblock "$lease" true
    in_job 0 'docker start aa'
}

@test "a container is kept after its job and over a boot, for cp and logs, and then removed" {
    guarded_lab
    local run='docker run -d --name train standin sh -c "echo $SLURM_JOB_ID | tee /tmp/result; exec /standin hold"' first second
    agent alice
    first=$job
    in_job 0 "$run; docker run -d --rm standin /standin hold"
    eventually prints 'docker logs train' "$first"
    cancel "$job"
    eventually has_kept 1

    agent alice
    second=$job
    prints 'docker ps -a --format {{.Names}}; docker logs train; docker cp train:/tmp/result - | tar -xO' \
        "train.job$first"$'\n'"$first"$'\n'"$first"
    refuses 'docker start train' "the job of train.job$first has ended"
    exits 1 lab run docker start "$(id_of "train.job$first")"
    says 'belongs to no running job'
    in_job 0 "$run"
    eventually prints 'docker logs train' "$second"

    # A boot ends the containers and their leases, with no epilog.
    lab run services stop-daemon
    lab run docker kill "$(id_of train)"
    root_shell 'rm /run/gpufence/leases/*'
    lab run services stop-docker
    cancel "$job"
    lab run services start-docker
    lab run services start-daemon
    eventually has_kept 2
    agent bob
    in_job fails "docker logs train || docker logs train.job$first"
    agent alice
    prints "docker logs train; docker cp train.job$first:/tmp/result - | tar -xO" "$second"$'\n'"$first"

    local name
    name=$(lab run docker inspect --format '{{.Name}}' "$(id_of "train.job$first")")
    lab run docker rename "$name" "${name%-*}-$((${name##*-} - 7 * 86400))"
    as alice srun docker run --rm standin true
    lab run services stop-daemon
    lab run services start-daemon
    eventually prints 'docker ps -a --format {{.Names}}' "train.job$second"
}

@test "Compose brings a project up again in a later job, with its volume, and down" {
    guarded_lab
    as alice sh -c 'mkdir app; cat >app/compose.yml' <<'END'
services:
  count: {image: standin, command: sh -c "echo run >>/data/runs; wc -l </data/runs", volumes: ["data:/data"]}
volumes:
  data:
END
    contains "$(as alice srun --chdir app docker-compose up --no-color 2>&1)" '| 1'
    eventually has_kept 1
    agent alice
    in_job 0 'cd app; docker-compose up --no-color'
    says '| 2'
    in_job 0 'cd app; docker-compose down --volumes'
    has_containers 0
    prints_nothing lab run docker volume ls --quiet
}

@test "two users issue random commands with the same names, and neither sees or changes the other's" {
    guarded_lab
    local user steps=${GPUFENCE_STEPS:-200}
    if in_vm; then steps=${GPUFENCE_STEPS:-80}; fi
    for user in alice bob; do
        start "$user" "exec socat UNIX-LISTEN:relay.sock,fork UNIX-CONNECT:$guard"
        eventually lab run test -S "/home/$user/relay.sock"
    done
    exits 0 lab run /usr/bin/python3 - "${GPUFENCE_SEED:-1}" "$steps" <"$top/tests/helpers/two-users"
    says "$steps steps"
}
