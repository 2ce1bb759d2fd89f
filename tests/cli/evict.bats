#!/usr/bin/env bats
# What gpufence evict would do, on captured machines.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

login=/user.slice/user-2002.slice/session-1.scope

# plan STATUS ARGUMENT...
plan() {
    exits "$1" gpufence evict --json "${@:2}"
    report=$printed
}

actions() {
    reports '[.holders[] | "\(.pid) \(.action)"] | sort | join(", ")' "$1"
}

# Saves the node as node.json, had NVML said that each holder computes, but for those that FILTER picks.
computing_but() {
    gpufence snapshot --sysroot root site | jq ".machine.holders[] |= (.pid as \$pid |
        .holds[] |= (.activity = if $1 then \"holds\" else \"computes\" end))" >node.json
}

@test "owners, monitors and mere holders are never ended, even with --force" {
    two_jobs
    add_process 100 2001 owner "$(in_job 7)" /dev/nvidia0 /dev/nvidia1
    add_process 101 2001 greedy "$(in_job 7)" /dev/nvidia0 /dev/nvidia1
    add_process 102 2001 ssh "${login/2002/2001}" /dev/nvidia0
    add_process 103 0 nv-hostengine /system.slice/nvidia-dcgm.service /dev/nvidia0
    add_process 104 2002 holder "$login" /dev/nvidia0
    add_process 200 2002 trespasser "$(in_job 8)" /dev/nvidia0
    add_process 201 2001 leftover "$(in_job 5)" /dev/nvidia0
    add_process 202 2001 astray "$(in_job 7)" /dev/nvidia0 /dev/nvidia2
    add_process 300 0 burn "$login" /dev/nvidia3
    add_process 301 0 python "$(in_container)" /dev/nvidia0
    computing_but '[$pid, .device[-1:]] | IN([100, "1"], [104, "0"], [202, "0"])'
    local same='101 leave, 102 leave, 104 leave, 200 end, 201 end, 202 end'
    plan 1 node.json
    actions "$same, 300 needs-force, 301 needs-force"
    plan 1 node.json --force
    actions "$same, 300 end, 301 end"

    computing_but true
    plan 0 node.json --force
    reports '[.holders[].action] | unique' '["leave"]'
}

@test "unknown use needs --force, and unknown owners stop even that" {
    add_process 200 2002 $'py\e[2Jthon' "$login" /dev/nvidia0
    plan 1 --sysroot root site --force
    actions '200 leave'
    reports .incomplete '["there are no job records"]'
    two_jobs
    exits 1 gpufence evict --sysroot root site
    says 'needs --force: the driver did not say'
    lacks "$printed" $'\e'
    plan 1 --sysroot root site --force
    actions '200 end'
    exits 2 gpufence evict --sysroot root site --apply
    says 'takes no path'
}

@test "a container is named with the user who started it, and left if the GPU is that user's" {
    two_jobs
    local id
    id=$(printf 'c0ffee%058d' 0)
    write "root/var/lib/docker/containers/$id/config.v2.json" '{"Name": "/train.gf2001-3fa9c2d1"}'
    add_process 300 0 python "$(in_container)" /dev/nvidia0
    add_process 301 100000 python "/user.slice/user-2002.slice/user@2002.service/libpod-$id.scope" /dev/nvidia0
    plan 1 --sysroot root site --force
    reports '.holders | sort_by(.pid) | map([.started_by, .action])' '[["alice","leave"],["bob","end"]]'
}
