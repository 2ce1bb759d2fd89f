#!/usr/bin/env bats
# gpufence usage, on saved output of sacct.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/history.bash
source "$BATS_TEST_DIRNAME/../helpers/history.bash"
# shellcheck source=SCRIPTDIR/../helpers/page.bash
source "$BATS_TEST_DIRNAME/../helpers/page.bash"

export TZ=UTC

count() {
    report=$(gpufence usage --json "$@")
}

# hours FILTER 'NAME=GIVEN/USED/IDLE/UNRECORDED ...'
hours() {
    reports "[$1"' | "\(.name)=\(.given_gpu_hours)/\(.used_gpu_hours)/\(.idle_gpu_hours)/\(.unrecorded_gpu_hours)"]
        | join(" ")' "$2"
}

at() {
    date -d "2026-03-01 + $1 hours" +%FT%T
}

# record ID USER ACCOUNT ELIGIBLE START END GRES [LOAD]: times are hours from Sunday's start.
record() {
    append sacct "$1|$2|$3|${2:+all}|$(at "$4")|$(at "$5")|$(at "$6")|gpu1|cpu=${cpus-2},$7,mem=4G,node=1|${8:+cpu=00:01:00,gres/gpumem=1G,gres/gpuutil=$8,mem=1G}"
}

# step ID START END GPUS [LOAD]
step() {
    record "$1" '' '' "$2" "$2" "$3" "gres/gpu=$4" "${5-}"
}

# Job 1 keeps its 2 GPUs at 75% for 2 of its 4 hours, across midnight. Job 2 never uses its GPU, and
# strands 3 for 2 hours. Of job 3, one hour is at full load and the other has no figure.
history() {
    edit site/slurm.conf 's/gpu:4/gpu:a100:4/'
    write sacct 'JobID|User|Account|Partition|Eligible|Start|End|NodeList|AllocTRES|TRESUsageInTot'
    record 1 alice physics 22 22 26 gres/gpu=2
    step 1.batch 22 26 2 0
    step 1.extern 22 26 2
    step 1.0 24 26 2 150
    cpus=20 record 2 bob physics 23 26 28 gres/gpu=1
    step 2.batch 26 28 1 0
    record 3_1 bob biology 27 28 30 gres/gpu=1
    step 3_1.0 28 29 1 250
    step 3_1.1 29 30 1
}

@test "hours given, used, idle, unrecorded and stranded, and waits" {
    history
    count site sacct
    hours . 'null=12/4/7/1'
    hours '.users[]' 'alice=8/3/5/0 bob=4/1/2/1'
    hours '.accounts[]' 'physics=10/3/7/0 biology=2/1/0/1'
    hours '.models[], .partitions[]' 'a100=12/4/7/1 all=12/4/7/1'
    hours '.weeks[]' '2026-02-23=4/1.5/2.5/0 2026-03-02=8/2.5/4.5/1'
    reports '[.capacity_gpu_hours, .jobs, .wait_median_seconds, .wait_p90_seconds, .users[].stranded_gpu_hours]' \
        '[32,3,3600,10800,0,6]'
    local once=$report
    cp sacct again
    count site sacct again
    equal "$report" "$once"
    count site sacct --since 2026-03-02 --until 2026-03-02T01:00
    hours . 'null=2/1.5/0.5/0'
    reports .wait_median_seconds null
    exits 0 gpufence usage site sacct
    says 'Of the 11.0 whose use is recorded, 4.0 were used (36%) and 7.0 sat idle.'
    exits 0 gpufence usage site sacct --anonymize --csv
    for name in alice bob physics biology; do lacks "$printed" "$name"; done
}

@test "use that Slurm did not or could not record is unknown, not zero" {
    history
    grep -v '^[0-9_]*\.' sacct >no-steps
    sed 's/gpuutil=[0-9]*/gpuutil=0/' sacct >only-zeros
    for inputs in no-steps only-zeros 'sacct --slurm-version 23.02.5'; do
        # shellcheck disable=SC2086
        count site $inputs
        hours . 'null=12/null/null/12'
        contains "$report" JobAcctGatherType
    done
    count site sacct --slurm-version 23.11.5
    hours '.users[]' 'alice=8/null/null/8 bob=4/1/2/1'

    record 4 carol art 30 30 31 gres/gpu:1g.10gb=1,gres/gpu=1
    step 4.batch 30 31 1 0
    append sacct "5|dave|art|all|$(at 31)|$(at 31)|2026-03-02T07:00:36|gpu1|cpu=2,gres/gpu=1|" \
        "5.batch||||$(at 31)|$(at 31)|2026-03-02T07:00:36|gpu1|cpu=2,gres/gpu=1|gres/gpuutil=0"
    count site sacct
    hours '.accounts[2], .models[1]' 'art=1.01/null/null/1.01 1g.10gb=1/null/null/1'
}

@test "a shard counts as its part of a GPU" {
    history
    edit site/slurm.conf 's/a100:4/&,shard:16/; s/^GresTypes=gpu/&,shard/'
    record 4 carol art 30 30 34 gres/shard=1
    count site sacct
    hours '.users[2]' 'carol=1/null/null/1'
}

@test "the hours of many jobs add up in every table, and agree with stranded" {
    busy_nodes 20 >nodes
    past_jobs 3000 20 >sacct
    report=$(gpufence report --json nodes sacct || (($? == 1)))
    reports '.history as $past | .usage | [.users, .accounts, .partitions, .models, .weeks, .days |
        (map(.given_gpu_hours) | add) - $past.in_use_gpu_hours, (map(.stranded_gpu_hours) | add) - $past.stranded_gpu_hours
        | fabs < 0.01] + [.given_gpu_hours > 1000] | unique' '[true]'
}

@test "names stay text in the CSV and on the page, whose bars are to scale" {
    history
    sed -i 's/alice/=cmd(1,"x");@a/; s/biology/<u>\x1b[2J/' sacct
    gpufence usage site sacct --csv >usage.csv
    report=$(python3 -c 'import csv, json; print(json.dumps(list(csv.DictReader(open("usage.csv")))))')
    reports 'map(select(.by == "user") | [.name, .used_gpu_hours])' \
        "[[\"'=cmd(1,\\\"x\\\");'@a\",\"3.0000\"],[\"bob\",\"1.0000\"]]"
    lacks "$(<usage.csv)$(gpufence usage site sacct)" $'\e'

    gpufence report site sacct >page.html || (($? == 1))
    width=380 browse page.html '[all("u").length, page.documentElement.scrollWidth <= 380,
        all("#usage .tiles b").map(tile => tile.textContent), all(".ranking span")[4].textContent,
        [...all(".ranking")[0].querySelectorAll("i")].map(bar =>
            Math.round(10 * bar.offsetWidth / bar.parentNode.offsetWidth))]'
    reports . '[0,true,["38%","36%","19%","60 min"],"=cmd(1,\"x\");@a",[3,7,1,1]]'
}
