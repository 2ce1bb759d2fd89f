#!/usr/bin/env bats
# What is committed, built and installed from a clone, with no checkout left to lean on.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

gpufence() {
    "$BATS_TEST_TMPDIR/prefix/bin/gpufence" "$@"
}

@test "installed from a clone of a git URL, check audits a cluster, and setup finds the plugins" {
    cd "$BATS_TEST_TMPDIR"
    git clone --quiet "file://$top" clone
    meson setup clone/build clone --prefix "$PWD/prefix" --libdir lib --buildtype plain >/dev/null
    meson install -C clone/build --quiet >/dev/null
    cp -r clone/examples/cluster clone/examples/gpu01 .
    rm -rf clone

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
