#!/usr/bin/env bats
# What is committed, built and installed from a clone, with no checkout left to lean on.

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "$BATS_TEST_DIRNAME/../helpers/lab.bash"

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    git clone --quiet "file://$top" clone
    meson setup clone/build clone --prefix "$PWD/prefix" --libdir lib --buildtype plain >/dev/null
    meson install -C clone/build --quiet >/dev/null
    cp -r clone/examples/cluster clone/examples/gpu01 .
    rm -rf clone
}

setup() {
    prepare_lab "$BATS_TEST_TMPDIR"
}

@test "installed from a clone of a git URL, check audits a cluster, and setup finds the plugins" {
    gpufence() {
        prefix/bin/gpufence "$@"
    }
    cd "$BATS_FILE_TMPDIR"
    audit --sysroot gpu01 cluster
    fires gpu-unmanaged error /dev/nvidia7
    mv cluster gpu01/etc/slurm
    exits 0 gpufence setup --sysroot gpu01 --only fence
    says "+optional $(pwd -P)/prefix/lib/gpufence/spank_gpufence.so"

    local site
    for site in ${GPUFENCE_CORPUS:+"$GPUFENCE_CORPUS"/configs/*}; do
        audit "$site"
        reports .summary.gpus "$(sed -n 's/^gpus=\([0-9]*\).*/\1/p' "$site/EXPECT")"
    done
}

@test "that installation finds a leak on real Slurm, and its fence stops it" {
    local why
    why=$(lab possible 2>&1) || skip "$why"
    without_device_limits
    lab_up
    rm "$GPUFENCE_LAB"/bin/*gpufence*
    cp -r "$BATS_FILE_TMPDIR/prefix" "$GPUFENCE_LAB"
    ln -s ../prefix/bin/gpufence "$GPUFENCE_LAB/bin"
    audit
    fires devices-unconstrained error
    equal "$(reach --gres=gpu:1)" '0 1 2 3 4 5 6 7'

    gpufence setup enforce --only fence --apply
    lab restart
    gpufence fence enforce
    equal "$(reach --gres=gpu:1)" 0
}
