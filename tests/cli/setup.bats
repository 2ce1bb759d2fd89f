#!/usr/bin/env bats
# `setup`, on the files of a captured machine. The plugins are stand-ins that hold only a release.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

setup_file() {
    local release
    for release in 180b05 180b06 190505; do
        cc -shared -fPIC -x c -o "$BATS_FILE_TMPDIR/$release.so" - <<<"const unsigned plugin_version = 0x$release;"
    done
    cc -shared -fPIC -x c -o "$BATS_FILE_TMPDIR/fails-open.so" - <<<'unsigned plugin_version = 0x180b05; const char gf_fails_open = 1;'
}

# A machine with Slurm 24.11.5, and gpufence under the prefix $own.
machine() {
    own=$(pwd -P)/gpufence
    mkdir -p "$own" root/usr/lib64/slurm
    cp "$build/src/gpufence" "$own"
    install /dev/null "$own/gpufence-runtime"
    cp "$BATS_FILE_TMPDIR/180b05.so" "$own/spank_gpufence.so"
    cp "$BATS_FILE_TMPDIR/180b05.so" "$own/job_submit_gpufence.so"
    cp "$BATS_FILE_TMPDIR/180b05.so" root/usr/lib64/slurm/gpu_generic.so
    mv site root/etc/slurm
    slurm=root/etc/slurm
    ours=root/etc/gpufence
}

set_up() {
    "$own/gpufence" setup --sysroot root "$@"
}

remember() {
    rm -rf former
    cp -a root former
}

# But for the backups, the files are as they were remembered.
is_as_before() {
    diff --recursive --no-dereference --exclude gpufence former root || return
    equal "$(cat "$ours"/*.conf 2>/dev/null)" "$(cat former/etc/gpufence/*.conf 2>/dev/null)" || return
    [[ ! -e $ours/setup.json ]] || fail 'the record is left'
}

has_line() {
    grep --quiet --line-regexp --fixed-strings "$2" "$1" || fail "expected the line: $2" "in: $(cat "$1")"
}

refuses() {
    remember
    exits 2 set_up --apply "${@:2}"
    says "$1"
    diff --recursive --no-dereference former root
}

@test "it prints a patch and the restarts, writes nothing, and --apply makes just that change" {
    machine
    write root/etc/docker/daemon.json '{' '  "debug": true' '}'
    remember
    exits 0 set_up enforce --docker
    says "on each machine that reads slurm.conf: mkdir -p $own
#   on head: systemctl restart slurmctld
#   on each node: systemctl restart slurmd"
    says 'on each GPU node: gpufence fence enforce'
    diff --recursive former root
    patch --silent -p1 -d former <<<"$printed"

    exits 0 set_up enforce --docker --apply
    diff --recursive --exclude backups --exclude setup.json former root
    equal "$(<$slurm/plugstack.conf)" "optional $own/spank_gpufence.so"
    has_line $slurm/slurm.conf JobSubmitPlugins=gpufence
    has_line $slurm/slurm.conf "PluginDir=/usr/lib64/slurm:$own"
    equal "$(<$ours/gpufence.conf)" $'[fence]\nmode = enforce\n[docker]\nengine = /run/docker.sock'
    equal "$(jq -c . root/etc/docker/daemon.json)" \
        "{\"debug\":true,\"runtimes\":{\"gpufence\":{\"path\":\"$own/gpufence-runtime\"}}}"
    audit --sysroot root
    has_no_error
}

@test "--apply keeps backups and modes, and changes nothing the second time" {
    machine
    chmod 640 $slurm/slurm.conf
    cp $slurm/slurm.conf original
    report=$(umask 077 && set_up enforce --docker --apply --json)
    reports '[.rung, .applied, (.files | map(.path) | sort)]' \
        '["enforce",true,["/etc/docker/daemon.json","/etc/gpufence/gpufence.conf","/etc/slurm/plugstack.conf","/etc/slurm/slurm.conf"]]'
    cmp original "$(jq -r .backup <<<"$report")/etc/slurm/slurm.conf"
    equal "$(stat --format %a $slurm/{slurm,plugstack}.conf $ours | xargs)" '640 644 755'
    remember
    report=$(set_up --apply --json)
    reports '[.rung, .files, .steps, .backup]' '["enforce",[],[],null]'
    diff --recursive former root
}

