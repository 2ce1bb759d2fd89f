#!/usr/bin/env bats
# No password or key is printed or saved. Each secret here has s3cr3t in it.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

spellings=(
    'AccountingStoragePass=s3cr3t'
    '  accountingstoragepass = "two s3cr3t words" # was s3cr3t'
    'AccountingStoragePass=two s3cr3t'
    'AccountingStoragePass=ab#s3cr3t'
    'AccountingStoragePass=ab\#c,s3cr3t'
    $'AccountingStoragePass=ab\\\ns3cr3t'
    'AccountingStoragePass s3cr3t'
    'AccountingStoragePass: s3cr3t'
    'AccountingStoragePas=s3cr3t'
    'AccountingStoragePassword=s3cr3t'
    'AccountingStorageUser=slurm AccountingStoragePass=a,s3cr3t'
    $'JobCompPass=s3cr3t\r'
    '#JobCompPass=s3cr3t'
    'DefaultStoragePass=s3cr3t'
    'StoragePass=s3cr3t'
    'ProfileInfluxDBPass=s3cr3t'
    'EnergyIPMIPassword=s3cr3t'
    'SchedulerAuth=s3cr3t'
    'JobCompLoc=https://elastic:s3cr3t@es:9200/slurm/_doc'
    'JobCompLoc=elastic:p@s3cr3t@es:9200/slurm/_doc'
    'JobCompLoc=https://es/slurm?api_key=s3cr3t'
    'JobCompParams=flush_timeout=500,sasl.password=s3cr3t,poll_interval=2'
    'JobCompParams="a=1,token=two s3cr3t,b=2"'
    'AuthAltParameters=jwt_key=s3cr3t'
    'Bogus=1 # the password is s3cr3t'
    '# token: s3cr3t'
    '# see mysql://slurm:s3cr3t@db/slurm'
)

# shows_none COMMAND...: it ran, and printed something, but no secret.
shows_none() {
    printed=$("$@" 2>&1) || (($? == 1)) || fail "$* failed" "$printed" || return
    [[ -n $printed ]] || fail "$* printed nothing" || return
    lacks "$printed" s3cr3t
}

@test "no spelling of one is in a finding, a patch or a snapshot" {
    mv site healthy
    for line in "${spellings[@]}"; do
        rm -rf site
        cp -r healthy site
        append site/slurm.conf 'SlurmUsr=slurm' "$line" 'SlurmdUsr=root'
        shows_none gpufence check site
        shows_none gpufence snapshot site
        shows_none gpufence check site --diff
        patch --quiet --binary --fuzz 0 --strip 1 --directory site <<<"$printed"
        contains "$(<site/slurm.conf)" $'\nSlurmUser=slurm\n'"$line"$'\nSlurmdUser=root'
    done
}

@test "nor in the JSON or the page, from an include, a pipe or another file" {
    write site/more.conf "${spellings[@]}"
    append site/slurm.conf 'Include more.conf'
    append site/gres.conf StoragePass=s3cr3t
    shows_none gpufence check site --json
    says 'StoragePass=***'
    shows_none gpufence report site
    says 'StoragePass=***'
    shows_none gpufence snapshot <(cat site/slurm.conf site/more.conf)
    write other.conf '[share]' 'StoragePass s3cr3t'
    exits 2 gpufence check site --config other.conf
    lacks "$printed" s3cr3t
}

@test "a line with one is as valid as it was, and what is no secret stays" {
    local kept=(TrackWCKey=yes 'Licenses=token:4,matlab@db:2' 'NodeName=storagenas CPUs=20'
        '#AccountingStoragePass=' AccountingStoragePort=6819 MailUser=root@example.org
        'AuthAltParameters=max_token_lifespan=60,disable_token_creation')
    append site/slurm.conf 'AccountingStoragePass="two s3cr3t"' 'SlurmctldParameters=token=s3cr3t,enable_configless'
    audit site
    passes config-invalid
    append site/slurm.conf "${kept[@]}" 'JobCompPass=two s3cr3t'
    audit site
    fires config-invalid error 'slurm.conf:22' 'needs double quotes'
    exits 0 gpufence snapshot site
    for line in "${kept[@]}" 'token=***,enable_configless'; do
        says "$line\""
    done
}

@test "a patch leaves a line with one to the reader, and applies all the same" {
    append site/slurm.conf AccountingStoragePas=s3cr3t
    edit site/cgroup.conf '/Devices/d'
    printf '# password: s3cr3t' >>site/cgroup.conf
    shows_none gpufence check site --diff
    says $'Line 13 of slurm.conf has a password or key, so this patch leaves it alone. Change it by hand to:\n#   AccountingStoragePass=***'
    patch --quiet --fuzz 0 --strip 1 --directory site <<<"$printed"
    contains "$(<site/cgroup.conf)" $'ConstrainDevices=yes\n# password: s3cr3t'
}

@test "an older snapshot that holds one gives none away" {
    jq '.sources[0].text += ["StoragePass=s3cr3t", ""] |
        .controller_failure = "error: Parse error in file slurm.conf line 9: \"s3cr3t\""' \
        "$top/tests/data/snapshot-1.json" >old.json
    shows_none gpufence check old.json
    says 'StoragePass=***'
    shows_none gpufence snapshot old.json
    printf '{"kind": "gpufence-snapshot", "sources": ["s3cr3t\n' >cut.json
    exits 2 gpufence check cut.json
    lacks "$printed" s3cr3t
}
