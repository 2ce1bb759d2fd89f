#!/usr/bin/env bats
# gpufence why, as a plain user, on the real scheduler.

# shellcheck source=SCRIPTDIR/../helpers/policy.bash
source "$BATS_TEST_DIRNAME/../helpers/policy.bash"

# The file has one lab. Each test starts with an empty queue.
setup_file() {
    lab possible 2>/dev/null && ! in_vm || return 0
    prepare_lab "$BATS_FILE_TMPDIR"
    cp "$top"/lab/groups/* "$conf"
    lab_up
    export conf
    policy 'stranding = allow' 'no_gpu = allow' '[partition spare]' 'stranding = reserve'
    # So that the backfill scheduler makes plans for new jobs too.
    edit "$conf/lab.conf" 's/,bf_min_age_reserve=600//'
    lab restart
}

teardown_file() {
    [[ -z ${conf-} ]] || lab down
}

setup() {
    [[ -n ${conf-} ]] || skip 'it needs a lab of namespaces'
    root_shell 'scancel --user=alice; scancel --user=bob'
    eventually is_queue_empty
}

teardown() {
    [[ -z ${conf-} || -n ${BATS_TEST_COMPLETED-} ]] || lab run squeue
}

# why USER JOB
why() {
    report=$(as "$1" gpufence why --json "$2")
}

has_reason() {
    why "$1" "$2"
    reports .slurm_reason "$3"
}

# The request that the last answer offers replaces USER's job, and starts.
offer_starts() {
    local options
    reports .fits_now.confirmed true
    mapfile -t options < <(jq --raw-output '.fits_now.options[]' <<<"$report")
    cancel "$(jq .job <<<"$report")"
    start "$1" 'sleep 600' "${options[@]}"
}

@test "a job waits for CPUs on one node and memory on another, and the pasted request starts" {
    start alice 'sleep 600' -w n1 --gres=gpu:1 -c28
    local first=$job
    start alice 'sleep 600' -w n2 --gres=gpu:2 -c4 --mem=56G
    local second=$job
    start alice 'sleep 600' -w n3 --gres=gpu:3
    queue bob 'sleep 600' --gres=gpu:2 -c8 --mem=16G -C 'new|old'
    eventually has_reason bob "$job" Resources
    reports '[.schema, .job, .blocking_jobs]' "[1,$job,[$first,$second]]"
    reports '[.shortages[] | [.resource, .nodes, .needed, .free]]' \
        '[["cpus","n1",8,4],["memory","n2",16384,6656],["gpu","n3",2,1]]'
    reports .fits_now.changes '["4 CPUs in place of 8"]'

    # Root has Slurm test the request as the owner. Another user cannot.
    report=$(gpufence why --json "$job")
    reports .fits_now.confirmed true
    exits 0 as alice gpufence why "$job"
    says 'it may fit now'

    exits 0 as bob gpufence why "$job"
    says "waits for CPUs: it needs 8 on a node, and n1, where the GPUs are free, has only 4 free while job $first (alice) runs"
    cancel "$job"
    job=$(as bob bash -c "$(grep '^  sbatch' <<<"$printed") --parsable --wrap 'sleep 600'")
    eventually is_in_state "$job" RUNNING
}

@test "a node that is kept for a larger job takes a shorter one; so does one that will be reserved" {
    start alice 'sleep 600' -w n1 --gres=gpu:2 --time=120
    queue alice 'sleep 600' -w n1 --gres=gpu:4
    local large=$job
    queue bob 'sleep 600' -w n1 -x 'n[2-3]' --gres=gpu:1 --time=600
    await_backfill
    why bob "$job"
    reports .blocking_jobs "[$large]"
    contains "$report" "there is room on n1, but Slurm keeps it for job $large (alice)"
    reports '.fits_now.changes | map(test("^11[0-9] minutes in place of 600$"))' '[true]'
    offer_starts bob

    lab run scontrol create reservation=repair nodes=n2 users=root start=now+3hours duration=600
    queue bob 'sleep 600' -w n2 -x n1,n3 --gres=gpu:1 --time=600
    why bob "$job"
    contains "$report" 'waits for reservation repair, which takes n2 at'
    offer_starts bob
    lab run scontrol delete reservation=repair
}

@test "another model, a drained node, and the CPUs that the policy keeps" {
    start alice 'sleep 600' -p mixed --gres=gpu:a100:2
    local holder=$job
    queue bob 'sleep 600' -p mixed --gres=gpu:a100:1
    why bob "$job"
    reports '[.shortages[].resource, .blocking_jobs, .fits_now.changes]' \
        "[\"gpu:a100\",[$holder],[\"v100 in place of a100\"]]"
    offer_starts bob

    lab run scontrol update node=n3 state=drain reason=repair
    queue bob 'sleep 600' -w n3 --gres=gpu:1
    why bob "$job"
    contains "$report" 'waits for n3 to be back in service'
    reports .fits_now.changes '["no --nodelist"]'
    lab run scontrol update node=n3 state=resume

    start alice 'sleep 600' -p spare -w n8 --gres=gpu:1 -c24
    holder=$job
    queue bob 'sleep 600' -p spare -w n8 -x n9 --gres=gpu:1 -c8
    why bob "$job"
    reports '[.shortages[].resource, .blocking_jobs]' "[\"sparecpu\",[$holder]]"
    contains "$report" 'gpufence keeps the rest for the idle GPUs'
    offer_starts bob
}

has_no_offer() {
    why "$1" "$2"
    reports .fits_now null
}

@test "no request is offered on a node that is another user's, or that Slurm's own test rules out" {
    start alice 'sleep 600' -w n2 --gres=gpu:1 --exclusive=user
    local holder=$job
    queue bob 'sleep 600' -x n1,n3 --gres=gpu:1
    has_no_offer bob "$job"
    reports '[.shortages[].resource, .blocking_jobs]' "[\"whole_node\",[$holder]]"
    cancel "$job"

    start alice 'sleep 600' -w n1 --gres=gpu:1 -c28
    lab run scontrol update partition=plain MaxCPUsPerNode=28
    queue bob 'sleep 600' -x 'n[2-3]' --gres=gpu:1 -c8
    eventually has_no_offer bob "$job"
    contains "$report" "fits by the counts, but not in Slurm's test"
    lab run scontrol update partition=plain MaxCPUsPerNode=UNLIMITED
    why bob "$job"
    offer_starts bob
}

# tells JOB TEXT
tells() {
    exits 0 as alice gpufence why "$1"
    says "$2"
}

@test "Slurm's own reasons are in plain words; a job that runs, has ended or is unknown gets an answer" {
    start alice 'sleep 600' --gres=gpu:1
    local first=$job
    tells "$job" "Job $job does not wait: it has run on n1 since"
    queue alice true --hold --comment $'gpufence: \e[2J'
    tells "$job" 'is held by its owner'
    lacks "$printed" $'\e'
    queue alice true --begin=now+2hours
    tells "$job" 'may not start before'
    queue alice true --time=3-0
    eventually tells "$job" 'asks for more time than its partition allows'
    queue alice true --dependency="afterok:$first"
    eventually has_reason alice "$job" Dependency
    reports '[.blocking_jobs, .fits_now]' "[[$first],null]"
    cancel "$first"
    eventually tells "$job" 'will never start'
    tells "$first" 'as CANCELLED'

    job=$(as alice sbatch --parsable --hold --time=5 --wrap true : -p mixed --hold)
    why alice "$job+1"
    reports '[.job, .state]' "[$((job + 1)),\"PENDING\"]"

    queue alice 'sleep 600' --array=1-3%1
    eventually tells "${job}_1" 'does not wait'
    eventually tells "${job}_3" 'waits for other tasks of its array'
    tells "${job}_[2-3%1]" 'waits for other tasks of its array'
    for name in "${job}_4" 999999; do
        exits 2 as alice gpufence why "$name"
        says "the controller has no job $name"
    done
}

@test "for random queues, each request that would fit now is accepted and starts" {
    install -t "$GPUFENCE_LAB/bin" "$top/lab/queues"
    local count=${GPUFENCE_QUEUES:-8}
    GPUFENCE_PATIENCE=$((count * 30)) lab run queues "$count" "${GPUFENCE_SEED:-1}" 2>&1 | sed -u 's/^/# /' >&3
    equal "${PIPESTATUS[0]}" 0
}

@test "a limit of the QOS in slurmdbd is named" {
    lab run bash -c "$(<"$top/lab/accounting")" accounting
    root_shell 'sacctmgr -i add account lab; sacctmgr -i add user alice,bob account=lab
        sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=2
        echo AccountingStorageEnforce=limits,qos >>/etc/slurm/slurm.conf' >/dev/null
    lab restart
    start alice 'sleep 600' --gres=gpu:2
    queue alice 'sleep 600' --gres=gpu:1
    eventually has_reason alice "$job" QOSMaxGRESPerUser
    reports .fits_now null
    contains "$report" 'the limit on GPUs or other GRES that its QOS normal'
}

@test "PrivateData hides other users' jobs, and then the nodes; a stopped controller is an error" {
    append "$conf/slurm.conf" PrivateData=jobs
    lab restart
    start alice 'sleep 600' -w n1 --gres=gpu:1 -c28
    exits 2 as bob gpufence why "$job"
    says 'PrivateData=jobs hides'
    queue bob 'sleep 600' -w n1 -x 'n[2-3]' --gres=gpu:1 -c8 --time=10
    why bob "$job"
    reports '[.shortages[].resource, .blocking_jobs, .fits_now.changes]' '["cpus",[],["4 CPUs in place of 8"]]'
    lacks "$report" alice

    edit "$conf/slurm.conf" 's/PrivateData=jobs/&,nodes/'
    lab restart
    eventually has_reason bob "$job" Resources
    reports '[.shortages, .fits_now]' '[[],null]'
    contains "$report" PrivateData=nodes

    lab run services stop-controller
    exits 2 as bob gpufence why --timeout 1 "$job"
    says 'the controller'
}