@test "a site's own plugins, folders and includes stay, and --remove gives back every byte" {
    machine
    mkdir root/opt
    mv root/usr/lib64/slurm root/opt
    printf 'Include more.conf\r\n# the end' >>$slurm/slurm.conf
    printf 'jobsubmitplugins="lua,throttle" # ours\r\nPluginDir=/opt/slurm\r\n' >root/opt/more.conf
    ln -s ../../opt/more.conf $slurm/more.conf
    printf 'required /opt/pyxis.so' >$slurm/plugstack.conf
    write root/etc/docker/daemon.json '{"runtimes":{"nvidia":{"path":"nvidia-container-runtime"}}}'
    settings $'\xef\xbb\xbf[fence]\r' $'  mode=off  \r' $'[docker]\r' $'user = guard\r'
    remember
    exits 0 set_up watch --apply
    has_line $ours/gpufence.conf $'mode = audit\r'
    exits 0 set_up enforce --docker --apply
    cmp {former,root}/etc/slurm/slurm.conf
    [[ -L $slurm/more.conf ]]
    has_line $slurm/more.conf $'jobsubmitplugins="lua,throttle,gpufence" # ours\r'
    has_line $slurm/more.conf "PluginDir=/opt/slurm:$own"$'\r'
    equal "$(<$slurm/plugstack.conf)" $'required /opt/pyxis.so\n'"optional $own/spank_gpufence.so"
    equal "$(jq -c '.runtimes | keys' root/etc/docker/daemon.json)" '["gpufence","nvidia"]'
    exits 0 set_up --remove
    says 'gpufence fence off'
    is_as_before
    exits 0 set_up --remove
    says 'as they should be'
}

@test "--remove keeps what the site has changed since" {
    machine
    cp $slurm/slurm.conf wanted
    exits 0 set_up enforce --docker --apply
    edit $slurm/slurm.conf 's/^JobSubmitPlugins=.*/&,lua/'
    append $slurm/slurm.conf MaxJobCount=500
    append $slurm/plugstack.conf 'optional /opt/x11.so'
    edit $ours/gpufence.conf 's/^mode.*/&\nown_gpus = yes/'
    edit root/etc/docker/daemon.json 's/^\{/{"default-runtime": "gpufence", "debug": true,/'
    exits 0 set_up --remove
    append wanted JobSubmitPlugins=lua MaxJobCount=500
    diff wanted $slurm/slurm.conf
    equal "$(<$slurm/plugstack.conf)" 'optional /opt/x11.so'
    equal "$(<$ours/gpufence.conf)" $'[fence]\nown_gpus = yes'
    equal "$(jq -c . root/etc/docker/daemon.json)" '{"debug":true}'
}

