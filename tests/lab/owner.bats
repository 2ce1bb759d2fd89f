#!/usr/bin/env bats
# The line with which a job ends that stranded GPUs: with real Slurm, and the kernel's count of use.
# shellcheck disable=SC2016 # for the jobs' shells

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# Four nodes of two GPUs, so that several cases run at once.
with_four_nodes() {
    edit "$conf/slurm.conf" '/^NodeName=n1/d'
    write "$conf/gres.conf" '# By node'
    local n
    for n in 1 2 3 4; do
        append "$conf/slurm.conf" "NodeName=n$n NodeHostname=lab NodeAddr=127.0.0.1 Port=1700$n Gres=gpu:2"
        append "$conf/gres.conf" "NodeName=n$n Name=gpu File=/dev/nvidia[$((2 * n - 2))-$((2 * n - 1))]"
    done
}

with_cpu_accounting() {
    append "$conf/slurm.conf" JobAcctGatherType=jobacct_gather/cgroup
}

watched_lab() {
    fenced_lab "$@"
    reload
    lab run services start-daemon
    # A job must run for ten seconds to be told anything.
    root_shell 'printf "#!/bin/bash\nsleep 11; exec flock --shared /tmp/hold true\n" >/tmp/work
        chmod 755 /tmp/work'
    hold
}

reload() {
    settings '[fence]' 'mode = enforce' '[share]' 'memory_per_gpu = 64M' "$@"
}

# Keeps each /tmp/work from ending, until `release`.
hold() {
    root_shell 'exec 3>/tmp/hold; flock 3; setsid --fork bash -c "echo \$\$ >/tmp/holder; exec sleep 900" &>/dev/null </dev/null'
}

release() {
    root_shell 'kill $(cat /tmp/holder)'
}

# has_costs FILTER JSON
has_costs() {
    report=$(lab run cat /run/gpufence/costs.json)
    reports "$@"
}

# are_blamed JOB...: these and no others, and each is marked for the hook.
are_blamed() {
    local each
    has_costs '[.jobs[] | select(.rate > 0).job] | sort | join(" ")' "$*" || return
    for each; do root_shell "grep -q '\"has_stranded\": *true' /run/gpufence/jobs/@$each@*" || return; done
}

have_ended() {
    prints_nothing lab run squeue --noheader
}

# is_told NAME PATTERN: that job's output has one line of gpufence's, which matches.
is_told() {
    printed=$(root_shell "grep gpufence: /home/*/slurm-$1.out")
    equal "$(wc -l <<<"$printed")" 1
    [[ $printed =~ $2 ]] || fail "expected $2 in: $printed"
}

is_not_told() {
    local each
    for each; do prints_no gpufence root_shell "cat /home/*/slurm-$each.out"; done
}

# interact NAME COMMAND: as alice, with the output where a batch job's would be.
interact() {
    as alice bash -c 'setsid --fork bash -c "$2" </dev/null &>"slurm-$1.out"' - "$@"
}

@test "a job that stranded GPUs with what it did not use ends with one line, however it ends" {
    with_four_nodes
    with_cpu_accounting
    append "$conf/slurm.conf" LaunchParameters=use_interactive_step
    watched_lab
    local disk=/run/lab/disk
    ! in_vm || disk=/var/tmp/disk
    lab run install -d -o alice "$disk"
    start alice "srun perl -e '1 while (times)[0] < 1'; touch computed; srun /tmp/work; srun true" -w n1 --gres=gpu:1 -c20 --mem=40G
    start alice "srun /tmp/work" -w 'n[2-3]' --nodes=2 --gres=gpu:1 -c20
    start alice "head -c 200M /dev/zero >$disk/cache; /tmp/work" -w n4 --gres=gpu:1 --mem=256000M --array=7
    eventually are_blamed 1 2 3
    report=$(gpufence stranded --json)
    reports '[.responsible[].job] | unique' '[1,2,3]'
    eventually as alice test -e computed
    release
    eventually have_ended
    is_told 1 'job 1 held 20 CPUs and 40G for 1 GPU on n1, and in [0-9ms ]+ used 0\.[0-3] CPUs and [0-9]+M\. That stranded [0-9.]+ GPU-(seconds|minutes)\. For a run like this, ask for 2 CPUs and --mem=1G\.$'
    is_told 2 'on n2 \(the first of its 2 nodes\).* ask for 2 CPUs and --mem=2000M on each node, unless its other nodes need more\.$'
    is_told 3_7 'held 1 CPU and 250G .* CPUs and [0-9]{1,2}M\..* ask for 1 CPU and --mem=1G\.$'

    hold
    # Its peak is over before anything looks.
    start alice "perl -e 'vec(\$held, 750e6, 8) = 1'; /tmp/work" -w n1 --gres=gpu:1 --mem=256000M
    start alice 'srun /tmp/work' -w n2 --gres=gpu:1 -c20 --mem=40G
    interact srun 'srun -w n3 --gres=gpu:1 --exclusive --mem=2G /tmp/work'
    eventually is_in_state 6 RUNNING
    root_shell 'printf "#!/bin/bash\nsrun /tmp/work; echo still here\n" >/tmp/shell; chmod 755 /tmp/shell'
    interact salloc 'script -qc "SHELL=/tmp/shell salloc -w n4 --gres=gpu:1 -c20" /dev/null'
    eventually are_blamed 4 5 6 7
    eventually has_costs '.jobs[] | select(.job == 5).gpu_seconds > 10' true
    lab run scontrol update job=5 EndTime=now+2
    eventually is_in_state 5 TIMEOUT
    release
    eventually have_ended
    is_told 4 'CPUs and 7[0-9]{2}M\..* ask for 1 CPU and --mem=2G\.$'
    is_told 5 'ask for 2 CPUs and --mem=40G, unless a whole run needs more\.$'
    is_told srun 'job 6 held 20 CPUs and 2G for 1 GPU on n3.* ask for 2 CPUs and --mem=1G, without --exclusive\.$'
    is_told salloc 'job 7 held 20 CPUs'
    contains "$(root_shell 'sed /gpufence:/q /home/alice/slurm-salloc.out')" 'still here'
}

