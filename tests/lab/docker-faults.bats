#!/usr/bin/env bats
# Bad input, greedy users and failures around the Docker guard.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# raw EXPRESSION: sends the bytes that Python makes of it, and keeps the whole answer in $printed.
raw() {
    in_job 0 "/usr/bin/python3 - <<'END'
import socket
guard = socket.socket(socket.AF_UNIX)
guard.connect('$guard')
guard.sendall($1)
print(guard.makefile('rb').read().decode())
END"
}

guards() {
    lab run pgrep "$@" --exact gpufence-guard
}

@test "requests are read by a child of the daemon that has no privileges" {
    guarded_lab
    agent alice
    in_job 0 'docker events >/dev/null 2>&1 &'
    eventually root_shell '[[ $(pgrep --count --uid nobody --exact gpufence-guard) == 2 ]]'
    local pid
    equal "$(guards --uid nobody --parent "$(lab run pgrep --exact gpufenced)" --count)" 1
    for pid in $(guards --uid nobody); do
        equal "$(lab run awk '/^(Groups|CapPrm|CapEff|NoNewPrivs)/ { print $2 }' "/proc/$pid/status" | xargs)" \
            '0000000000000000 0000000000000000 1'
    done

    settings '[docker]' 'engine = /run/docker.sock' 'user = root'
    lab run services reload-daemon
    eventually daemon_says '[docker] user must name an account other than root'
    settings '[docker]' 'engine = /run/docker.sock' 'user = daemon'
    lab run services reload-daemon
    eventually guards --uid daemon
    in_job 0 'docker ps'

    settings ''
    lab run services reload-daemon
    eventually lab run test ! -e "$guard"
    prints_nothing as alice srun sh -c 'echo $DOCKER_HOST'
}

@test "malformed and oversized requests get an HTTP error, and none is smuggled" {
    guarded_lab
    agent alice
    raw "b'hello there\r\n\r\n'"
    says 'HTTP/1.1 400'
    raw "b'GET /_ping HTTP/1.1\r\nX: ' + b'x' * 150000"
    says 'HTTP/1.1 431'
    raw "b'POST /containers/create HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n'"
    says 'gpufence: the body is over 1 MiB'
    raw "b'POST /containers/create HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n' + (b'ffff\r\n' + b' ' * 0xffff + b'\r\n') * 18"
    says 'HTTP/1.1 413'
    raw "b'POST /containers/create HTTP/1.1\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n'"
    says 'HTTP/1.1 400'
    api POST /containers/create "$(printf '[%.0s' {1..5000})"
    says 400
    api POST /containers/create '{"Image": "standin", "HostConfig": {"Binds": [7]}}'
    says "400 {\"message\":\"gpufence: the request's Binds has a value of the wrong type"
    api GET '/containers/json?filters=%ff'
    says 400
    api GET '/containers/%1b%5b31m/json'
    prints_no $'\e' jq --exit-status --raw-output .message <<<"${printed#* }"
    raw "b'GET /_ping HTTP/1.0\r\n\r\n'"
    says OK

    # The engine does not switch for a container that is paused, so what follows must not reach it.
    in_job 0 'docker run -d --name aa standin /standin hold; docker pause aa'
    raw "b'POST /containers/aa/attach?stream=1 HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n' + b'GET /plugins HTTP/1.1\r\nConnection: close\r\n\r\n'"
    says 'HTTP/1.1 409'
    says 'gpufence: GET /plugins is refused'
}

@test "one user's slow and many connections do not stall another's" {
    guarded_lab
    agent alice
    as alice sh -c 'cat >crowd.py' <<END
import socket, time
crowd = [socket.socket(socket.AF_UNIX) for _ in range(256)]
for each in crowd:
    each.connect("$guard")
crowd[0].sendall(b"POST /containers/create HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
extra = socket.socket(socket.AF_UNIX)
extra.connect("$guard")
print(extra.recv(999).decode(), flush=True)
print(crowd[0].recv(999).decode(), flush=True)
time.sleep(600)
END
    in_job 0 '/usr/bin/python3 crowd.py >told 2>&1 &'
    eventually lab run grep 'gpufence: you have 256 connections' /home/alice/told
    agent bob
    prints 'docker run --rm standin echo served' served
    GPUFENCE_PATIENCE=100 eventually lab run grep 'HTTP/1.1 408' /home/alice/told
}

@test "streams pass through whole, in constant memory" {
    guarded_lab
    agent alice --mem=1000
    local size=200M pid
    if in_vm; then size=40M; fi
    in_job 0 "head -c $size /dev/urandom >big; md5sum <big; mkfifo gate
        { cat big gate | docker run --rm -i --log-driver none standin cat; } &>back &"
    local sum=$printed
    eventually root_shell 'cd /home/alice; [[ $(stat -c %s big) == $(stat -c %s back) ]]'
    for pid in $(guards --uid nobody); do
        (($(lab run awk '/^VmHWM/ { print $2 }' "/proc/$pid/status") < 16000))
    done
    prints ': >gate; md5sum <back' "$sum"
}

@test "a dead engine gives a clear message" {
    guarded_lab
    agent alice
    lab run services stop-docker
    refuses 'docker ps' 'the Docker engine on this node is not running'
    lab run services start-docker
    in_job 0 'docker ps'

    root_shell 'sed -i "s/\"gpufence\":/\"other\":/" /etc/docker/daemon.json; pkill --signal HUP --exact dockerd'
    eventually refuses 'docker create standin true' 'the Docker engine has no runtime named gpufence'
}

@test "a restart of the guard or the daemon leaves containers running, and their clients attached" {
    guarded_lab
    agent alice
    in_job 0 'docker run --name aa -v $PWD:/h standin sh -c "touch /h/up; until [ -e /h/go ]; do sleep 0.2; done; echo finished" >said 2>&1 &'
    eventually lab run test -e /home/alice/up
    lab run services stop-daemon
    lab run services start-daemon
    lab run kill -KILL "$(guards --uid nobody --parent "$(lab run pgrep --exact gpufenced)")"
    eventually daemon_says 'the Docker guard has died'
    eventually in_job 0 'docker cp aa:/h/up copied'
    as alice touch go
    eventually lab run grep --line-regexp finished /home/alice/said
}