@test "--remove takes out lines that were typed by hand, whatever else is broken" {
    machine
    cp -r $slurm wanted
    append wanted/slurm.conf PluginDir=/usr/lib64/slurm Bogus=1
    write wanted/plugstack.conf 'include plugstack.d/*'
    write wanted/plugstack.d/gpus '# GPUs'
    cp -r wanted/* $slurm
    edit $slurm/slurm.conf 's|^PluginDir=|JobSubmitPlugins=job_submit/gpufence\n&/opt/lib/gpufence/:|
        s/^GresTypes=gpu/&,sparecpu/; s/gpu:4/sparecpu:12,&/; s/^NodeName=cpu1/& Gres=sparemem:9/'
    edit wanted/slurm.conf 's/^NodeName=cpu1/& /'
    append $slurm/slurm.conf HealthCheckProgram=/opt/libexec/gpufence/gpufence-health
    append $slurm/gres.conf 'NodeName=gpu1 Name=sparecpu Count=12 Flags=CountOnly'
    append $slurm/plugstack.d/gpus $'required /opt/lib/gpufence/spank_gpufence.so\r'
    settings '[fence]' 'mood = ?'
    echo '{"format": 3}' >$ours/setup.json
    exits 0 set_up --remove
    says 'a later gpufence wrote it'
    diff --recursive wanted $slurm
    equal "$(<$ours/setup.json)" '{"format": 3}'
}

@test "stranding = reserve gets its lines, which --remove takes out of a file edited since" {
    machine
    append $slurm/slurm.conf 'schedulerparameters = defer'
    cp $slurm/slurm.conf wanted
    settings '[submit]' 'stranding = reserve'
    audit --sysroot root
    fires reserve-unwired warning
    exits 0 set_up --apply
    says '+NodeName=gpu1 Gres=gpu:4,sparecpu:12,sparemem:239616'
    audit --sysroot root
    passes reserve-unwired
    exits 0 set_up --apply
    says 'as they should be'

    append $slurm/slurm.conf MaxJobCount=500
    append wanted MaxJobCount=500
    exits 0 set_up --remove
    diff wanted $slurm/slurm.conf
}

@test "a line for another copy of the plugin, or a required one, is put right" {
    machine
    write $slurm/plugstack.conf 'optional /old/spank_gpufence.so' "required $own/spank_gpufence.so"
    exits 0 set_up --apply
    equal "$(<$slurm/plugstack.conf)" "optional $own/spank_gpufence.so"
}

@test "a submit plugin in Slurm's own folder needs no PluginDir, and one that is absent is not named" {
    machine
    mv "$own/job_submit_gpufence.so" .
    exits 0 set_up
    says 'run setup on head'
    lacks "$printed" JobSubmitPlugins
    mv job_submit_gpufence.so root/usr/lib64/slurm
    exits 0 set_up
    says +JobSubmitPlugins=gpufence
    lacks "$printed" PluginDir
}

@test "a site can start with a few nodes, step back on one, and widen" {
    machine
    remember
    exits 0 env SLURMD_NODENAME=cpu1 "$own/gpufence" setup --sysroot root enforce --nodes gpu1 --apply
    equal "$(<$slurm/plugstack.conf)" 'include /etc/gpufence/plugstack.conf'
    equal "$(ls $ours)" setup.json
    exits 0 set_up enforce --nodes 'gpu[1]' --apply
    says 'on gpu[1]: systemctl restart slurmd'
    cmp {former,root}/etc/slurm/slurm.conf
    equal "$(cat {$slurm,$ours}/plugstack.conf)" $'include /etc/gpufence/plugstack.conf\n'"optional $own/spank_gpufence.so"
    exits 0 set_up --remove --nodes gpu1
    equal "$(cat $slurm/plugstack.conf $ours/*.conf 2>/dev/null)" 'include /etc/gpufence/plugstack.conf'

    exits 0 set_up --nodes gpu1 --apply
    exits 0 set_up --apply
    equal "$(cat {$slurm,$ours}/plugstack.conf 2>/dev/null)" "optional $own/spank_gpufence.so"
    exits 2 set_up --nodes gpu1
    says 'for all nodes'
    exits 0 set_up --remove
    is_as_before
}

@test "--only removes one part and leaves the others" {
    machine
    remember
    exits 0 set_up enforce --docker --apply
    exits 0 set_up --remove --only submit
    cmp {former,root}/etc/slurm/slurm.conf
    grep -q spank_gpufence $slurm/plugstack.conf
    exits 0 set_up --remove --only fence
    equal "$(<$ours/gpufence.conf)" $'[docker]\nengine = /run/docker.sock'
    exits 0 set_up --remove --only docker
    rmdir root/etc/docker
    is_as_before
}

@test "a configless node's cache is never edited, by --apply or by the patch" {
    machine
    mkdir -p root/var/spool/slurmd root/run/slurm
    mv $slurm root/var/spool/slurmd/conf-cache
    ln -s ../../var/spool/slurmd/conf-cache root/run/slurm/conf
    remember
    set_up enforce | patch --silent -p1 -d former
    exits 1 set_up enforce --apply
    says "Run setup there"
    says '#   +JobSubmitPlugins=gpufence'
    has_line $ours/gpufence.conf 'mode = enforce'
    diff --recursive {former,root}/var
    lacks "$(cat root/var/spool/slurmd/conf-cache/*)" gpufence
}

@test "sackd's cache is never edited either, and files that slurmd does not read are no success" {
    machine
    mkdir -p root/run/slurm
    cp -r $slurm root/run/slurm/conf
    exits 1 set_up --apply
    says 'Run setup on the controller too'
    rm -r $slurm $ours
    remember
    exits 1 set_up --apply
    says 'Run setup there'
    diff --recursive {former,root}/run
}

@test "a configless controller is reconfigured before slurmd restarts, and awaits no node's file" {
    machine
    append $slurm/slurm.conf SlurmctldParameters=enable_configless
    write $slurm/plugstack.conf 'include /etc/gpufence/plugstack.conf'
    exits 0 set_up --nodes gpu1 --apply
    says $'on head: scontrol reconfigure\n#   on gpu1: systemctl restart slurmd'
    equal "$(<$slurm/plugstack.conf)" 'include /etc/gpufence/*plugstack.conf'
    exits 0 set_up --nodes gpu1
    says 'as they should be'
}

@test "enforce turns on ConstrainDevices, but watch and --nodes do not" {
    machine
    rm $slurm/cgroup.conf
    remember
    exits 0 set_up watch --apply
    [[ ! -e $slurm/cgroup.conf ]]
    exits 0 set_up --remove
    exits 0 set_up enforce --nodes gpu1 --apply
    says '--nodes leaves it out'
    [[ ! -e $slurm/cgroup.conf ]]
    exits 0 set_up enforce --apply
    equal "$(<$slurm/cgroup.conf)" ConstrainDevices=yes
    audit --sysroot root
    passes devices-unconstrained
    exits 0 set_up --remove
    is_as_before
}

@test "task/cgroup wakes no other constraint, coming or going" {
    machine
    edit $slurm/slurm.conf 's|^TaskPlugin=.*|TaskPlugin=task/affinity|'
    write $slurm/cgroup.conf ConstrainCores=yes 'Include more.conf' ConstrainDevices=no
    write $slurm/more.conf 'constrainramspace = True' ConstrainSwapSpace=1
    remember
    exits 0 set_up enforce --apply
    has_line $slurm/slurm.conf TaskPlugin=task/affinity,task/cgroup
    equal "$(cat $slurm/{cgroup,more}.conf | xargs)" \
        'ConstrainCores=no Include more.conf ConstrainDevices=yes constrainramspace = no ConstrainSwapSpace=no'
    exits 0 set_up --remove
    is_as_before

    exits 0 set_up enforce --apply
    edit $slurm/slurm.conf 's|task/affinity,||'
    exits 0 set_up --remove
    says 'would turn ConstrainCores on or off'
    has_line $slurm/cgroup.conf ConstrainCores=no
    lacks "$(cat $slurm/*)" gpufence
}

@test "ConstrainDevices waits for the jobs of a captured machine" {
    machine
    write $slurm/cgroup.conf ConstrainCores=yes
    cp -a "$top/examples/gpu01/proc/350" root/proc
    report=$(set_up enforce --apply --json)
    reports .waits true
    has_line $ours/gpufence.conf 'mode = enforce'
    exits 1 set_up enforce --only devices --apply
    says 'job 1, which started unfenced'
    equal "$(<$slurm/cgroup.conf)" ConstrainCores=yes
}

@test "a record of format 1 is carried on, and undone whole" {
    machine
    edit $slurm/slurm.conf /^DefMemPerCPU/d
    append $slurm/slurm.conf 'schedulerparameters = defer'
    write $slurm/cgroup.conf ConstrainCores=yes
    remember
    local change
    for change in 0 1 2 3; do
        report=$(jq ".changes[$change]" "$top/tests/data/setup-1.json")
        mkdir -p $ours
        jq --join-output '.after | join("\n")' <<<"$report" >"root$(jq --raw-output .path <<<"$report")"
    done
    cp "$top/tests/data/setup-1.json" $ours/setup.json
    exits 0 set_up enforce --only devices --apply
    equal "$(jq -c '[.format, [.changes[].part]]' $ours/setup.json)" '[2,["fence","fence","submit","reserve","devices"]]'
    exits 0 set_up --remove
    rm $ours/gpufence.conf
    is_as_before
}

@test "--local readies one machine for a package's removal, and unwires no other" {
    machine
    mv "$own/job_submit_gpufence.so" root/usr/lib64/slurm
    write root/shared/daemon.json '{}'
    mkdir root/etc/docker
    ln -s ../../shared/daemon.json root/etc/docker
    exits 0 set_up enforce --docker --apply
    remember
    exits 0 set_up --remove --local
    says 'other machines may share'
    diff --recursive {former,root}/etc/slurm
    diff --recursive {former,root}/shared
    [[ ! -e $ours/gpufence.conf ]]

    write root/etc/hostname head.example.test
    refuses 'slurmctld here would not start' --remove --local --only submit
    edit $slurm/plugstack.conf s/optional/required/
    refuses 'requires the plugin' --remove --local --only fence
    write root/etc/hostname gpu1
    append $slurm/slurm.conf "PluginDir=/usr/lib64/slurm:$own"
    refuses 'without the folder in PluginDir' --remove --local --only submit
    refuses 'goes with --remove' --local

    edit $slurm/slurm.conf 's/=head/=gpu1/; /cpu1/d'
    exits 0 set_up --remove --local
    lacks "$(cat $slurm/*)" gpufence
}

@test "a submit plugin that fails open fits its whole series" {
    machine
    cp "$BATS_FILE_TMPDIR/fails-open.so" "$own/job_submit_gpufence.so"
    cp "$BATS_FILE_TMPDIR/180b06.so" root/usr/lib64/slurm/gpu_generic.so
    exits 0 set_up
    says +JobSubmitPlugins=gpufence
    cp "$BATS_FILE_TMPDIR/190505.so" root/usr/lib64/slurm/gpu_generic.so
    refuses 'built for Slurm 24.11.5, and 25.05.5 is installed' --only submit
}

@test "a PluginDir that would outlive its Slurm is added only on request" {
    machine
    mv root/usr/lib64/slurm slurm-24.11.5
    write "$own/gpufence-slurm" '#!/bin/sh' "echo '{\"plugin_dir\": \"$PWD/slurm-24.11.5\"}'"
    chmod +x "$own/gpufence-slurm"
    export SLURM_CONF=$PWD/$slurm/slurm.conf
    exits 0 "$own/gpufence" setup watch
    says 'So it is left out'
    lacks "$printed" +JobSubmitPlugins
    exits 0 "$own/gpufence" setup watch --only submit
    says "+PluginDir=$PWD/slurm-24.11.5:$own"
}

@test "if one file cannot be written, none is changed" {
    machine
    mkdir -p root/etc/docker/.daemon.json.gpufence-new $ours
    refuses 'cannot write' enforce --docker
}

@test "it refuses what would keep Slurm or Docker from starting" {
    machine
    cp "$BATS_FILE_TMPDIR/180b06.so" root/usr/lib64/slurm/gpu_generic.so
    refuses 'job_submit_gpufence.so was built for Slurm 24.11.5, and 24.11.6 is installed'
    exits 0 set_up --only fence
    cp "$BATS_FILE_TMPDIR/190505.so" root/usr/lib64/slurm/gpu_generic.so
    refuses 'spank_gpufence.so was built for Slurm 24.11.5, and 25.05.5 is installed'
    rm root/usr/lib64/slurm/gpu_generic.so
    refuses "Slurm's own plugin folder was not found"
    truncate --size 600 "$own/spank_gpufence.so"
    refuses 'cannot be read as a Slurm plugin'

    write root/etc/docker/daemon.json '{"debug": true,' '}'
    refuses daemon.json:2 --only docker
    write root/etc/docker/daemon.json '{"userns-remap": "default"}'
    refuses userns-remap --only docker
    write root/etc/docker/daemon.json ''
    write root/etc/systemd/system/docker.service.d/gpu.conf 'ExecStart=dockerd --add-runtime=nvidia=x'
    refuses docker.service.d/gpu.conf --only docker
    edit $slurm/slurm.conf 's|proctrack/cgroup|proctrack/pgid|'
    refuses 'jobs have no cgroups'
    append $slurm/slurm.conf Bogus=1
    refuses 'Slurm would not restart: slurm.conf:13'
}

@test "it refuses what it cannot mean, and a link that leads out of --sysroot" {
    machine
    refuses 'one of look, watch and enforce' audit
    refuses 'takes no level' enforce --remove
    refuses 'some of fence,submit,reserve,docker' --only spank
    refuses 'a host list' --nodes 'gpu['
    refuses 'no node gpu9' --nodes gpu9
    touch outside
    ln -s "$PWD/outside" $slurm/plugstack.conf
    refuses 'outside --sysroot'
    [[ ! -s outside ]]
}

@test "each of the corpus's sites is either refused, or wired in and given back whole" {
    [[ -d ${GPUFENCE_CORPUS-} ]] || skip 'GPUFENCE_CORPUS names no folder of real sites'
    machine
    local site wired=0
    for site in "$GPUFENCE_CORPUS"/configs/*; do
        echo "$site"
        rm -rf $slurm $ours
        cp -r --no-preserve=mode "$site" $slurm
        if set_up enforce --apply >/dev/null; then
            grep --quiet --recursive --ignore-case '^ *JobSubmitPlugins *=.*gpufence' $slurm
            set_up --remove >/dev/null
            wired=$((wired + 1))
        else
            equal $? 2
        fi
        diff --recursive "$site" $slurm
    done
    ((wired > 10))
}

@test "it shows no password, and each stays in its file" {
    machine
    edit $slurm/slurm.conf 's/^GresTypes=gpu/JobCompPass=s3cr3t\n& # token: s3cr3t/; $a AccountingStoragePass=s3cr3t'
    write $slurm/plugstack.conf 'optional influx.so url=https://slurm:s3cr3t@db'
    write $ours/gpufence.conf '[fence] # ours' 'mode = off # for now' '[submit]' 'stranding = reserve'
    remember
    exits 0 set_up enforce
    lacks "$printed" s3cr3t
    says 'by hand'
    exits 0 set_up enforce --apply
    lacks "$printed" s3cr3t
    has_line $slurm/slurm.conf 'GresTypes=gpu,sparecpu,sparemem # token: s3cr3t'
    has_line $slurm/slurm.conf AccountingStoragePass=s3cr3t
    has_line $ours/gpufence.conf 'mode = enforce # for now'
    exits 0 set_up --remove --apply
    lacks "$printed" s3cr3t
    is_as_before
}

# gpu_partition [PAIR...]: as machine, with the GPU node in a partition of its own, and no need of the plugin.
gpu_partition() {
    append site/cgroup.conf CgroupPlugin=cgroup/v1
    edit site/slurm.conf "s/^PartitionName.*/PartitionName=cpu Nodes=cpu1\nPartitionName=gpu Nodes=gpu1 $*/"
    machine
}

