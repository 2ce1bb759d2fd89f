#!/usr/bin/env bats
# Every part of gpufence, on RHEL 9's C library, compiler and Linux headers, and its GLib.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

build=$top/build-rhel9

setup_file() {
    [[ $(uname -m) == x86_64 ]] || skip 'it needs x86-64'
    command -v micromamba >/dev/null || skip 'it needs micromamba'
}

on_rhel9() {
    local conda=$build/toolchain/conda
    local libc=$conda/x86_64-conda-linux-gnu/sysroot/lib64
    "$libc/ld-linux-x86-64.so.2" --library-path "$libc:$conda/lib" "$@"
}

gpufence() {
    on_rhel9 "$build/src/gpufence" "$@"
}

@test "it all builds against glibc 2.34 and GLib 2.68, with no warning" {
    "$top/scripts/build" --rhel9 all tests/unit-tests
    ls "$build"/src/{gpufence{,d,-hook,-slurm,-guard,-relay,-runtime,-enter},{spank,job_submit}_gpufence.so}
}

@test "on those libraries, the unit tests pass and check audits a cluster" {
    exits 0 on_rhel9 --list "$build/src/gpufence"
    says sysroot/lib64/libc.so.6
    contains "$(realpath "$(grep -oP '=> \K\S*libglib\S*' <<<"$printed")")" libglib-2.0.so.0.68
    on_rhel9 "$build/tests/unit-tests" --quiet
    audit --sysroot "$top/examples/gpu01" "$top/examples/cluster"
    fires gpu-unmanaged error /dev/nvidia7
}
