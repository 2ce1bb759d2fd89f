#!/usr/bin/env bats
# What scripts/gpu-node saved on each machine, in tests/data/gpus.

# shellcheck source=SCRIPTDIR/../helpers/common.bash
source "$BATS_TEST_DIRNAME/../helpers/common.bash"
# shellcheck source=SCRIPTDIR/../helpers/gpu-data.bash
source "$BATS_TEST_DIRNAME/../helpers/gpu-data.bash"

@test "who finds in each machine's files what the vendor's tool said" {
    local folder
    for folder in "$top"/tests/data/gpus/*/; do
        reads_back "$folder"
    done
}

@test "a card or a holder that who misreads fails that comparison" {
    cd "$BATS_TEST_TMPDIR"
    cp -a "$top/tests/data/gpus/stand-in-nvidia" card
    edit card/root/proc/driver/nvidia/gpus/0000:07:00.0/information 's/(Minor:\s*)0/\19/'
    exits 1 reads_back card
    cp -a "$top/tests/data/gpus/stand-in-amd" holder
    rm -r holder/root/sys/class/kfd/kfd/proc
    exits 1 reads_back holder
}