@test "--share-cores sets FORCE:2 and a grace of MaxTime, says the cost, and is undone exactly" {
    gpu_partition 'MaxTime=4:00:00 # ours'
    remember
    exits 0 set_up --share-cores gpu
    says 'Nothing is written yet' 'on head: scontrol reconfigure' 'may run 240 minutes past its time limit' \
        'A node takes no new job until'
    diff --recursive former root
    patch --strip 1 --directory root <<<"$printed"
    has_line $slurm/slurm.conf 'PartitionName=gpu Nodes=gpu1 MaxTime=4:00:00 OverSubscribe=FORCE:2 OverTimeLimit=240 # ours'
    report=$(set_up --share-cores gpu --apply --json)
    reports '[.rung, .files, .steps]' '[null,[],[]]'

    exits 0 set_up --share-cores gpu --grace 30 --apply
    says 'A job whose limit is above 30 minutes can be killed'
    exits 0 set_up --share-cores gpu --apply
    contains "$(cat $slurm/slurm.conf)" 'OverTimeLimit=30 #'
    exits 0 set_up --unshare-cores gpu --apply
    is_as_before
    exits 0 set_up --unshare-cores gpu --apply
    says 'The files are as they should be'
}

@test "the site's own values come back, wherever and however they were written" {
    gpu_partition
    local stock text
    stock=$(grep -v ^PartitionName=gpu $slurm/slurm.conf)
    for text in 'PartitionName=gpu oversubscribe = no Nodes=gpu1 OverTimeLimit="5"\n' \
        'PartitionName=gpu Shared=YES:3 \\\r\n  Nodes=gpu1\r\n' \
        'PartitionName=DEFAULT OverSubscribe=YES OverTimeLimit=5\n  PartitionName=gpu Nodes=gpu1'; do
        write $slurm/slurm.conf "$stock" 'Include partitions.conf'
        printf %b "$text" >$slurm/partitions.conf
        remember
        exits 0 set_up --share-cores gpu --apply
        says 'There is no MaxTime'
        contains "$(cat $slurm/partitions.conf)" FORCE:2
        contains "$(tr -d \" <$slurm/partitions.conf)" OverTimeLimit=1440
        exits 0 set_up --unshare-cores gpu --apply
        is_as_before
    done
}

