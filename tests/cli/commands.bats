#!/usr/bin/env bats
# The command line, the demo, and the installed tree.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

cannot_run() {
    exits 2 gpufence "${@:2}"
    says "$1"
}

@test "the exit status follows --fail-on" {
    exits 0 gpufence check site --fail-on note
    edit site/cgroup.conf '/Cores/d'
    exits 0 gpufence check site
    exits 1 gpufence check site --fail-on warning
    exits 1 gpufence check site --fail-on note --json
}

@test "what cannot run exits with 2, and says why" {
    mkdir empty
    echo 'Dear admin,' >letter
    cannot_run 'nearest is check' chek
    cannot_run --colour check --colour
    cannot_run 'error, warning or note' check site --fail-on fatal
    cannot_run 'absent: No such file' check absent
    cannot_run 'found no slurm.conf' check empty
    cannot_run 'no kind that gpufence reads' check letter
    cannot_run 'neither slurm.conf nor a controller' check --sysroot root
    cannot_run 'who shows one node' who site
    cannot_run 'nearest is gpu-unmanaged' explain gpu-unmanged
}

@test "output that cannot be written is a failure" {
    exits 2 bash -c '"$@" >/dev/full' - "$build/src/gpufence" check site
    says 'cannot write'
}

@test "a finding shows the line, the place in it, and the fix" {
    edit site/slurm.conf 's/gpu:4/gpu:3/'
    exits 1 gpufence check --sysroot root site
    says 'error[gpu-unmanaged]: every job on gpu1 can open a GPU that Slurm does not manage
  slurm.conf:10  NodeName=gpu1 Gres=gpu:3
                                    ^^^^^ 3 configured
  hardware       4 present; left out: /dev/nvidia3 (0000:13:00.0, GPU-feed0003)
  fix            drain gpu1 first'
}

@test "colour is for a terminal, unless NO_COLOR is set" {
    export TERM=xterm
    exits 0 gpufence check site
    lacks "$printed" $'\e['
    exits 0 script --quiet --return --command "$build/src/gpufence check site" /dev/null
    says $'\e['
    NO_COLOR=1 exits 0 script --quiet --return --command "$build/src/gpufence check site" /dev/null
    lacks "$printed" $'\e['
}

@test "explain tells a rule's story" {
    exits 0 gpufence explain gpu-unmanaged
    says 'Drain the node first'
}

@test "the example cluster has all five incidents" {
    audit --sysroot "$top/examples/gpu01" "$top/examples/cluster"
    fires container-escaped warning
    fires devices-unconstrained error
    fires gpu-double-booked error
    fires gpu-unmanaged error
    fires gpu-stranded warning '7 idle GPUs on gpu03' '3 idle GPUs on gpu04'
}

@test "the README's output is real" {
    exits 1 gpufence check --sysroot "$top/examples/gpu01" "$top/examples/cluster"
    local line count=0
    while IFS= read -r line; do
        [[ $line == ... ]] || says "$line"
        count=$((count + 1))
    done < <(awk '/^`+$/ { shown = 0 } shown; /^`+text$/ { shown = 1 }' "$top/README.md")
    ((count > 10))
}

@test "an installed tree can be moved, and gpufence itself needs no libslurm" {
    meson install -C "$build" --no-rebuild --quiet --destdir "$PWD/staged"
    mv "$(dirname "$(find staged -type d -name bin)")" moved
    exits 0 moved/bin/gpufence check site
    prints_no libslurm ldd moved/bin/gpufence
    [[ -x moved/libexec/gpufence/gpufence-slurm ]]
}
