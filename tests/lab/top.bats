#!/usr/bin/env bats
# gpufence top, as a plain user on real Slurm, and in a real terminal.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# The file has one lab. n1 is stranded by CPUs and n2 by memory; n3 is drained; n4 has shards.
setup_file() {
    lab possible 2>/dev/null && ! in_vm || return 0
    prepare_lab "$BATS_FILE_TMPDIR"
    cp "$top"/lab/mixed/* "$conf"
    edit "$conf/slurm.conf" '/^NodeName=n4/s/NodeHostname=lab //; s,proctrack/pgid,proctrack/cgroup,'
    lab_up
    export conf
    with_nvml
    start alice 'sleep 600' -w n1 --gres=gpu:1 -c28
    start bob 'sleep 600' -w n2 --gres=gpu:2 -c4 --mem=56G
    start alice "$(computing 0)" -w n4 --gres=gpu:2
    start bob 'sleep 600' -w n4 --gres=shard:1
    lab run scontrol update node=n3 state=drain reason=$'ECC errors \e[2J\e]0;title\a'
}

teardown_file() {
    [[ -z ${conf-} ]] || lab down
}

setup() {
    [[ -n ${conf-} ]] || skip 'it needs a lab of namespaces'
}

teardown() {
    [[ -z ${conf-} ]] || tmux kill-server 2>/dev/null || true
}

look() {
    report=$(as alice gpufence top --json "$@")
}

tmux() {
    as alice env LANG=C.UTF-8 SHELL=/bin/bash tmux -L "test$BATS_TEST_NUMBER" "$@"
}

# terminal COLUMNS ROWS COMMAND: types the command into a shell there.
terminal() {
    tmux new-session -d -x "$1" -y "$2" 'PS1="prompt> " bash --norc'
    tmux send-keys "$3" Enter
}

# Keeps what the terminal shows in $printed.
shows() {
    printed=$(tmux capture-pane -p)
    says "$1"
}

has_line() {
    grep -Eq "$1" <<<"$printed" || fail "no line matches: $1" "$printed"
}

@test "each GPU has its model, state and jobs, as Slurm's own commands tell them" {
    look
    reports '[.nodes[] | [.name, ([.gpus[].state[:1]] | add), .free_cpus, .free_memory]]' \
        '[["n1","iffs",4,36000],["n2","iifs",28,6656],["n3","dddd",null,null],["n4","iiifffff",38,126000]]'
    reports '[.models[] | [.model, .gpus, .free, .most_free_on_a_node, .free_shards]]' \
        '[["a100",12,3,2,null],["v100",8,5,5,11]]'
    reports '[.nodes[0, 1].why]' \
        '["1 stranded: job 1 (alice) took the CPUs","1 stranded: job 2 (bob) took the memory"]'
    reports '.nodes[3].gpus[2] | [.idx, .jobs[0].job, .jobs[0].shards]' '[2,4,1]'
    reports '[.nodes[].gpus[].jobs[] | "\(.job) \(.user) \(.since) \(.until)"] | unique[]' \
        "$(lab run env SLURM_TIME_FORMAT=%s squeue --noheader --sort=i --format='%i %u %S %e')"

    report=$(as alice env SLURMD_NODENAME=n4 gpufence who --json)
    reports '.gpus[] | select(.idx == 0).since' "$(lab run env SLURM_TIME_FORMAT=%s squeue -h -j 3 -o %S)"
    reports '.gpus[] | select(.idx == 7).since' null

    lab run scontrol create reservation=course nodes=n4 users=root start=now duration=60 flags=ignore_jobs
    eventually has_reserved_gpus
    lab run scontrol delete reservation=course
}

has_reserved_gpus() {
    look --model v100
    reports '.models[0] | [.free, .reserved, .free_shards]' '[0,5,0]'
}

@test "at 80 and 200 columns it shows every job within the width, in colour and without" {
    terminal 80 24 'gpufence top'
    eventually shows 'q quits'
    has_line '^n1 +a100 +#\.\.! +4 +35G +0 +1 +alice +[0-9:]{5} +(... )?[0-9:]{5}$'
    has_line '^n4 +v100 +##\+\.{5} +38 +123G +11 +0-1 +3 +alice'
    has_line '^ +2:1 +4 +bob'
    says 'drained: ECC errors \x1b[2J\x1b]0;title\x07'
    contains "$(tmux capture-pane -pe)" $'\e[43m!'

    tmux resize-window -x 200 -y 24
    eventually shows '# # + . . . . .'
    has_line '^n4 .* 3 +alice .* 4 +bob'
    tmux resize-window -x 50 -y 30
    eventually shows '##+.....'
    has_line '^ +2:1 +4 +bob +[0-9:]{5} +(... )?[0-9:]{5}$'

    tmux send-keys q
    eventually shows 'prompt> '
    tmux send-keys 'NO_COLOR=1 gpufence top' Enter
    eventually shows '#..!'
    prints_no $'\e' tmux capture-pane -pe
}

@test "it scrolls, and gives the terminal back on Ctrl-Z and Ctrl-C" {
    terminal 80 10 'before=$(stty -g); gpufence top'
    eventually shows 'lines 1-8 of'
    lacks "$printed" n4
    tmux send-keys End
    eventually shows '# in use'
    has_line '^NODE +MODEL'
    has_line '^n4 '

    tmux send-keys C-z
    eventually shows Stopped
    tmux send-keys fg Enter
    eventually shows 'q quits'
    tmux send-keys C-c
    eventually shows Stopped
    tmux send-keys '[[ $(stty -g) == "$before" ]] && echo same-$((1 + 1))' Enter
    eventually shows same-2
    equal "$(tmux display-message -p '#{alternate_on} #{cursor_flag} #{wrap_flag}')" '0 1 1'
}

@test "into a pipe it prints once, after four questions to the controller" {
    terminal 80 24 'gpufence top | grep bob; echo status-$?'
    eventually shows status-0
    has_line '^n4 +2:1 +4 +bob'
    lab run sdiag --reset >/dev/null
    exits 0 as bob gpufence top
    lacks "$printed" $'\e'
    contains "$(lab run sdiag | grep -E '^\s+bob ')" 'count:4 '
}

@test "--nodes adds what each job does with its GPUs, and who else is on one" {
    install -t "$GPUFENCE_LAB/bin" "$top/lab/hosts"
    lab run hosts start n4
    compute_as bob 6
    exits 0 gpufence top --nodes n4
    has_line '^n4 .* 3 +alice .* computes on 1 of 2$'
    has_line '^n4 .* 4 +bob .* not open$'
    has_line '^n4 +leftover: pid [0-9]+ \(bob, standin\) .* computes on IDX 6$'
    report=$(gpufence top --json --nodes 'n[1,4]' --node-timeout 20)
    reports '[.nodes[] | [.name, .unchecked != null, .gpus[0].holders[]?.computes]]' '[["n1",true],["n4",false,true]]'
}

@test "with the controller down it keeps its last picture, marked as old, and then recovers" {
    terminal 80 24 'gpufence top --interval 2 --timeout 1'
    eventually shows '2  bob'
    lab run services stop-controller
    eventually shows 'OLD: this is the picture of'
    says 'the controller'
    says '2  bob'
    exits 2 as alice gpufence top --timeout 1
    says 'the controller'

    lab run services start-controller
    cancel 2
    eventually shows 'n2    a100   ....'
    lacks "$printed" OLD
}

@test "PrivateData hides other users' jobs, but not that their GPUs are taken" {
    append "$conf/slurm.conf" PrivateData=jobs
    lab restart
    exits 0 as bob gpufence top
    has_line '^n4 +v100 +##\+\.{5} '
    has_line '^n4 +0-1 +- +hidden$'
    says PrivateData=jobs
    lacks "$printed" alice
    report=$(as alice gpufence top --json)
    reports '.nodes[3] | [.gpus[2].state, .gpus[2].jobs, .models[0].free_shards]' '["in-use",[],11]'
    lacks "$report" bob

    edit "$conf/slurm.conf" 's/PrivateData=jobs/PrivateData=nodes/'
    lab restart
    exits 2 as bob gpufence top
    says PrivateData=nodes
}