@test "a longer grace of the site's stays, and sharing that was set up by hand can be ended" {
    append site/slurm.conf OverTimeLimit=90 ReconfigFlags=KeepPartInfo
    gpu_partition MaxTime=60 OverSubscribe=FORCE:4 DefMemPerCPU=12800
    remember
    exits 0 set_up --share-cores gpu --apply
    says "scontrol update PartitionName='gpu' OverSubscribe='FORCE:2' OverTimeLimit=90" 'set DefMemPerGPU'
    has_line $slurm/slurm.conf 'PartitionName=gpu Nodes=gpu1 MaxTime=60 OverSubscribe=FORCE:2 DefMemPerCPU=12800'
    exits 0 set_up --remove
    is_as_before
    exits 0 set_up --unshare-cores gpu --apply
    has_line $slurm/slurm.conf 'PartitionName=gpu Nodes=gpu1 MaxTime=60 OverSubscribe=NO DefMemPerCPU=12800'
}

@test "sharing outlasts other runs of setup, in either order, and goes with --remove" {
    gpu_partition MaxTime=60
    remember
    local order run
    for order in '--share-cores=gpu enforce watch' 'enforce --share-cores=gpu watch'; do
        for run in $order; do exits 0 set_up "$run" --apply; done
        exits 0 set_up --remove --only fence
        exits 0 set_up --remove --nodes gpu1
        has_line $slurm/slurm.conf 'PartitionName=gpu Nodes=gpu1 MaxTime=60 OverSubscribe=FORCE:2 OverTimeLimit=60'
        exits 0 set_up --remove
        is_as_before
    done
}

