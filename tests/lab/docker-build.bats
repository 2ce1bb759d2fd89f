#!/usr/bin/env bats
# docker build, as the user and inside the job.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# file PATH: writes standard input there, in alice's home.
file() {
    as alice sh -c 'mkdir -p "$(dirname "$1")"; cat >"$1"' - "$1"
}

has_no_builder() {
    has_containers 0 && prints_no buildah lab run ps -e -o comm &&
        prints_nothing lab run find /sys/fs/cgroup -name 'gpufence-*' -type d
}

has_volumes() {
    local names
    names=$(lab run docker volume ls --quiet) && equal "$(wc -w <<<"$names")" "$1"
}

@test "a build runs as the user in the job, switches users, and gives an image that is theirs alone" {
    guarded_lab
    occupy 1
    agent bob
    local bobs=$job
    agent alice --gres=gpu:2 --mem=2G
    file app/Dockerfile <<'END'
FROM standin
RUN /standin probe; head -n 1 /proc/self/uid_map | xargs echo map; cat /proc/self/cgroup
RUN echo dev:x:1000:1000::/home/dev:/bin/sh >/etc/passwd; echo dev:x:1000: >/etc/group
RUN mkdir -p /home/dev; chown dev: /home/dev; su dev -c 'id; touch ~/by-su'
RUN for try in 'mknod /disk b 8 0' 'ping -c 1 127.0.0.1' 'ip link set lo down'; do ! $try 2>/dev/null || exit; done
USER dev
RUN touch ~/by-user; ! touch /by-dev 2>/dev/null
END
    in_job 0 'docker build -t app app'
    says $'\n1 2\nmap 0 2001 1\n'
    # Under cgroup v2 a container has a cgroup namespace, and so cannot see its job's name.
    if under_cgroup_v2; then says $'\n0::/\n'; else says "/job_$job/gpufence-"; fi
    says 'uid=1000(dev) gid=1000(dev)'
    prints 'docker run --rm app sh -c "whoami; stat -c %u /home/dev/by-su /home/dev/by-user /bin"' $'dev\n1000\n1000\n0'
    has_no_builder
    has_volumes 1

    job=$bobs
    prints 'docker images --format "{{.Repository}}"; docker volume ls -q' standin
    in_job fails 'echo FROM app | docker build -'
    says 'gpufence: cannot get the image "app"'
}

