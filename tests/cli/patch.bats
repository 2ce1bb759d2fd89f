#!/usr/bin/env bats
# check --diff gives a patch that ends the findings.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

apply() {
    gpufence check --diff "$@" >fix.patch || (($? == 1))
    patch --strip 1 --fuzz 0 --directory site <fix.patch
    audit "$@"
}

@test "a commented key, a missing plugin and a typo, in one patch" {
    edit site/cgroup.conf 's/ConstrainDevices/# &/'
    edit site/slurm.conf 's|,task/cgroup||; s/SelectType=/SelectTpye=/'
    apply site
    reports .findings '[]'
}

@test "CRLF, and a last line with no line end, survive" {
    printf 'ConstrainCores=yes\r\nConstrainRAMSpace=yes' >site/cgroup.conf
    gpufence check --diff site >fix.patch || (($? == 1))
    patch --binary --strip 1 --directory site <fix.patch
    equal "$(<site/cgroup.conf)" $'ConstrainCores=yes\r\nConstrainRAMSpace=yes\r\nConstrainDevices=yes\r'
}

@test "a node without cgroup.conf gets one" {
    rm site/cgroup.conf
    ln -s ../../site root/etc/slurm
    apply --sysroot root --fail-on warning
    reports .findings '[]'
}

@test "only findings at --fail-on or above are patched" {
    write site/cgroup.conf ConstrainRAMSpace=yes
    apply site
    reports '[.findings[].rule]' '["cores-unconstrained"]'
}

@test "one node of a shared line gets a line of its own, and its address" {
    edit site/slurm.conf 's/NodeName=gpu1/NodeName=gpu[1-3] NodeAddr=10.0.0.[11-13]/'
    edit site/gres.conf 's/=gpu1/=gpu[1-3]/'
    add_gpu 4 0000:a1:00.0
    apply --sysroot root site
    reports .findings '[]'
    reports .summary.gpus 13
    contains "$(<site/slurm.conf)" 'NodeName=gpu1 NodeAddr=10.0.0.11 Gres=gpu:5'
    contains "$(<site/slurm.conf)" 'NodeName=gpu[2-3] NodeAddr=10.0.0.[12-13] Gres=gpu:4'
    contains "$(head -n 2 fix.patch)" 'drain gpu1 first'
}

@test "the edit lands in the included file, and keeps type and shards" {
    edit site/slurm.conf 's/^GresTypes=gpu/&,shard/; s/^NodeName=gpu1.*/Include conf.d\/gpu.conf/'
    write site/conf.d/gpu.conf "NodeName=gpu1 \\" '  Gres=gpu:a100:3,shard:12 # rack 4'
    edit site/gres.conf 's/File/Type=a100 &/'
    apply site
    equal "$(tail -n 1 site/conf.d/gpu.conf)" '  Gres=gpu:a100:4,shard:12 # rack 4'
}

@test "with nothing to fix, it is empty" {
    exits 0 gpufence check --diff site
    equal "$printed" ''
}

@test "GPUs that only gres.conf has get GresTypes as well as Gres" {
    edit site/slurm.conf '/^GresTypes/d; s/ Gres=gpu:4//'
    apply site
    reports '[.findings, .summary.gpus]' '[[],4]'
    contains "$(<site/slurm.conf)" GresTypes=gpu
}

@test "too few device files: the patch says which file it takes to be right" {
    edit site/gres.conf 's/0-3/0-2/'
    apply site
    equal "$(tail -n 1 site/gres.conf)" 'NodeName=gpu1 Name=gpu File=/dev/nvidia3'
    contains "$(<fix.patch)" 'the patch lists /dev/nvidia3; first see'
    edit site/slurm.conf 's/gpu:4/gpu:8/'
    apply --sysroot root site
    reports '[.findings, .summary.gpus]' '[[],4]'
    contains "$(<fix.patch)" 'the patch sets Gres=gpu:4'
}

@test "a finding that no edit can end is named in the patch" {
    edit site/slurm.conf '/^GresTypes/d; s/ RealMemory=256000//'
    apply site
    reports '[.findings[].rule]' '["memory-undeclared"]'
    contains "$(<fix.patch)" 'This patch leaves memory-undeclared'
}

@test "sites that are broken at random are clean after one patch" {
    report=$("$top/tests/helpers/broken-sites" "$build/src/gpufence" "${GPUFENCE_SEED:-1}" "${GPUFENCE_SITES:-100}")
    reports '[.failed, .patched > .sites * 0.9]' '[0,true]'
}