@test "the former values are kept while their partition cannot be read, and go once it is gone" {
    gpu_partition OverTimeLimit=5
    exits 0 set_up --share-cores gpu --apply
    edit $slurm/slurm.conf 's/^PartitionName=gpu/PartitonName=gpu/'
    refuses 'not all of slurm.conf can be read' --unshare-cores gpu
    exits 0 set_up --remove
    contains "$(cat $slurm/slurm.conf)" 'OverTimeLimit was 5'
    edit $slurm/slurm.conf '/^PartitonName/d'
    exits 0 set_up --remove
    lacks "$(cat $slurm/slurm.conf)" gpufence
}

@test "--share-cores refuses until the plugin can divide a core evenly, and a rollback says what is lost" {
    gpu_partition
    exits 0 set_up --share-cores gpu
    append $slurm/slurm.conf JobAcctGatherType=jobacct_gather/cgroup
    refuses 'first run `gpufence setup watch`' --share-cores gpu
    edit $slurm/slurm.conf /JobAcctGatherType/d
    echo ConstrainCores=no >$slurm/cgroup.conf
    refuses 'far more than twofold (cgroup.conf:1); first set ConstrainCores=yes' --share-cores gpu
    echo ConstrainCores=yes >$slurm/cgroup.conf
    refuses 'first run `gpufence setup watch`' --share-cores gpu
    exits 0 set_up watch --apply
    write $ours/gpufence.conf '[fence]' 'mode = off'
    refuses 'first run `gpufence setup watch`' --share-cores gpu
    exits 0 set_up watch --apply
    exits 0 set_up --share-cores gpu --apply

    exits 0 set_up --remove --only fence
    says 'Partition gpu still shares cores. Without the plugin'
    # A longer grace is then needed all the more.
    exits 0 set_up --share-cores gpu --grace 2000 --apply
    exits 0 set_up watch --apply
    prints_no 'still shares' set_up --remove
}

@test "--share-cores refuses where it would do harm, and names every cause" {
    gpu_partition
    refuses 'no partition gpus; it has cpu, gpu' --share-cores gpus
    refuses 'no partition gpus' --unshare-cores gpus
    refuses 'no node with a GPU' --share-cores cpu
    refuses 'a number of minutes' --share-cores gpu --grace 2h
    refuses 'a number of minutes' --share-cores gpu --grace 65534
    refuses 'goes with --share-cores' --unshare-cores gpu --grace 5
    refuses 'a run of their own' enforce --share-cores gpu
    append $slurm/slurm.conf PreemptMode=GANG 'PartitionName=debug Nodes=ALL'
    write $ours/gpufence.conf '[submit]' 'stranding = reserve'
    refuses 'gang scheduling' --share-cores gpu
    says 'nodes in common with partition debug' '(slurm.conf:15)' 'stranding = reserve'
}
