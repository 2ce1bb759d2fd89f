#!/usr/bin/env bats
# gpufence.conf

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

refuses() {
    settings "${@:2}"
    exits 2 gpufence check --sysroot root site
    says gpufence.conf
    says "$1"
}

@test "a rule is silenced for some nodes, and that is counted" {
    append site/slurm.conf 'NodeName=gpu[2-3] Gres=gpu:4'
    edit site/cgroup.conf '/Devices/d'
    settings '[silence]' 'devices-unconstrained = gpu[1-2]' 'gpu-missing = ALL'
    audit_node
    reports '[.findings[] | [.rule, .nodes]]' '[["devices-unconstrained","gpu3"]]'
    reports .silenced 1
}

@test "a display card is set aside by any of its names, with its holders" {
    two_jobs
    add_gpu 4 0000:a1:00.0
    add_process 100 2001 gnome-shell /user.slice/user-2001.slice /dev/nvidia4
    for name in GPU-feed0004 0000:A1:00.0 '/dev/nvidia4@gpu[1-2]'; do
        settings '[gpus]' "set_aside = $name"
        audit_node
        reports .findings '[]'
    done
    settings '[gpus]' 'set_aside = /dev/nvidia4@gpu2'
    audit_node
    fires gpu-unmanaged error
}

@test "a site's own monitors are expected" {
    two_jobs
    add_process 100 2002 watch /system.slice/telemetry.service /dev/nvidia0
    audit_node
    fires gpu-trespass warning
    for line in 'units = other.service; telemetry.service' 'users = bob' 'cgroups = system.slice/'; do
        settings '[holders]' "$line"
        audit_node
        passes gpu-trespass
    done
}

@test "a partition's share overrides the site's" {
    node_record 10 'gpu:1(IDX:0)'
    settings '[share]' 'cpus_per_gpu = 5'
    audit_node
    fires gpu-stranded warning '1 idle GPU'
    append root/etc/gpufence/gpufence.conf '[partition all]' 'cpus_per_gpu = 10'
    audit_node
    fires gpu-stranded warning '2 idle GPUs'
}

@test "a byte order mark, CRLF and blanks change nothing" {
    node_record 10 'gpu:1(IDX:0)'
    write own.conf $'\xef\xbb\xbf# caf\xe9\r' $'[share] \r' $'  cpus_per_gpu\t=  5 \r'
    audit site --config own.conf
    fires gpu-stranded warning '1 idle GPU'
}

@test "a comment may follow a value or a heading" {
    settings '[share]' 'cpus_per_gpu = 5' '[partition a#1]' 'memory_per_gpu = 4G' '[silence]' \
        'gpu-missing = gpu[1-2]' '[holders]' 'users = bob; carol' '[docker]' 'engine = /run/d.sock'
    local plain
    plain=$(gpufence snapshot --sysroot root site | jq -c .settings)
    contains "$plain" '"partition":"a#1"'
    for comment in ' # see [ticket] 4; x = 1' '#tight' $'\t# crlf\r'; do
        sed "s/\$/$comment/" root/etc/gpufence/gpufence.conf >own.conf
        report=$(gpufence snapshot site --config own.conf)
        reports .settings "$plain"
    done
}

@test "a stored file of format 1 still opens" {
    audit --sysroot root site --config "$top/tests/data/gpufence-1.conf"
    reports .findings '[]'
}

@test "mistakes are refused with the cause" {
    refuses 'yes or no' '[fence]' 'own_gpus = maybe'
    refuses 'one of report,kill' '[fence]' 'leftovers = yes'
    refuses 'as in /proc/PID/cgroup' '[holders]' 'cgroups = /sys/fs/cgroup'
    refuses 'at most three names' '[holders]' 'cgroups = /a/b/c/d'
    refuses 'at most three names' '[holders]' 'cgroups = /'
    refuses 'nearest known one is [share] cpus_per_gpu' '[share]' 'cpu_per_gpu = 2'
    refuses '[silence] gpu-unmanaged' '[silence]' 'gpu-unmanged = ALL'
    refuses 'a size such as 4G' '[share]' 'memory_per_gpu = lots'
    refuses 'a whole number' '[share]' 'cpus_per_gpu = # two'
    refuses 'a host list' '[silence]' 'gpu-missing = ALL.'
    refuses limit '[silence]' 'gpu-missing = n[1-99999999999]'
    refuses 'an absolute path, such as' '[docker]' 'engine = unix:///run/docker.sock'
    refuses "not the guard's" '[docker]' 'engine = /run/gpufence/docker.sock'
    refuses 'hands over' '[docker]' 'runtime = /usr/libexec/gpufence/gpufence-runtime'
    refuses FIRST-LAST '[docker]' 'id_range = 0-999999'
    refuses FIRST-LAST '[docker]' 'id_range = 3000000000'
    refuses FIRST-LAST '[docker]' 'id_range = 3000000000-4294967295'
    refuses 'a wider range' '[docker]' 'id_range = 200000-265535'
    refuses "an account's name" '[docker]' 'user = "nobody"'
    refuses 'a size such as 200G, or a share' '[docker]' 'disk_per_user = 25'
    refuses 'a whole number' '[docker]' 'keep_days = 1w'
    refuses 'format 1 only' '[gpufence]' 'format = 2'
    exits 2 gpufence check site --config absent.conf
    says 'absent.conf: No such file'
}

@test "[health] takes only rules and limits that make sense" {
    settings '[health]' 'drain = Yes' 'rules = gpu-off-bus; gpu-missing' 'max_drained = 5%'
    report=$(gpufence snapshot --sysroot root site)
    reports .settings.health '{"drain":true,"rules":["gpu-off-bus","gpu-missing"],"max_nodes":null,"max_percent":5}'
    refuses 'nearest is gpu-off-bus' '[health]' 'rules = gpu-of-bus'
    refuses 'or all' '[health]' 'rules ='
    for limit in 0 101% 0.1 -1 ten; do
        refuses 'a share such as 10%' '[health]' "max_drained = $limit"
    done
}