# The node serves the package `tool`. The image `debian` has this machine's apt and dpkg.
with_apt() {
    root_shell 'mkdir -p /tmp/package/{DEBIAN,usr/bin} /tmp/mirror; cd /tmp/package
        printf "%s\n" "Package: tool" "Version: 1" "Architecture: all" "Maintainer: none" "Description: a tool" >DEBIAN/control
        printf "#!/bin/sh\nmkdir /var/lib/tool; chown 33:33 /var/lib/tool\n" | install /dev/stdin DEBIAN/postinst
        install -m 4755 /usr/bin/id usr/bin/tool
        cd /tmp/mirror; dpkg-deb -Zgzip --build /tmp/package tool.deb
        printf "%s\n" "$(</tmp/package/DEBIAN/control)" "Filename: tool.deb" "Size: $(wc -c <tool.deb)" \
            "SHA256: $(sha256sum <tool.deb | cut -c -64)" >Packages
        ip address add 203.0.113.1/32 dev lo; busybox httpd -p 8000 -h /tmp/mirror' >/dev/null
    image debian 'printf "%s\n" root:x:0:0::/root:/bin/sh _apt:x:42:65534::/:/bin/sh >etc/passwd; echo root:x:0: >etc/group
        programs="$(command -v apt-get dpkg dpkg-deb dpkg-split tar) $(echo /usr/lib/apt/methods/{http,store})"
        mkdir -p var/{lib/{dpkg,apt/lists},cache/apt/archives,log/apt} etc/apt/{apt.conf,preferences}.d; touch var/lib/dpkg/status
        cp --parents -L --remove-destination $programs /usr/share/dpkg/*table $(ldd $programs /usr/bin/id | grep -o "[[:space:]]/[^ ]*" | sort -u) .
        for program in ldconfig start-stop-daemon; do ln -sf true bin/$program; done
        echo "deb [trusted=yes] http://mirror:8000 /" >etc/apt/sources.list'
}

@test "a step installs a package over the network, whose set-uid program works in the next" {
    guarded_lab
    with_apt
    agent alice --mem=2G
    file app/Dockerfile <<'END'
FROM debian
RUN apt-get update && apt-get install --yes tool
USER 1000
RUN tool
END
    in_job 0 'docker build --add-host mirror:203.0.113.1 -t app app'
    says 'uid=1000 gid=0(root) euid=0(root)'
    lacks "$printed" unsandboxed
    prints 'docker run --rm -u 0 app stat -c %u:%g:%a /usr/bin/tool /var/lib/tool' $'0:0:4755\n33:33:755'
    # The engine stores the base image's layer once.
    prints 'docker inspect --format "{{index .RootFS.Layers 0}}" app debian | uniq | wc -l' 1
}

@test "options, stages, the cache, a context on standard input, and failures" {
    guarded_lab
    agent alice --mem=2G
    as alice sh -c 'mkdir app; cd app; echo kept >kept; echo é >"naïve name"; echo no >secret
        echo secret >.dockerignore; echo kept >.containerignore; ln -s /etc/shadow link'
    file app/other.Dockerfile <<'END'
ARG BASE=standin LAST=tools
FROM ${BASE:-none} AS standin
ARG WORD PATH_OF=unset
COPY . /context
RUN echo $WORD >/word; cat /proc/sys/kernel/random/uuid >/chance
FROM 127.0.0.1:1/unused AS unused
from \
    # a comment
    standin as tools
WORKDIR /
FROM $LAST
COPY --from=standin /word /copied
END
    local build='docker build -f app/other.Dockerfile' first
    in_job 0 "WORD='a b,c' $build --build-arg WORD -t one -t team/one:2 --label k='v, w' --iidfile id app"
    says 'Successfully tagged team/one:2'
    prints 'docker run --rm team/one:2 sh -c "cat /copied /context/na*; readlink /context/link; cd /context; printf \"%s\\\\n\" *"' \
        $'a b,c\né\n/etc/shadow\nkept\nlink\nnaïve name\nother.Dockerfile'
    in_job 0 'docker inspect --format "{{.Id}} {{.Config.Labels}}" one'
    equal "$printed" "$(as alice cat id) map[k:v, w]"

    in_job 0 'docker run --rm one cat /chance'
    first=$printed
    build+=" -q --build-arg WORD='a b,c'"
    prints "$build --label k='v, w' app 2>/dev/null" "$(as alice cat id)"
    prints "$build --label k=other -t two app &>/dev/null; docker inspect --format '{{.Config.Labels}}' two
        docker run --rm two cat /chance" $'map[k:other]\n'"$first"
    in_job 0 "docker run --rm \$($build --no-cache --target standin app 2>/dev/null) sh -c 'cat /chance; ! test -e /copied'"
    lacks "$printed" "$first"

    prints 'printf "FROM one\nCOPY --from=standin /standin /two\n" | docker build -q -t piped - &>/dev/null
        docker run --rm piped ls /two /copied' $'/copied\n/two'
    prints 'tar -C app -cz . | docker build -q -f other.Dockerfile -t packed - &>/dev/null; docker run --rm packed cat /context/kept' kept

    in_job 1 'printf "FROM one\nRUN echo the rea\"\"son; exit 3\n" | docker build -q -t broken -'
    says 'the reason'
    says 'gpufence: the build has failed with status 3'
    in_job fails 'docker inspect broken'
    in_job fails "$build --target none app"
    says 'gpufence: the Dockerfile has no stage named none'
    api POST /build 'no archive'
    says "cannot unpack the build's context"
    api POST '/build?t=Upper' ''
    says '400 '
    refuses "$build --network host app" '--network host is refused'
    refuses "DOCKER_BUILDKIT=1 curl -sX POST --unix-socket $guard http://docker/session; false" 'BuildKit is refused'

    prints 'docker volume ls -q' gpufence-build-cache
    in_job 0 'docker builder prune --force'
    has_volumes 0

    settings '[docker]' 'engine = /run/docker.sock' 'build = no'
    lab run services reload-daemon
    eventually refuses "$build app" 'docker build is refused'
    has_no_builder
}

@test "a build ends when its client hangs up, and with its job" {
    guarded_lab
    agent alice --mem=2G
    file app/Dockerfile <<<$'FROM standin\nRUN echo wai""ting; sleep 600'
    local begin='docker build app &>log & until grep -qs waiting log; do sleep 0.1; done; rm log'
    in_job 0 "$begin; kill -KILL \$!"
    eventually has_no_builder
    eventually has_volumes 1

    in_job 0 "$begin"
    lab run pgrep --uid alice --full '^sleep 600'
    # No program of root's may follow the user into their mounts.
    refuses 'docker exec $(docker ps -q) true' 'docker exec is refused for a build'
    local first
    first=$(pid_of 'build_.*')
    equal "$(lab run readlink "/proc/$first/ns/user")" "$(lab run readlink /proc/1/ns/user)"
    cancel "$job"
    eventually has_no_builder
    eventually has_volumes 1
    prints_no 'sleep 600' lab run ps -e -o args

    # What those two left in the cache goes at the next build.
    local left='cat $(docker info --format {{.DockerRootDir}})/volumes/gpufence-build-cache*/_data/store/overlay-containers/*.json'
    contains "$(root_shell "$left")" working-container
    agent alice --mem=2G
    in_job 0 'echo FROM standin | docker build -'
    prints_no working-container root_shell "$left"
}

@test "a build that writes past the user's disk is stopped, and leaves room again after a prune" {
    guarded_lab 'disk_per_user = 30M'
    agent alice --mem=2G
    file app/Dockerfile <<<$'FROM standin\nRUN while dd if=/dev/zero bs=1M count=8 2>/dev/null; do sleep 0.5; done >/file'
    refuses 'docker build app' 'the build was stopped, as it wrote past your limit'
    refuses 'docker build app' 'docker build is refused, as you have'
    says gpufence-build-cache
    in_job 0 'docker builder prune --force; echo FROM standin | docker build -'
}

write_project() {
    file app/Dockerfile <<<$'FROM standin\nARG WHO\nRUN echo "built by $WHO" >/mark\nCMD cat /mark'
    file app/compose.yml <<<'services: {tool: {build: {context: ., args: [WHO]}}}'
}

@test "the SDK, Compose and the distribution's client build" {
    guarded_lab
    agent alice --mem=2G
    write_project
    file sdk.py <<'END'
import docker
client = docker.from_env()
image, _ = client.images.build(path="app", tag="sdk", buildargs={"WHO": "the SDK"})
print(image.tags, client.containers.run(image, remove=True).decode(), end="")
try:
    client.images.build(path="app", dockerfile="sdk.py")
except docker.errors.BuildError as error:
    print(error.msg.split(":")[0])
END
    prints '/usr/bin/python3 sdk.py' $'[\'sdk:latest\'] built by the SDK\ngpufence'
    in_job 0 'cd app; WHO=Compose docker-compose up --build --no-color'
    says '| built by Compose'
    prints '/usr/bin/docker build -q --build-arg WHO=Debian -t own app &>/dev/null; /usr/bin/docker run --rm own' \
        'built by Debian'
}

@test "the newest client and Compose build, though buildx is installed" {
    guarded_lab
    agent alice --mem=2G
    write_project
    from_conda docker-cli docker-buildx docker-compose
    as alice sh -c "mkdir -p .docker/cli-plugins; find $conda -name 'docker-[bc]*' -type f -executable -exec ln -sf {} .docker/cli-plugins \;"
    local docker=$conda/bin/docker
    in_job 0 "$docker buildx version"
    prints "$docker build -q --build-arg WHO=it -t new app &>/dev/null; $docker run --rm new" 'built by it'
    in_job 0 "cd app; WHO=Compose $docker compose up --build --no-color"
    says '| built by Compose'
    in_job fails "DOCKER_BUILDKIT=1 $docker build app"
    says gpufence:
}
