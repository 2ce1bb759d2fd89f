# For the lab's tests of the submit policy.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# policy LINE...: makes these the [submit] group, and wires it in as setup says.
policy() {
    settings '[submit]' "$@"
    exits 0 gpufence setup --only submit --apply
    lab restart
}

# The same for a plugin that is wired in already.
change_policy() {
    settings '[submit]' "$@"
    lab run scontrol reconfigure
    eventually lab run sinfo
}

with_mixed_nodes() {
    cp "$top"/lab/mixed/* "$conf"
}

# verdicts <<<'VERDICT OPTION...': submits each line's job for later, and asks `policy try` too.
# One trip into the lab serves the whole table.
verdicts() {
    local table got
    table=$(cat)
    got=$(as alice bash -c 'set -f; while read -r _ options; do
        verdict=refuse
        said=$(sbatch --begin=now+1hour $options --wrap true 2>&1 </dev/null) && verdict=accept
        [[ $said == *gpufence:* || $verdict == accept ]] || verdict="Slurm refuses: $said"
        tried=$(gpufence policy try --json -- $options </dev/null | sed -n "s/^  \"verdict\": \"\(.*\)\",/\1/p")
        [[ $verdict/$tried != accept/warn || $said != *gpufence:* ]] || verdict=warn
        [[ $verdict/$tried != accept/accept || $said != *unusable* || $said == *"will not run"* ]] || verdict=warn
        [[ $tried == "$verdict" ]] || verdict="$verdict, but try says $tried"
        echo "$verdict $options"
    done' <<<"$table")
    diff <(echo "$table") <(echo "$got")
}

# The field of scontrol's record of the last job.
job_field() {
    lab run scontrol show job "$job" | grep -oE "\b$1=\S*" | cut -d = -f 2-
}

has_gpus_at_work() {
    equal "$(lab run squeue --noheader --states=R --format=%b | grep -c gpu)" "$1"
}

# Five heavy jobs and then six light ones, with one GPU each and the same time limit.
crowd_the_node() {
    as alice bash -c 'for cpus in 4 4 4 4 4 2 2 2 2 2 2; do
        sbatch --quiet --time=30 --gres=gpu:1 -c$cpus --wrap "exec sleep 1000"; done'
}

# Waits until the backfill scheduler has seen all that is queued.
await_backfill() {
    lab run sdiag --reset >/dev/null
    eventually backfill_has_run
}

backfill_has_run() {
    lab run sdiag | sed -n '/^Backfilling/,$p' | grep -E 'Total cycles: ([2-9]|[0-9]{2,})'
}

cancel_all() {
    lab run scancel --user=alice
    eventually is_queue_empty
}

is_queue_empty() {
    prints_nothing lab run squeue --noheader
}
