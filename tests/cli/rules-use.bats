#!/usr/bin/env bats
# What `check` makes of gpufenced's measurements, and the settings for them.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/metrics.bash
source "$BATS_TEST_DIRNAME/../helpers/metrics.bash"

# with_use JSON...: audits a snapshot of the node, in which each is a GPU of a job.
with_use() {
    local IFS=,
    gpufence snapshot --sysroot root site | jq ".machine.use.gpus = ([$*] |
        map({node: \"gpu1\", job: 7, user: \"alice\", device: \"/dev/nvidia0\", state: \"closed\"} + .))" >node.json
    unset IFS
    audit node.json
}

@test "gpu-idle" {
    with_use '{unused: 3500}'
    passes gpu-idle
    with_use '{unused: 3900, idle: true}' '{device: "/dev/nvidia1", state: "working"}'
    fires gpu-idle warning 'job 7 (alice) has not used /dev/nvidia0 for 1h 5m (not open)'
    lacks "$report" 'used /dev/nvidia1'
    prints_no alice gpufence snapshot --anonymize node.json
}

@test "use that was not measured is not a pass" {
    with_use '{state: "unknown"}'
    skips gpu-idle 'could not be measured'
    two_jobs
    audit_node
    skips gpu-idle 'not measuring'
}

@test "a shared card is idle only if all its jobs leave it so" {
    with_use '{unused: 3900, idle: true}' '{job: 8}' '{job: 9, device: "/dev/nvidia1", unused: 4000, idle: true}'
    measure node.json
    has_metric 'idle_gpus{node="gpu1"}' 1
    has_metric 'gpu_idle_seconds{node="gpu1",device="/dev/nvidia0",slurm_job="7"}' 3900
}

@test "shard-over-memory" {
    local part='is_part: true, shards: 1, card_shards: 4'
    with_use "{$part, card_memory: 81920, memory: 20480}"
    passes shard-over-memory
    with_use "{$part, card_memory: 81920, memory: 20481}"
    fires shard-over-memory warning '20481 MiB of /dev/nvidia0, where its part is 20480 MiB (1 of 4 shards)'
    with_use "{$part, memory: 20481}"
    skips shard-over-memory 'not known'
}

@test "a time needs its unit" {
    local line
    for line in 'after = 60' 'after = 0m' 'grace = never' 'grace = 9999d' 'after = 1.5h'; do
        settings '[idle]' "$line"
        exits 2 gpufence check --sysroot root site
        says "[idle] $line: expected a time such as"
    done
    settings '[idle]' 'after = 2H' 'grace = 90s' '[shards]' 'cancel = yes' 'exempt_qos = a; b'
    report=$(gpufence snapshot --sysroot root site)
    reports '.settings | [.idle.after, .idle.grace, .idle.cancel, .shards.cancel, .shards.exempt_qos]' \
        '[7200,90,false,true,["a","b"]]'
}
