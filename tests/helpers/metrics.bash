# Assertions on metrics, which `measure` keeps in $metrics.
# shellcheck shell=bash

measure() {
    metrics=$(gpufence check --format prometheus "$@") || (($? == 1))
    promtool check metrics <<<"$metrics"
}

# has_metric SERIES VALUE
has_metric() {
    contains "$metrics"$'\n' $'\n'"gpufence_$1 $2"$'\n'
}
