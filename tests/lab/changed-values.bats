#!/usr/bin/env bats
# One value changes at a time: what real Slurm refuses, `check` finds on that line.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"

@test "each change that stops Slurm or a GPU job is found, and no other is an error" {
    ! in_vm || skip 'it starts daemons of its own'
    lab_up
    lab run services stop-slurm
    install -t "$GPUFENCE_LAB/bin" "$top/tests/helpers/changed-values"
    GPUFENCE_PATIENCE=3600 exits 0 lab run changed-values "${GPUFENCE_SEED:-1}" "${GPUFENCE_CHANGES:-24}"
    report=$(jq --slurp '.[-1] + {wrong: map(select(.verdict | IN("missed", "false")))}' <<<"$printed")
    jq --raw-output '"# Slurm \(.release): \(.found) of \(.found + .missed) found, \(.in_files) from " +
        "the files alone; \(.false) false errors in \(.works + .false) changes that work"' <<<"$report" >&3
    # Known misses: a site may have any submit plugin, job_container.conf is not read, and an
    # emptied line is as good as gone. Slurm takes a negative shard count, which check calls invalid.
    # A MemSpecLimit of 1 MiB starves slurmd itself.
    local known='MemSpecLimit=1$|large.*JobContainerType|JobSubmitPlugins=gpu$|SlurmdParameters=..$|Count=-16$'
    reports ".wrong | map(select(.change | test(\"$known\") | not))" '[]'
    reports '.found > 0' true
}
