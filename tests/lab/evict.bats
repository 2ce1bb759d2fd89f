#!/usr/bin/env bats
# gpufence evict --apply, with real Slurm and Docker, and the stand-in for NVML.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# evicts STATUS 'USER ACTION, ...' [OPTION...]
evicts() {
    exits "$1" lab run env SUDO_USER=carol gpufence evict --json --timeout 30 "${@:3}"
    report=$printed
    reports '[.holders[] | "\(.user) \(.action)"] | sort | join(", ")' "$2"
}

holders_are() {
    list_gpus
    reports '[.gpus[] | .minor as $minor | .holders[] | "\(.user) \($minor)"] | sort | join(", ")' "$1"
}

@test "trespassers and a container are ended, gently first and logged, and nobody else is" {
    ! in_vm || skip "it listens on the lab's own /dev/log"
    open_lab --docker
    with_nvml
    fence audit
    in_background python3 -uc 'import socket
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log")
while True: print(log.recv(4096).decode(), file=open("/run/syslog", "a"), flush=True)'
    start alice "$(computing 0)" --gres=gpu:1
    start bob 'standin compute /dev/nvidia0; echo "status $?"; sleep 600'
    hold_as bob 1
    as bob bash -c "trap '' TERM; setsid --fork standin compute /dev/nvidia2 </dev/null &>/dev/null"
    local container=(docker run --detach --network none -v /dev/nvidia3:/dev/nvidia3 --device-cgroup-rule 'c *:* rw')
    lab run "${container[@]}" --name escaped standin /standin hold
    lab run docker exec --detach escaped /standin compute /dev/nvidia3
    eventually computes_on 0 bob
    eventually computes_on 2 bob
    eventually computes_on 3 root
    local everyone='alice 0, bob 0, bob 1, bob 2, root 3'
    exits 1 gpufence evict
    says '3 processes are ended'
    echo "$printed"
    exits 2 as bob gpufence evict --apply
    says 'only root'

    lab run touch /run/nvml/crash
    evicts 1 'bob needs-force, bob needs-force, bob needs-force, root needs-force' --apply
    lab run rm /run/nvml/crash
    root_shell 'kill -STOP $(pgrep --exact slurmctld)'
    exits 2 gpufence evict --apply --force --timeout 1
    root_shell 'kill -CONT $(pgrep --exact slurmctld)'
    says 'nothing was ended'
    holders_are "$everyone"

    evicts 0 'bob ended, bob killed, bob leave, root ended' --apply --grace 3
    holders_are 'alice 0, bob 1'
    eventually has_output 2 'status 143'
    eventually prints_nothing lab run docker ps --quiet
    is_in_state 1 RUNNING
    is_in_state 2 RUNNING
    local log
    for log in "$(gpufence fence log)" "$(lab run cat /run/syslog)"; do
        equal "$(grep -o 'killed /dev/nvidia.\|SIG[A-Z]* from .gpufence evict., run by carol' <<<"$log" |
            cut -d ' ' -f 1 | LC_ALL=C sort | uniq -c | xargs)" '1 SIGKILL 3 SIGTERM 4 killed'
    done

    lab run touch /run/nvml/crash
    evicts 0 'bob ended' --apply --force
    holders_are 'alice 0'

    lab run rm /run/nvml/crash
    lab run "${container[@]}" --restart always standin /standin compute /dev/nvidia3
    eventually computes_on 3 root
    evicts 1 'root survived' --apply --grace 0
    says 'docker stop'
}

@test "a process that has since got a trespasser's pid gets no signal" {
    ! in_vm || skip "it listens on the lab's own /dev/log"
    open_lab
    with_nvml
    fence audit
    compute_as bob 1
    compute_as alice 2
    local pid
    pid=$(lab run pgrep --uid alice --exact standin)
    # evict logs both before it signals either. This log takes one line, and the next after /run/go.
    in_background python3 -c 'import contextlib, os, socket, time
log, filler = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2))
log.bind("/dev/log")
with contextlib.suppress(BlockingIOError):
    while True: filler.sendto(b".", socket.MSG_DONTWAIT, "/dev/log")
log.recv(1)
open("/run/listening", "w")
while not os.path.exists("/run/go"): time.sleep(0.2)
while True: log.recv(4096)'
    eventually lab run test -e /run/listening
    in_background bash -c 'exec gpufence evict --apply --json --timeout 30 >/run/evicted'
    eventually logs 'SIGTERM from'
    lab run kill -KILL "$pid"
    eventually lab run test ! -e "/proc/$pid"
    # clone3() starts a child with the pid that it is given.
    in_background perl -e 'my $pid = pack "i", shift;
        my $how = pack "Q8 P Q", 0, 0, 0, 0, 17, 0, 0, 0, $pid, 1;
        exec "sleep", 600 if syscall(435, $how, length $how) == 0' "$pid"
    eventually lab run grep --quiet --line-regexp sleep "/proc/$pid/comm"

    lab run touch /run/go
    eventually lab run test -s /run/evicted
    report=$(lab run cat /run/evicted)
    reports '[.holders[] | "\(.user) \(.action)"] | sort | join(", ")' 'alice ended, bob ended'
    holders_are ''
    contains "$(lab run cat "/proc/$pid/status")" 'S (sleeping)'
}
