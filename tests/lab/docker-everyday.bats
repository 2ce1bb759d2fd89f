#!/usr/bin/env bats
# Everyday work goes through the guard unchanged.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

@test "run, with input, a terminal, shared memory and an exit status" {
    guarded_lab
    agent alice --gres=gpu:2
    prints 'echo typed | docker run --rm -i standin cat' typed
    prints 'docker run --rm -t --init standin tty' $'/dev/pts/0\r'
    in_job 7 'docker run --rm standin sh -c "echo oops >&2; exit 7"'
    says oops
    in_job 127 'docker run --rm standin nothing'
    says 'gpufence: cannot run nothing'
    prints "docker run --rm --shm-size 123m standin df -m /dev/shm | awk 'END { print \$2 }'" 123
    prints "docker run --rm --ipc=host standin df -m /dev/shm | awk 'END { print (\$2 > 1000) }'" 1
    in_job 0 'readlink /proc/self/ns/ipc; docker run --rm --ipc=host standin readlink /proc/self/ns/ipc'
    equal "$(uniq <<<"$printed" | wc -l)" 2
    equal "$(as alice srun --gres=gpu:1 docker run --rm standin /standin probe)" 2
    eventually has_containers 0
}

# bats test_tags=vm
@test "ps, logs -f, exec, stats, top, stop, rm, images and a published port" {
    guarded_lab
    agent alice --gres=gpu:2
    in_job 0 'docker network create net; docker run -d --name web --network net -p 127.0.0.1:8080:8000 --memory 50m standin \
        sh -c "echo page >/tmp/index.html; httpd -p 8000 -h /tmp; echo up; until [ -e /tmp/end ]; do sleep 0.1; done; echo down; sleep 600"'
    prints 'docker ps --format "{{.Names}} {{.Image}}"; docker images --format "{{.Repository}}" standin' $'web standin\nstandin'
    eventually prints 'curl --silent http://127.0.0.1:8080' page
    prints 'docker run --rm --network net standin wget -qO- http://web:8000' page
    prints 'docker exec web httpd -p 80 -h /tmp; docker exec web wget -qO- http://localhost' page
    prints 'docker logs -f web >log & until [ -s log ]; do sleep 0.1; done; docker exec web touch /tmp/end
        until grep -q down log; do sleep 0.1; done; kill $!; cat log' $'up\ndown'
    prints 'echo typed | docker exec -i web cat; docker exec -t web tty' $'typed\n/dev/pts/0\r'
    in_job 3 'docker exec web sh -c "exit 3"'
    in_job 0 'docker stats --no-stream --format "{{.Name}} {{.MemUsage}}"; docker top web; docker info'
    says '/ 50MiB'
    lacks "$printed" .gf2001
    says 'sleep 600'
    says 'Running: 1'
    prints 'docker stop -t 0 web; docker rm web; docker network rm net' $'web\nweb\nnet'
    has_containers 0
}

@test "Compose brings a project up and down" {
    guarded_lab
    agent alice --gres=gpu:2
    as alice sh -c 'mkdir app; cat >app/compose.yml' <<'END'
services:
  store:
    image: standin
    command: sh -c "cp /source/compose.yml /data/index.html; exec httpd -f -p 8000 -h /data"
    volumes: [".:/source:ro", "data:/data"]
    stop_grace_period: 1s
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8000"], interval: 2s, retries: 30}
  train:
    image: standin
    command: sh -c "wget -qO- http://store:8000 | head -n 1; /standin probe"
    ipc: host
    ulimits: {memlock: -1}
    depends_on: {store: {condition: service_healthy}}
    deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}}
volumes:
  data:
END
    in_job 0 'cd app; docker-compose up --no-color train'
    says '| services:'
    contains "$printed"$'\n' $'| 0\n'
    in_job 0 'cd app; docker-compose up -d --force-recreate store && docker-compose ps && docker-compose exec -T store id'
    says uid=0
    in_job 0 'cd app; docker-compose down --volumes'
    has_containers 0
    prints 'docker volume ls -q; docker network ls -q --filter name=app' ''
}

@test "Docker's Python SDK works" {
    guarded_lab
    agent alice --gres=gpu:2
    as alice sh -c 'cat >sdk.py' <<'END'
import io, tarfile, docker
client = docker.from_env()
one = [docker.types.DeviceRequest(device_ids=["1"], capabilities=[["gpu"]])]
print(client.containers.run("standin", "/standin probe", device_requests=one, remove=True).decode(), end="")
box = client.containers.run("standin", "/standin hold", detach=True, volumes={"/home/alice": {"bind": "/h", "mode": "ro"}})
print(box.exec_run("ls /h/sdk.py").output.decode(), end="")
print([each.id for each in client.containers.list()] == [box.id], "read" in next(box.stats(decode=True)))
parts, status = box.get_archive("/h/sdk.py")
archive = b"".join(parts)
print(tarfile.open(fileobj=io.BytesIO(archive)).getnames(), status["name"], box.put_archive("/tmp", archive))
box.remove(force=True)
try:
    client.containers.run("standin", "true", privileged=True)
except docker.errors.APIError as error:
    print(error.explanation.split(";")[0])
END
    prints '/usr/bin/python3 sdk.py' $'1\n/h/sdk.py\nTrue True\n[\'sdk.py\'] sdk.py True\ngpufence: --privileged is refused'
}
