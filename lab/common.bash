# What scripts/lab and scripts/vm share. Each sets $top and $state, and defines `run`.
# shellcheck shell=bash disable=SC2154

readonly inner_path=/run/lab/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin
# The release that upgrades are tried from.
readonly former_commit=142f932 former_folder=$top/build-former

die() {
    echo "lab: $*" >&2
    exit 1
}

start_time_of() {
    sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f 20
}

remember_process() {
    echo "$1 $(start_time_of "$1")" >"$state/process"
}

# The process that is the lab, as this machine numbers it, if that very one is still there.
remembered_process() {
    local pid started
    [[ -e $state/process ]] && read -r pid started <"$state/process" &&
        [[ $(start_time_of "$pid") == "$started" ]] && echo "$pid"
}

# as_user ARRAY [--as USER] [COMMAND...]: sets the array to what runs the command inside a lab.
# $GPUFENCE_PATIENCE limits it to that many seconds: srun would wait for ever.
as_user() {
    local -n words=$1
    local user=root
    shift
    if [[ ${1-} == --as ]]; then
        user=$2
        shift 2
    fi
    local home=/home/$user
    [[ $user != root ]] || home=/tmp
    # shellcheck disable=SC2034 # it is the caller's array
    words=(setpriv --reuid "$user" --regid "$user" --init-groups env -i --chdir="$home"
        PATH="$inner_path" HOME="$home" USER="$user" TERM="${TERM:-dumb}"
        ${GPUFENCE_PATIENCE:+timeout --kill-after 5 "$GPUFENCE_PATIENCE"} "${@:-bash}")
}

# Takes [--docker] [FOLDER], and puts Slurm's files in place. $GPUFENCE_SLURM may hold another Slurm
# than the distribution's, configured with --prefix=/run/lab/slurm --sysconfdir=/etc/slurm,
# or unpacked by scripts/install-old-slurm.
read_up_options() {
    docker=false
    if [[ ${1-} == --docker ]]; then
        docker=true
        shift
    fi
    cp "$top"/lab/etc/* "$state/etc"
    [[ -z ${1-} ]] || cp "$1"/*.conf "$state/etc"
    if [[ -n ${GPUFENCE_SLURM-} ]]; then
        cp -a "$GPUFENCE_SLURM/." "$state/slurm"
        [[ -d $state/slurm/usr ]] || ln --symbolic --relative "$state"/slurm/{,s}bin/* "$state/bin"
        # Slurm 20.11 has only cgroup v1, and no key to choose it.
        [[ ! -e $state/slurm/usr/sbin/slurmd-wlm ]] || sed -i '/^CgroupPlugin=/d' "$state/etc/cgroup.conf"
    fi
}

use_cgroup_v2() {
    sed -i 's|cgroup/v1|cgroup/v2|' "$state/etc/cgroup.conf"
}

# Takes the former release from this repository's history, once.
# Several labs may run at once, so it takes a lock.
unpack_former() (
    mkdir -p "$former_folder"
    exec 9<"$former_folder"
    flock 9
    [[ ! -d $former_folder/source ]] || return 0
    git -C "$top" cat-file -e "$former_commit^{commit}" 2>/dev/null ||
        die "this copy's git history lacks the former release, $former_commit"
    mkdir -p "$former_folder/source.part"
    git -C "$top" archive "$former_commit" | tar -x -C "$former_folder/source.part"
    mv "$former_folder"/source{.part,}
)

start_services() {
    run services start-slurm
    if $docker; then run services start-docker; fi
}

restart() {
    run services stop-slurm
    run services start-slurm
}
