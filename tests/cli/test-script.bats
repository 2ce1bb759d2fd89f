#!/usr/bin/env bats
# scripts/test and .ci/run themselves, in a checkout that has one lab test and nothing to build.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p scripts tests/lab
    cp -r "$top"/{.ci,lab} .
    cp -r "$top/tests/helpers" tests
    cp "$top"/scripts/{lab,test} scripts
    ln -s /bin/true scripts/build
    ln -s /bin/true scripts/install-packages
    write tests/lab/one.bats 'source "$BATS_TEST_DIRNAME/../helpers/lab.bash"' '@test one { false; }'
}

# Where no lab can run: as a plain user, or as a root that cannot make namespaces.
without_lab() {
    local limit=()
    ((EUID != 0)) || limit=(setpriv --bounding-set -sys_admin)
    "${limit[@]}" env -i PATH="${PATH#"$BATS_LIBEXEC:"}" "$@"
}

@test "a run that skipped the lab says so above its last line" {
    exits 0 without_lab scripts/test lab
    contains "$(tail -n 5 <<<"$printed")" 'WARNING: THE LAB WAS SKIPPED: it needs'
    equal "$(tail -n 1 <<<"$printed")" '0 passed, 0 failed, 1 skipped'
}

@test "CI fails if the lab was skipped" {
    mv scripts/test scripts/test-all
    printf '#!/bin/sh\nexec scripts/test-all lab\n' | install /dev/stdin scripts/test
    exits 1 without_lab .ci/run
    says 'not ok CI must run the lab'
    equal "$(tail -n 1 <<<"$printed")" '0 passed, 1 failed, 1 skipped'
}

@test "a file outside the suites' folders gets the usage" {
    local file
    for file in stray.bats elsewhere/lab/one.bats tests/helpers/one.bats; do
        write "$file" '@test one { true; }'
        exits 2 scripts/test "$file"
        says 'usage: scripts/test'
    done
}
