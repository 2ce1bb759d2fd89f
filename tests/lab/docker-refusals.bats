#!/usr/bin/env bats
# The guard gives a user no power beyond their own, and nothing of another user's.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

@test "each dangerous option is refused, by name and with what to do instead" {
    guarded_lab
    agent alice --gres=gpu:1
    local options message
    while IFS='|' read -r options message; do
        refuses "docker create $options standin true" "$message"
    done <<'END'
--privileged|--privileged is refused
--cap-add SYS_ADMIN|--cap-add SYS_ADMIN is refused
--cap-add ALL|--cap-add ALL is refused
--pid host|--pid host is refused
--uts host|--uts host is refused
--userns host|--userns host is refused
--cgroupns host|--cgroupns host is refused
--network host|--network host is refused
--ipc container:other|--ipc container:other is refused
--device /dev/nvidia1|--device /dev/nvidia1 is refused
--device /dev/fuse|--device /dev/fuse is refused
--device /dev|--device /dev is refused
--device /dev/nvidia0:/dev/null|--device /dev/nvidia0:/dev/null is refused
--device /dev/infiniband|--device /dev/infiniband is refused
--device-cgroup-rule 'c *:* rwm'|--device-cgroup-rule is refused
--security-opt no-new-privileges=false|--security-opt no-new-privileges=false is refused
--security-opt systempaths=unconfined|--security-opt systempaths is refused
--user 2002|--user 2002 is refused
--user 2001:0|--user 2001:0 is refused
--runtime runc|--runtime runc is refused
--cgroup-parent /|--cgroup-parent / is refused
--mount type=volume,dst=/x,volume-opt=o=bind,volume-opt=device=/|--mount with volume-opt is refused
--mount type=bind,src=/home/alice,dst=/x,bind-propagation=shared|--mount with bind-propagation shared is refused
--volume-driver sshfs|--volume-driver sshfs is refused
--volumes-from other|--volumes-from is refused
-v /home/alice:/x:rshared|-v with the option rshared is refused
-v /var/run/docker.sock:/x|-v /var/run/docker.sock is refused, as it has the Docker engine's socket
-v /run:/x|-v /run is refused, as it has the Docker engine's socket
-v /:/x|-v / is refused, as it has the Docker engine's socket
-v /dev/nvidia1:/x|-v /dev/nvidia1 is refused, as it is a device
-v /etc/shadow:/x|-v /etc/shadow is refused (Permission denied)
-v /home/alice:/proc/sys|-v onto "/proc/sys" is refused
--tmpfs /x:rbind|--tmpfs with rbind is refused
--tmpfs /dev|-v onto "/dev" is refused
-p 80:80|-p 80 is refused
-p 1000-2000:80|-p 1000-2000 is refused
--sysctl net.ipv4.ip_forward=1|--sysctl is refused
--log-driver syslog|--log-driver syslog is refused
--oom-kill-disable|--oom-kill-disable is refused
--oom-score-adj -1000|--oom-score-adj -1000 is refused
--link other|--link is refused
--blkio-weight 1000|the option BlkioWeight is refused
END
    has_containers 0
}

@test "each dangerous command is refused, and root's image cannot be removed" {
    guarded_lab
    agent alice
    in_job 0 'docker run -d --name aa standin /standin hold; echo FROM standin >Dockerfile; docker save standin >saved'
    local before command message
    before=$(lab run docker images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}')
    while IFS='|' read -r command message; do
        refuses "docker $command" "$message"
    done <<'END'
commit aa standin|docker commit is refused
import saved standin|docker import is refused
rmi -f standin|docker rmi standin is refused
pull --all-tags standin|docker pull --all-tags is refused
update --restart always aa|docker update is refused
diff aa|docker diff is refused
top aa aux|docker top with options is refused
exec --privileged aa true|--privileged is refused
volume create -o type=none -o o=bind -o device=/ root|--opt is refused
network create -d macvlan lan|--driver macvlan is refused
network create --subnet 10.0.0.0/8 lan|--subnet is refused
network connect host aa|--network host is refused
plugin ls|GET /plugins is refused
swarm init|POST /swarm/init is refused
END
    equal "$(lab run docker images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}')" "$before"
}

