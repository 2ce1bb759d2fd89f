#!/usr/bin/env bats
# One user cannot fill the engine's disk for the others.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

readonly stopped='gpufence: the container was stopped, as it wrote past your limit'
# 2 MiB at a time, for ever.
readonly flood='while dd if=/dev/zero bs=1M count=2 2>/dev/null; do sleep 0.2; done'

is_refused_a_volume() {
    in_job fails 'docker volume create spare' && says 'gpufence: a new volume is refused, as you have'
}

@test "by default, a container that keeps writing is stopped at a quarter of the disk" {
    ! in_vm || skip "the VM's engine has no disk of its own"
    with_plugin
    lab_up --docker
    lab run services stop-docker
    lab run mount -t tmpfs -o size=200M disk /run/docker-data
    lab run services start-docker
    exits 0 lab run docker run --rm standin sh -c '! cat /dev/zero >/tmp/file'
    says 'No space left on device'

    start_guard
    agent alice --mem=1000
    in_job 0 'docker run -d --name idle standin /standin hold'
    in_job fails "docker run --name greedy standin sh -c '$flood >/tmp/file'"
    says "$stopped of 50.0 MiB"
    daemon_says "the container greedy of job $job is stopped"
    prints 'docker ps --format {{.Names}}' idle
    in_job 0 'docker inspect --format {{.State.Error}} greedy'
    says "$stopped"
    refuses 'docker run standin true' 'this container is refused, as you have'
    says 'The largest: container greedy ('
    refuses 'docker start greedy' 'this container is refused'
    local hers=$job

    agent bob --mem=1000
    in_job 0 'docker run -v his:/v standin dd if=/dev/zero of=/v/file bs=1M count=30'
    job=$hers
    in_job 0 'docker rm greedy; docker run standin true'

    # What is reserved in one call is given back, and what was written stays.
    local meter has_room='(($(df --output=avail -m /run/docker-data | tail -n 1) > 150))'
    meter=$(root_shell 'pgrep --parent $(pgrep --oldest --exact gpufenced) --full " meter$"')
    root_shell "kill -STOP $meter"
    in_job 0 'docker run --rm -v vv:/v standin sh -c "echo data >/v/file; fallocate -l 150000000 /v/file; chmod 400 /v/file"'
    exits 1 root_shell "$has_room"
    root_shell "kill -CONT $meter"
    eventually root_shell "$has_room"
    eventually prints 'docker run --rm -v vv:/v standin sh -c "head -n 1 /v/file; stat -c \"%s %a\" /v/file"' $'data\n150000000 400'
}

@test "volumes, logs and deleted files count, and no link leads the meter elsewhere" {
    guarded_lab 'disk_per_user = 10M'
    agent alice --mem=1000
    in_job 0 'head -c 30M /dev/zero >big; docker run -d --name linked -v vv:/v -v $PWD:/home standin sh -c \
        "ln -s /home/alice /usr /v; ln -s /usr /tmp; cp /home/big /home/copy; exec /standin hold"'
    local writer
    for writer in "-v ww:/w standin sh -c '$flood >/w/file'" "standin sh -c 'exec >/tmp/file; rm /tmp/file; $flood'"; do
        in_job fails "docker run --rm $writer"
        says "$stopped"
        in_job 0 'docker volume rm -f ww'
        eventually in_job 0 'docker volume create spare'
    done
    in_job 0 'docker run -d --name loud standin sh -c "while seq 20000; do sleep 0.1; done"'
    in_job any 'docker wait loud'
    is_refused_a_volume
    says 'The largest: container loud ('
    prints 'docker ps --format {{.Names}}' linked
}

@test "images count, also when they are loaded in parallel, and docker system df shows what there is to remove" {
    guarded_lab 'disk_per_user = 10M'
    two_users
    job=$alice
    root_shell 'mkdir /tmp/layer; cd /tmp/layer; for size in 3 4 5 6 12; do
        head -c ${size}M /dev/urandom >file; tar -c file | docker import - size:$size
        docker save -o /tmp/$size.tar size:$size; docker rmi size:$size; chmod a+r /tmp/$size.tar; done' >/dev/null
    refuses 'docker load -i /tmp/12.tar' 'docker load is refused, as it needs more than your limit of 10.0 MiB'
    in_job 0 'docker load -i /tmp/5.tar & docker load -i /tmp/6.tar & wait'
    says 'The largest: your images ('
    prints 'docker images -q size | wc -l; docker image prune -af >/dev/null; docker load -i /tmp/4.tar' $'1\nLoaded image: size:4'
    job=$bob prints 'docker load -i /tmp/3.tar; docker load -i /tmp/6.tar' $'Loaded image: size:3\nLoaded image: size:6'

    refuses 'truncate -s 1G sparse; docker create --name into standin true; tar -cS sparse | docker cp - into:/tmp' \
        'docker cp is refused, as the files would take you over your limit'
    in_job 0 'docker rm into'

    in_job 0 'docker run --name aa -v vv:/v standin sh -c "head -c 2000000 /dev/zero >/v/file; head -c 1000000 /dev/zero >/tmp/file"'
    in_job 0 'docker system df --format "{{.Type}} {{.TotalCount}} {{.Active}} {{.Size}}" | sed -E "s/\.[0-9]+MB/MB/"'
    equal "$printed" $'Images 1 0 4MB\nContainers 1 0 1MB\nLocal Volumes 1 1 2MB\nBuild Cache 0 0 0B'
    in_job 0 'docker system df -v'
    says size
    lacks "$printed" .gf2001
    # From API 1.42 a prune spares named volumes.
    prints 'docker rm aa; DOCKER_API_VERSION=1.41 docker volume prune -f | tail -n 1 | sed -E "s/\.[0-9]+MB/MB/"' $'aa\nTotal reclaimed space: 2MB'
}

@test "a user whose volumes are over the limit already loses nothing, and can tidy them" {
    with_plugin
    lab_up --docker
    # As the former release left it.
    root_shell 'docker volume create --label gpufence.uid=2001 --label gpufence.job=1 --label gpufence.node=n1 --label gpufence.cgroup=/j models
        docker run --rm --user 0 -v models:/m standin sh -c "head -c 40m /dev/zero >/m/large; echo small >/m/small; chown -R 2001 /m"'
    start_guard 'disk_per_user = 20M'
    agent alice --mem=1000
    eventually is_refused_a_volume
    says 'The largest: volume models (40.0 MiB)'
    prints 'docker run --rm -v models:/m standin sh -c "sleep 1; cat /m/small"' small

    # Far over the limit, a container may only read.
    in_job any 'docker run --rm -v models:/m standin dd if=/dev/zero of=/m/more bs=1M count=10'
    eventually refuses 'docker run --rm -v models:/m standin true' 'this container is refused'
    refuses 'docker run --rm --read-only -v models:/m standin true' 'this container is refused'
    prints 'docker run --rm --read-only -v models:/m:ro -v $PWD:/home standin cp /m/large /home; stat -c %s large' 41943040

    settings '[docker]' 'engine = /run/docker.sock' 'disk_per_user = 45M'
    lab run services reload-daemon
    eventually in_job 0 'docker run --rm -v models:/m standin rm -f /m/large'
    eventually in_job 0 'docker volume create spare'
}
