# What the benchmarks share. Each prints ratios from one run, and fails if one misses its target.
# shellcheck shell=bash

cd "$(dirname "$0")/.." || exit
scripts/install-packages build bench
scripts/build
scratch=$(mktemp -d)
export GPUFENCE_BUILD=${GPUFENCE_BUILD:-$PWD/build} GPUFENCE_LAB=$scratch/lab
trap 'end_labs; rm -rf "$scratch"' EXIT

# Several labs can run at once. This chooses the one that scripts/lab means.
use_lab() {
    GPUFENCE_LAB=$scratch/lab-$1
}

end_labs() {
    for GPUFENCE_LAB in "$scratch"/lab*; do scripts/lab down; done
}

start_lab() {
    scripts/install-packages lab
    scripts/build lab/standin
    scripts/lab up "$@"
}

# The median of hyperfine's Nth command, in milliseconds, from its JSON.
median() {
    jq ".results[$2].median * 1000" "$1"
}

# The same for its mean CPU time.
cpu_time() {
    jq ".results[$2] | (.user + .system) * 1000" "$1"
}

# The median of the numbers in a file of $scratch.
middle() {
    jq --slurp 'sort | .[length / 2 | floor]' "$scratch/$1"
}

# ratio WHAT TIME BASE UNIT [TARGET]
ratio() {
    awk -v what="$1" -v time="$2" -v base="$3" -v unit="$4" -v target="${5-}" 'BEGIN {
        printf "%s: %.4g %s / %.4g %s = %.3f", what, time, unit, base, unit, time / base
        print target ? " (target: at most " target ")" : ""
        exit target && time / base > target
    }'
}

# set_policy LINE...: makes these the lab's [submit] group, and wires it in as setup says.
set_policy() {
    printf '%s\n' '[submit]' "$@" | scripts/lab run install -D -m 644 /dev/stdin /etc/gpufence/gpufence.conf
    scripts/lab run gpufence setup --only submit --apply >/dev/null
}