# Under cgroup v1 this lab has no count of a job's CPU time, as is usual there.
@test "no other job is told, nor is any once the site turns it off" {
    with_four_nodes
    edit "$conf/slurm.conf" '/^NodeName=n2/s/$/ RealMemory=300/; /^PartitionName=gpu/s/ALL/n[1-3]/'
    append "$conf/slurm.conf" 'PartitionName=whole Nodes=n4 OverSubscribe=EXCLUSIVE'
    watched_lab
    # The node's other GPU has its share; it uses what it holds; a job whose work is elsewhere; and
    # one that has only what its partition gives.
    start alice /tmp/work -w n1 --gres=gpu:1 -c18
    start alice 'head -c 170M /dev/zero >/tmp/data; /tmp/work' -w n2 --gres=gpu:1 --mem=280M
    start alice /tmp/work -w n3 --gres=gpu:1 --mem=256000M
    start alice /tmp/work -p whole --gres=gpu:1
    fence audit
    hold_as alice 4
    eventually are_blamed 2 3
    eventually root_shell "grep -q '\"standin\"' /run/gpufence/jobs/@3@n3.json"
    has_costs '.jobs[] | select(.job == 2).used_memory >= 170' true
    release
    eventually have_ended
    is_not_told 1 2 4
    prints_no stranded root_shell 'cat /home/alice/slurm-3.out'

    # salloc's shell is not on the node, so the first step that can be judged is told.
    hold
    interact salloc 'salloc -w n1 --gres=gpu:1 -c20 bash -c "srun true; srun /tmp/work; srun true"'
    eventually is_in_state 5 RUNNING
    start alice 'until [ -e go ]; do sleep 1; done' -w n2 --gres=gpu:1 -c20 --mem=100M
    eventually are_blamed 5 6
    release
    eventually is_in_state 5 COMPLETED
    is_told salloc 'job 5 held 20 CPUs .* used (at most )?[0-9.]+ CPUs'
    eventually has_costs '.jobs[] | select(.job == 6).gpu_seconds > 10' true
    reload 'tell_owner = no'
    lab run services reload-daemon
    eventually logs 'gpufence.conf was read again'
    as alice touch go
    eventually have_ended
    is_not_told 6
}

@test "shared cores and shards count as in stranded, and ordinary jobs are not asked about" {
    # On one real CPU, every job's cgroup has the whole machine.
    if in_vm; then lab run chcpu --enable 1 >/dev/null; fi
    with_four_nodes
    with_cpu_accounting
    edit "$conf/slurm.conf" 's/^GresTypes=gpu/&,shard/; /^NodeName=n[34]/s/gpu:2/&,shard:8/
        /^PartitionName=gpu/s/ALL/n[3-4]/'
    append "$conf/slurm.conf" 'PartitionName=shared Nodes=n[1-2] OverSubscribe=FORCE:2'
    append "$conf/gres.conf" 'NodeName=n[3-4] Name=shard Count=8'
    watched_lab
    start alice /tmp/work -p shared -w n1 --gres=gpu:1 -c20
    start alice /tmp/work -p shared -w n2 --gres=gpu:1 -c20
    start bob /tmp/work -p shared -w n2 -c20
    start alice /tmp/work -w n3 --gres=shard:1 -c20
    start alice /tmp/work -w n4 --gres=gpu:1 -c10
    start alice /tmp/work -w n4 --gres=shard:1 -c10
    eventually are_blamed 2 3 4
    has_costs '[.jobs[] | [.job, .rate]] | sort' '[[2,473],[3,526],[4,1000]]'
    report=$(gpufence stranded --json)
    reports '[.responsible[].job] | sort' '[2,3,4]'
    release
    eventually have_ended
    is_not_told 1 5 6
    is_told 2 'held 20 CPUs and 2000M for 1 GPU on n2'
    is_told 3 'held 20 CPUs and 2000M on n2'
    is_told 4 'held 20 CPUs and 2000M for 1 GPU on n3'

    # One leaves its node's other GPU a share, and two leave no GPU free. Only n3 is asked about.
    hold
    root_shell 'kill -STOP $(pgrep --exact gpufence-watch)'
    start alice /tmp/work -p shared -w n1 --gres=gpu:1 -c1
    start alice /tmp/work -p shared -w n2 --gres=gpu:1 -c20
    start alice /tmp/work -p shared -w n2 --gres=gpu:1 -c20
    start alice /tmp/work -w n3 --gres=gpu:1 -c20
    eventually root_shell 'test $(pgrep --count --exact flock) = 4'
    lab run sdiag --reset
    root_shell 'kill -CONT $(pgrep --exact gpufence-watch)'
    eventually are_blamed 10
    contains "$(lab run sdiag | grep REQUEST_NODE_INFO_SINGLE)" 'count:1 '
}