@test "no spelling of a request gets past the guard, though the engine would take it" {
    guarded_lab
    agent alice
    local sly='{"Image": "standin", "Cmd": ["true"], "hostconfig": {"PRIVILEGED": true}}'
    lab run curl --silent --unix-socket /run/docker.sock -H Content-Type:application/json --data "$sly" \
        'http://docker/containers/create?name=sly'
    equal "$(lab run docker inspect --format '{{.HostConfig.Privileged}}' sly)" true
    api POST /containers/create "$sly"
    says '403 {"message":"gpufence: --privileged is refused'
    api POST /containers/create '{"Image": "standin", "HostConfig": {}, "hostConfig": {"Privileged": true}}'
    says '400 {"message":"gpufence: the request has HostConfig twice'
    api POST /containers/create '{"Image": "standin", "User": "", "User": "0"}'
    says "400 {\"message\":\"gpufence: the request's JSON is malformed: duplicate"
    # Go folds the long s into an s; and old engines took HostConfig's fields at the top.
    api POST /containers/create '{"Image": "standin", "HoſtConfig": {"Privileged": true}}'
    says 403
    api POST /containers/create '{"Image": "standin", "Privileged": true}'
    says 403
    api POST /v1.23/containers/sly/start '{"Privileged": true}'
    says '400 {"message":"gpufence: that version of the API is refused'
    api GET /images/../containers/sly/json
    says 404
    api GET /images/%2e%2e/containers/sly/json
    says 404
    api POST '/images/create?fromImage=standin&fromSrc=-'
    says 403

    api POST '/containers/create?name=mine' '{"image": "standin", "cmd": "true", "user": "alice", "Labels": {"gpufence.uid": "2002"}}'
    says 201
    equal "$(lab run docker inspect --format '{{index .Config.Labels "gpufence.uid"}} {{.Config.User}}' "$(id_of mine)")" \
        '2001 2001:2001'
}

@test "users see and touch only their own containers, execs, volumes, networks and events" {
    guarded_lab
    agent alice
    in_job 0 'docker network create hers >/dev/null; docker run -d --name hers --network hers -v hers:/a -v /b standin /standin hold'
    local id=$printed exec nameless network command
    api POST /containers/hers/exec '{"Cmd": ["true"]}'
    exec=$(jq -r .Id <<<"${printed#* }")
    nameless=$(lab run docker volume ls --quiet | grep -v hers)
    network=$(network_of hers)
    # Nor is a container of root's theirs, whatever label its image has.
    lab run docker run -d --name roots --label gpufence.uid=2002 standin /standin hold
    prints "docker inspect --format '{{.Name}}' ${id::3}" /hers

    agent bob
    prints 'docker volume ls -q; docker network ls --format "{{.Name}}" | sort' $'bridge\nhost\nnone'
    prints 'docker ps -aq --filter label=gpufence.uid=2001; docker ps -aq --filter name=hers' ''
    for command in "logs hers" "stop ${id::5}" "kill $id" "exec hers true" "exec roots true" 'rename hers xx' \
        'cp hers:/standin .' 'container inspect hers' 'volume inspect hers' "volume rm $nameless" \
        'network rm hers' "network inspect ${network::8}" 'create --network hers standin true' \
        "create --network $network standin true" 'create --network container:hers standin true'; do
        in_job fails "docker $command"
        [[ ${printed,,} == *'no such'* || $printed == *'not found'* ]] || fail "$command: $printed"
    done
    api POST "/exec/$exec/start" '{}'
    says '404 {"message":"gpufence: No such exec instance'

    in_job 0 'docker create --name his standin true'
    in_job fails 'docker network connect hers his'
    in_job 0 'docker events --since 1 --until $(($(date +%s) + 1))'
    says name=his
    lacks "$printed" hers
    lab run docker stop -t 0 "$id"
    in_job 0 'docker container prune -f; docker volume prune -f; docker network prune -f'
    has_containers 2
    lab run docker network inspect "$network" >/dev/null
}

@test "a container does not join another user's network that has taken its own network's name" {
    guarded_lab
    agent alice
    local hers=$job
    in_job 0 'docker network create net; docker create --name aa --network net standin true
        docker create --name bb --network net standin /standin hold; docker network disconnect net bb; docker network rm net'
    agent bob
    in_job 0 'docker network create net'
    job=$hers
    in_job fails 'docker start aa'
    in_job any 'docker start bb'
    equal "$(lab run docker network inspect --format '{{len .Containers}}' "$(network_of net)")" 0
}

@test "the site can allow host networking and InfiniBand" {
    guarded_lab 'host_network = yes' 'infiniband = yes'
    root_shell 'mkdir -p /dev/infiniband; mknod -m 666 /dev/infiniband/uverbs0 c 231 192'
    agent alice
    in_job 0 'readlink /proc/self/ns/net'
    prints 'docker run --rm --network host standin readlink /proc/self/ns/net' "$printed"
    prints 'docker run --rm --device /dev/infiniband standin /standin try /dev/infiniband/uverbs0' uverbs0
    prints 'docker run --rm standin /standin try /dev/infiniband/uverbs0' none
}
