#!/usr/bin/env bats
# Slurm's files are read as Slurm reads them.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

# One fault, so that a file that was misread cannot pass for a clean one.
verdict() {
    gpufence check --json site | jq -c '[.summary, [.findings[] | [.rule, .severity, .nodes]]]'
}

same_after() {
    edit site/gres.conf 's/0-3/0-4/'
    local clean
    clean=$(verdict)
    contains "$clean" gpu-unmanaged
    for file in "${@:2}"; do LC_ALL=C edit "site/$file.conf" "$1"; done
    equal "$(verdict)" "$clean"
}

refuses() {
    cp "site/$1" kept
    append "site/$1" "$2"
    audit site
    fires config-invalid error "$1:$(wc -l <"site/$1")" "$3"
    mv kept "site/$1"
}

@test "CRLF" {
    same_after 's/$/\r/' slurm gres cgroup
}

@test "keys in any letter case" {
    same_after 's/[A-Za-z]+=/\U&/g' slurm gres cgroup
}

@test "blanks and tabs around = and at both ends" {
    same_after 's/=/ =\t/g; s/.*/  & \t/' slurm gres cgroup
}

@test "quoted values" {
    same_after 's/=([^ ]+)/="\1"/g' slurm gres cgroup
}

@test "continuations, with a comment or a CR after the backslash" {
    same_after 's/ (Gres|File)/ \\ # why\n \1/; s/ (Real|Name=)/ \\\r\n \1/' slurm gres
}

@test "comments in Latin-1, and after a value with no blank" {
    same_after 's/$/#caf\xe9 Gres=gpu:1/' slurm gres cgroup
}

@test "a last line with no line end" {
    truncate -s -1 site/cgroup.conf
    audit site
    passes devices-unconstrained
}

@test "a byte order mark is refused, as by Slurm, and its line still read" {
    write site/cgroup.conf $'\xef\xbb\xbfConstrainDevices=yes'
    audit site
    fires config-invalid error 'byte order mark'
    passes devices-unconstrained
}

@test "UTF-16 is named as the cause" {
    iconv -t UTF-16 site/slurm.conf >wide && mv wide site/slurm.conf
    audit site
    fires config-invalid error UTF-16
    finds_no devices-unconstrained
}

@test "lines that end in CR alone are named as the cause" {
    two_jobs
    tr '\n' '\r' <site/jobs.txt >old-mac
    exits 2 gpufence check old-mac
    says 'CR alone'
    tr '\n' '\r' <site/cgroup.conf >old-mac && mv old-mac site/cgroup.conf
    audit site
    fires config-invalid error 'CR alone'
}

@test "DEFAULT lines add up, and reach only the lines after them" {
    append site/slurm.conf 'NodeName=DEFAULT Gres=gpu:2' 'NodeName=default Weight=5' \
        'NodeName=a[1-3]' 'NodeName=b Gres=gpu:1' 'NodeName=c Gres=""'
    audit site
    reports .summary '{"nodes":7,"gpu_nodes":5,"gpus":11}'
}

@test "host lists with several ranges, padding and commas; typed GRES, MPS and no_consume" {
    append site/slurm.conf 'NodeName=r[1-2]n[08-10,12],viz Gres=gpu:a100:2,gpu:t4,mps:1K,bw:no_consume:4G'
    audit site
    reports .summary '{"nodes":11,"gpu_nodes":10,"gpus":31}'
    fires gpu-missing warning 'r1n[08-10,12],r2n[08-10,12],viz'
}

@test "node sets, by list and by feature" {
    append site/slurm.conf 'NodeName=gpu2 Gres=gpu:4 Features=fast,ib' 'NodeSet=quick Feature=fast' \
        'NodeSet=first Nodes=gpu1' 'PartitionName=gpu Nodes=quick,first'
    audit site
    passes config-invalid
    fires partition-open note 'gpu[1-2]'
}

