#!/usr/bin/env bats
# Folders as people copy them.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

write_slurmdbd_conf() {
    write "$1" AuthType=auth/munge SlurmUser=slurm DbdHost=head StoragePass=hunter2
}

# Only the copy has this fault, so a finding shows that the copy was read.
move_gres_conf() {
    write "$1" 'NodeName=gpu1 Name=gpu File=/dev/nvidia[0-2]'
    rm site/gres.conf
}

@test "slurmdbd.conf is not taken for slurm.conf, under any name" {
    rm site/slurm.conf
    for name in slurmdbd.conf slurmdbd.conf.bak accounting.txt; do
        write_slurmdbd_conf "site/$name"
        exits 0 gpufence check site
        says "passed over site/$name: gpufence does not read slurmdbd.conf"
        says 'no slurm.conf'
        lacks "$printed" hunter2
        prints_no hunter2 gpufence snapshot site
        rm "site/$name"
    done
}

@test "a shell's * may bring neighbours, backups and included parts" {
    write_slurmdbd_conf site/slurmdbd.conf
    write site/topology.conf 'SwitchName=s0 Nodes=gpu1'
    write site/acct_gather.conf ProfileInfluxDBPass=hunter2
    write site/nodes.conf 'NodeName=gpu2'
    append site/slurm.conf 'Include nodes.conf'
    sed 's/gpu:4/gpu:9/' site/slurm.conf >site/slurm.conf.bak
    audit site/*
    has_no_error
    reports .summary '{"nodes":3,"gpu_nodes":1,"gpus":4}'
}

@test "an example is not taken for slurm.conf, unless it is named" {
    mv site/slurm.conf site/slurm.conf.example
    audit site
    reports .summary.nodes 0
    audit site/slurm.conf.example
    reports .summary.nodes 2
}

@test "an include that was not copied is missing evidence" {
    edit site/slurm.conf 's|^NodeName=gpu1.*|Include /etc/slurm/nodes.conf|; s/Nodes=ALL/Nodes=gpu1/'
    audit site
    has_no_error
    fires evidence-incomplete warning '/etc/slurm/nodes.conf is not among the copies'
    skips gpu-missing ''
    gpufence snapshot site >saved.json
    audit saved.json
    has_no_error
}

@test "an include that a machine itself lacks is an error" {
    append site/slurm.conf 'Include gone.conf'
    cp -r site root/etc/slurm
    audit --sysroot root
    fires config-invalid error 'gone.conf does not exist'
    SLURM_CONF=$PWD/site/slurm.conf audit site
    fires config-invalid error 'gone.conf'
}

@test "an absolute link resolves to the copy beside it" {
    move_gres_conf site/gres-a100.conf
    ln -s /nowhere/slurm/gres-a100.conf site/gres.conf
    audit site
    fires gpu-missing error 'nvidia[0-2]'
}

@test "an absolute link resolves within a copied tree, and not to this machine's file" {
    cp site/gres.conf healthy.conf
    move_gres_conf "copy$PWD/healthy.conf"
    mkdir copy/etc
    mv site copy/etc/slurm
    ln -s "$PWD/healthy.conf" copy/etc/slurm/gres.conf
    audit copy/etc/slurm
    fires gpu-missing error 'nvidia[0-2]'
}

@test "a link whose target was not copied is named" {
    ln -sf /nowhere/shared/gres.conf site/gres.conf
    audit site
    has_no_error
    fires evidence-incomplete warning 'link to /nowhere/shared/gres.conf'
    exits 2 gpufence check site/gres.conf
    says 'link to /nowhere/shared/gres.conf'
}

@test "so is one that leads to a file of this machine" {
    mv site/gres.conf elsewhere.conf
    ln -s "$PWD/elsewhere.conf" site/gres.conf
    exits 0 gpufence check site
    says "site/gres.conf is a link to $PWD/elsewhere.conf"
}

@test "a key is not read through a link or an Include" {
    write site/slurm.key hunter2
    append site/slurm.conf 'Include slurm.key'
    ln -sf slurm.key site/gres.conf
    exits 1 gpufence check site
    says 'it is a key'
    lacks "$printed" hunter2
    prints_no hunter2 gpufence snapshot site
}

@test "links in a circle end in a message" {
    ln -sf /etc/slurm/other.conf site/gres.conf
    ln -s /etc/slurm/gres.conf site/other.conf
    audit site
    fires evidence-incomplete warning 'gres.conf is behind a link'
}
