#!/usr/bin/env bats
# The life of the Debian packages on one fresh VM. Each test goes on from the one before.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# $GPUFENCE_PACKAGES may name a folder that `scripts/vm package` has filled already.
setup_file() {
    local why packages=${GPUFENCE_PACKAGES:-$BATS_FILE_TMPDIR/dist}
    why=$("$top/scripts/vm" possible 2>&1) || skip "$why"
    export GPUFENCE_VM=$BATS_FILE_TMPDIR/vm GPUFENCE_LAB=$BATS_FILE_TMPDIR/vm GPUFENCE_PATIENCE=600
    export conf=$GPUFENCE_LAB/etc stock=$BATS_FILE_TMPDIR/stock
    [[ -n ${GPUFENCE_PACKAGES-} ]] || lab package "$packages"
    cp -r "$top/lab/etc" "$stock"
    edit "$stock/cgroup.conf" 's/^ConstrainDevices/#&/'
    lab boot --bare
    lab up "$stock"
    cp "$conf"/* "$stock"
    cp -r "$packages" "$GPUFENCE_LAB/dist"
    root_shell 'echo "APT::Get::Assume-Yes true;" >/etc/apt/apt.conf.d/yes
        rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/*'
}

teardown_file() {
    [[ -z ${GPUFENCE_VM-} ]] || lab halt
}

setup() {
    [[ ! -e $BATS_FILE_TMPDIR/failed ]] || skip 'an earlier step failed'
}

teardown() {
    [[ -n ${BATS_TEST_COMPLETED-} ]] || touch "$BATS_FILE_TMPDIR/failed"
}

# The README's block of commands that installs the packages, without sudo, which the VM lacks.
readme_words() {
    awk '/^`+sh$/ { block = ""; next } /^`+$/ && block ~ /apt install .*deb/ { printf "%s", block; exit }
        { sub(/^sudo /, ""); block = block $0 "\n" }' "$top/README.md"
}

from_readme() {
    root_shell "cd /run/lab; $(readme_words | sed -n "$1")"
}

# repack FOLDER PACKAGE-FILE SED-SCRIPT: a copy of a package with another control file.
repack() {
    local tree=$BATS_TEST_TMPDIR/tree
    rm -rf "$tree"
    dpkg-deb --raw-extract "$2" "$tree"
    edit "$tree/DEBIAN/control" "$3"
    mkdir -p "$GPUFENCE_LAB/$1"
    dpkg-deb -Znone --build "$tree" "$GPUFENCE_LAB/$1" >/dev/null
}

is_stock() {
    diff --recursive "$stock" "$conf" || return
    exits 0 root_shell 'find /sys/fs/bpf /run /etc/systemd/system -maxdepth 2 -name "gpufence*"
        ! pgrep --list-name ^gpufence; bpftool cgroup show /sys/fs/cgroup' || return
    equal "$printed" ''
}

@test "the command alone needs no Slurm, and audits the machine's configuration" {
    lacks "$(dpkg-deb --field "$GPUFENCE_LAB"/dist/gpufence_*.deb Depends)" slurm
    root_shell 'dpkg --install /run/lab/dist/gpufence_*.deb'
    equal "$(gpufence --version)" "gpufence $(sed -n "s/^  version: '\(.*\)',$/\1/p" "$top/meson.build")"
    audit /etc/slurm
    reports .summary.gpus 8
    fires devices-unconstrained error
}

@test "the command alone tells a user who has each GPU, and which are stranded" {
    start bob "$(holding 0)" --gres=gpu:1 --cpus-per-task=20
    eventually has_holders 1
    reports '[.gpus[].holders[] | [.user, .job]]' "[[\"bob\",$job]]"
    report=$(as alice gpufence stranded --json)
    reports .stranded_gpus 7
    cancel "$job"
}

@test "installing changes no behaviour" {
    from_readme 1p
    lab run test -e /usr/sbin/gpufenced
    is_stock
    exits 1 as alice gpufence prove
    says leak
}

@test "by the README's words, prove passes" {
    equal "$(readme_words | tail -n 1 | cut -d ' ' -f 1-2)" 'gpufence prove'
    # shellcheck disable=SC2016 # it is for sed
    exits 0 from_readme '2,$p'
    says 'gpu:2'
    has_status .mode enforce
    contains "$(lab run scontrol show config | grep JobSubmitPlugins)" gpufence
    lacks "$(<"$conf/slurm.conf")" PluginDir
    audit
    has_no_error
}

@test "the fence holds Slurm to its series, and the submit plugin outlives any upgrade" {
    local release field
    release=$(lab run slurmd -V | cut -d ' ' -f 2)
    fits() {
        field=$(dpkg-deb --field "$GPUFENCE_LAB/dist/$1"_*.deb Depends | tr , '\n' | grep slurm-wlm-basic)
        while IFS=' ()' read -r _ relation version; do
            dpkg --compare-versions "$2" "$relation" "$version" || return
        done <<<"$field"
    }
    lacks "$(dpkg-deb --field "$GPUFENCE_LAB"/dist/gpufence-submit_*.deb Depends | sed "s/([^)]*)//g")" slurm
    fits gpufence-slurm "${release%.*}.$((${release##*.} + 1))-1"
    exits 1 fits gpufence-slurm "$((${release%%.*} + 1)).05.0-1"
}

@test "with --docker, a job's container gets the job's GPU" {
    root_shell 'mkdir -p /etc/docker; echo "{\"bridge\": \"none\", \"iptables\": false}" >/etc/docker/daemon.json
        cp /etc/docker/daemon.json /run/stock.json; systemctl start docker
        tar -C /usr/local/bin -c standin | docker import - standin'
    report=$(gpufence setup --docker --apply --json)
    root_shell "$(jq --raw-output '.steps[].do' <<<"$report")"
    eventually lab run test -S /run/gpufence/docker.sock
    equal "$(as alice srun --quiet --gres=gpu:1 docker run --rm --network none standin /standin probe)" 0
}

@test "an upgrade under a running GPU job costs it nothing" {
    local package daemon
    for package in "$GPUFENCE_LAB"/dist/*.deb; do
        repack later "$package" 's/\+slurm[0-9.]+/&+1/g'
    done
    occupy 1
    start alice 'until [ -e stop ]; do standin probe; sleep 1; done' --gres=gpu:1
    eventually has_output "$job" 1
    daemon=$(lab run systemctl show --property MainPID gpufenced)

    root_shell 'dpkg --install /run/lab/later/*.deb'
    lab run systemctl is-active gpufenced
    [[ $(lab run systemctl show --property MainPID gpufenced) != "$daemon" ]]
    has_status '[.mode, .gaps]' '["enforce",[]]'
    equal "$(reach --gres=gpu:1)" 2
}

@test "removal under that job leaves Slurm and Docker working, with no program, pin or line of ours" {
    root_shell 'apt-get remove gpufence'
    append "$stock/cgroup.conf" ConstrainDevices=yes
    is_stock
    as alice touch stop
    eventually root_shell '[[ $(squeue --noheader --user alice 2>&1) == "" ]]'
    equal "$(root_shell 'cat /home/alice/slurm-*.out | sort -u | grep -v gpufence')" 1
    lab run cmp /run/stock.json /etc/docker/daemon.json
    equal "$(as alice srun --quiet standin probe 2>&1)" none

    root_shell 'dpkg --purge gpufence{-docker,-submit,-slurm,} 2>/dev/null'
    equal "$(lab run find /etc /usr /var/lib/systemd -xdev -name '*gpufence*')" ''
    lab restart
    equal "$(as alice srun --quiet standin probe 2>&1)" none
    is_not_drained
}
