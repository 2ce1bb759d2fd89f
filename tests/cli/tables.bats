#!/usr/bin/env bats
# Tables, whatever the locale.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

@test "a command's name that the locale cannot decode is escaped" {
    add_process 100 2001 café "$(in_job 7)" /dev/nvidia0
    LC_ALL=C.UTF-8 exits 0 gpufence who --sysroot root site
    says café
    LC_ALL=C exits 0 timeout 60 "$build/src/gpufence" who --sysroot root site
    says 'caf\xc3\xa9'
}
