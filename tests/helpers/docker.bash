# For the tests of the Docker guard. Commands run inside real jobs, with the stock client.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "${BASH_SOURCE[0]%/*}/fence.bash"

export guard=/run/gpufence/docker.sock

# guarded_lab [LINE...]: the lines are for the [docker] group.
guarded_lab() {
    with_plugin
    lab_up --docker
    start_guard "$@"
}

start_guard() {
    settings '[docker]' 'engine = /run/docker.sock' "$@"
    lab run services start-daemon
}

# Starts a job for each, and sets $alice and $bob.
two_users() {
    agent alice
    export alice=$job
    agent bob
    export bob=$job
}

# in_job STATUS COMMAND: runs it in $job, and keeps all that it prints in $printed.
in_job() {
    printed=$(inside "$job" "{ $2
        } 2>&1; printf '\n%s' \$?")
    local status=${printed##*$'\n'}
    printed=$(printf %s "${printed%$'\n'*}")
    [[ $1 == any || $1 == fails && $status != 0 || $status == "$1" ]] ||
        fail "expected status $1, got $status from: $2" "$printed"
}

# prints COMMAND OUTPUT
prints() {
    in_job 0 "$1" && equal "$printed" "$2"
}

# refuses COMMAND TEXT: the guard's message starts with the text, and goes on to give advice.
refuses() {
    in_job fails "$1" && says "gpufence: $2" && contains "${printed#*"gpufence: $2"}" '; '
}

# api METHOD PATH [BODY]: the status, a space and the answer, from curl in $job.
api() {
    in_job 0 "curl --silent --path-as-is --unix-socket $guard --request $1 --output answer \
        --write-out '%{http_code} ' ${3:+--data-binary ${3@Q}} http://docker${2@Q}; cat answer"
}

# image NAME SCRIPT [OPTION...]: the lab's image, after root has run the script in its folder.
image() {
    root_shell "rm -rf /run/image.new; mkdir /run/image.new; cd /run/image.new
        docker export \$(docker create standin -) | tar -x; docker container prune --force --filter 'label!=gpufence.uid'
        $2; tar -c . | docker import ${*:3} - $1" >/dev/null
}

# archive FILE MARK [NAME [ARCHITECTURE [FLAW]]]: BusyBox, under a layer with /mark.
archive() {
    lab run python3 - "$@" <"$top/tests/helpers/image-archive.py"
}

has_containers() {
    local ids
    ids=$(lab run docker ps --all --quiet) && equal "$(wc -w <<<"$ids")" "$1"
}

has_no_cgroup() {
    prints_nothing lab run find /sys/fs/cgroup -name 'gpufence-*' -type d -o -name "job_$1"
}

# The id of the newest container of that name, whoever's it is. The engine has a suffix on a user's names.
id_of() {
    lab run docker ps --all --no-trunc --quiet --last 1 --filter "name=^$1(\.gf[0-9]+-[-0-9a-f]+)?\$" | grep .
}

# The engine's name for a volume.
volume_of() {
    lab run docker volume ls --quiet --filter "name=^$1(\.gf[0-9]+-[0-9a-f]+)?\$" | grep .
}

# The id of the one network of that name, whoever's it is.
network_of() {
    lab run docker network ls --no-trunc --quiet --filter "name=^$1(\.gf[0-9]+-[0-9a-f]+)?\$" | grep .
}

# has_kept COUNT: the engine has that many containers, and each is stopped and kept after its job.
has_kept() {
    local kept
    kept=$(lab run docker ps --all --quiet --filter status=exited --filter status=created --filter 'name=\.gf[0-9]+-[0-9a-f]+-') &&
        equal "$(wc -w <<<"$kept")" "$1" && has_containers "$1"
}

# The pid of a container's first process, as the lab's root sees it.
pid_of() {
    lab run docker inspect --format '{{.State.Pid}}' "$(id_of "$1")"
}

# A node of the machine's true size, so that each job has a core of its own.
with_two_cores() {
    if in_vm; then lab run chcpu --enable 1 >/dev/null; fi
    local cores
    if in_vm; then cores=2; else cores=$(nproc); fi
    ((cores >= 2)) || skip 'it needs two cores'
    edit "$conf/slurm.conf" "s/Sockets=2 CoresPerSocket=10/Sockets=1 CoresPerSocket=$cores/"
}
