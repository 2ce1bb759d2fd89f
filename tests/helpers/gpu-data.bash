# Test data from scripts/gpu-node: a captured machine, and what the vendor's tool said of it.
# shellcheck shell=bash disable=SC2034,SC2154 # common.bash has $build, and reads $report

# reads_back FOLDER: `who` finds in the captured files what the tool said. Either file may be missing.
reads_back() {
    [[ -e $1/cards.json || -e $1/process.json ]] || fail "$1 has nothing to compare" || return
    report=$("$build/src/gpufence" who --json --sysroot "$1/root")
    # The kernel has no UUID for a card that was never started, and no address for an AMD partition.
    [[ ! -e $1/cards.json ]] || reports "$(<"$1/cards.json") as \$cards | .gpus as \$gpus |
        \$cards | map(select(. as \$card | \$gpus | any(.pci[:-1] == \$card.pci[:-1] and
            .minor == \$card.minor and (.uuid // \$card.uuid) == (\$card.uuid // .uuid)) | not))" '[]' || return
    # What NVML says is in no file.
    [[ ! -e $1/process.json ]] || reports "$(<"$1/process.json") as \$process |
        [.gpus[] | select(.pci == \$process.pci) | .vendor as \$vendor | .holders[] |
            select(.pid == \$process.pid) | \$vendor == \"nvidia\" or .computes]" '[true]'
}