@test "includes: nested, with %c, and absolute ones among copies" {
    append site/slurm.conf 'include %c.conf'
    write site/test.conf 'INCLUDE /etc/slurm/conf.d/more.conf'
    write site/conf.d/more.conf '' 'NodeName=far Gres=gpu:2'
    append site/gres.conf 'NodeName=far Name=gpu File=/dev/nvidia[0-2]'
    audit site
    passes config-invalid
    fires gpu-unmanaged error conf.d/more.conf:2
}

@test "an include loop is reported, and the rest audited" {
    append site/slurm.conf 'Include a.conf' 'NodeName=after'
    write site/a.conf 'Include slurm.conf'
    audit site
    fires config-invalid error a.conf:1 'include loop'
    reports .summary.nodes 3
}

@test "includes that multiply are cut off" {
    for level in {1..40}; do
        write "site/$level.conf" "Include $((level + 1)).conf" "Include $((level + 1)).conf"
    done
    write site/41.conf '# the end'
    append site/slurm.conf 'Include 1.conf'
    audit site
    fires config-invalid error limit
}

@test "with an include missing, what it might have set is unknown" {
    edit site/slurm.conf 's/^TaskPlugin.*/Include gone.conf/'
    audit site
    fires evidence-incomplete warning 'gone.conf is not among the copies'
    skips devices-unconstrained missing
}

@test "an include of a pipe does not hang" {
    mkfifo site/pipe
    refuses slurm.conf 'Include pipe' 'not a regular file'
}

@test "what Slurm refuses has a file, a line and a cause" {
    refuses slurm.conf 'NodeName=x Gres=gpu:1 Colour=red' 'unknown key Colour'
    refuses slurm.conf 'NodeName=x RealMemory=64G' 'without a unit'
    refuses slurm.conf 'NodeName=gpu1' 'duplicate node'
    refuses slurm.conf 'NodeName=x[3-1]' backwards
    refuses slurm.conf 'NodeName=x[1-3' 'must close'
    refuses slurm.conf 'NodeName=x Gres=gpu:1,gpu:a100:1' 'have a type and others do not'
    refuses slurm.conf 'PartitionName=p Nodes=nobody' 'declares nobody'
    refuses slurm.conf 'ConstrainDevices=yes' 'belongs in cgroup.conf'
    refuses slurm.conf $'NodeName=x \xc2\xa0CPUs=2' 'no-break space'
    refuses slurm.conf $'NodeName=x\xc2\xa0CPUs=2' 'no-break space'
    refuses slurm.conf 'NodeName="x CPUs=2"' 'a quote or a blank'
    refuses slurm.conf 'Include conf.d/*.conf' 'does not expand'
    refuses cgroup.conf 'ConstrainSwapSpace=maybe' 'yes or no'
    refuses gres.conf 'NodeName=cpu1 Name=gpu Count=2 File=/dev/nvidia0' 'Count is 2'
}

@test "a host list past the limit is refused, however it gets there" {
    refuses slurm.conf 'NodeName=x[1-999999999999]' limit
    refuses slurm.conf 'NodeName=a[1-9999]b[1-9999]c[1-9999]' limit
    refuses gres.conf 'NodeName=x[1-99999999] Name=gpu' limit
    refuses gres.conf 'NodeName=cpu1 Name=gpu File=/dev/nvidia[0-999999]' 'at most 1024'
}

@test "a million nodes are within the limit" {
    append site/slurm.conf 'NodeName=r[1-1000]n[1-1000]'
    audit site
    passes config-invalid
    reports .summary.nodes 1000002
}

@test "a configless node is audited from slurmd's cache" {
    mkdir -p root/var/spool/slurmd
    edit site/cgroup.conf '/Devices/d'
    mv site root/var/spool/slurmd/conf-cache
    exits 1 gpufence check --sysroot root --diff
    says "beside the controller's slurm.conf"
}

@test "a file's control codes do not reach the terminal" {
    append site/slurm.conf $'\e]0;owned\a\e[2J=1 \xc2\x9b'
    for format in --color=never --json; do
        exits 1 gpufence check site "$format"
        says owned
        lacks "$printed" $'\e'
        lacks "$printed" $'\xc2\x9b'
    done
}
