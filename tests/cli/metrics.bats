#!/usr/bin/env bats
# The metrics, and the alerts and dashboard that read them.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/metrics.bash
source "$BATS_TEST_DIRNAME/../helpers/metrics.bash"

measure_example() {
    measure --sysroot "$top/examples/gpu01" "$top/examples/cluster" "$@"
}

@test "the example cluster's metrics, and one node's" {
    measure_example
    has_metric 'gpus{node="gpu03",state="stranded"}' 7
    has_metric 'gpus{node="gpu04",state="stranded"}' 3
    has_metric 'gpus{node="gpu04",state="in_use"}' 5
    has_metric 'finding{node="gpu01",rule="gpu-unmanaged",severity="error"}' 1
    has_metric 'findings{severity="error"}' 3
    has_metric 'fence_mode{node="gpu01",mode="off"}' 1
    measure_example --this-node
    has_metric 'finding{node="gpu01",rule="gpu-unmanaged",severity="error"}' 1
    equal "$(grep -o 'node="[^"]*"' <<<"$metrics" | sort -u)" 'node="gpu01"'
}

@test "what was not counted is not zero" {
    measure site
    has_metric gpus_counted 0
    has_metric 'rule_skipped{rule="gpu-stranded"}' 1
    lacks "$metrics" 'gpufence_gpus{'
}

@test "a name stays text, and no series comes twice" {
    SLURMD_NODENAME=$'a"} 1\nevil{b="\\\xff' gpufence snapshot --sysroot root site >odd.json
    measure odd.json odd.json
    equal "$(grep -c 'node_checked{' <<<"$metrics")" 1
    lacks "$metrics" $'\nevil'
}

@test "--output replaces a file whole, for all to read, and keeps it if the check cannot run" {
    write out/gpufence.prom old
    ln out/gpufence.prom reader
    umask 077
    exits 0 gpufence check site --format prometheus --output out/gpufence.prom
    equal "$(<reader) $(ls -A out) $(stat -c %a out/*)" 'old gpufence.prom 644'
    exits 2 gpufence check absent --format prometheus --output out/gpufence.prom
    contains "$(<out/gpufence.prom)" gpufence_findings
    exits 2 gpufence check site --format prometheus --output absent/gpufence.prom
    mkfifo pipe
    exits 2 gpufence check site --format prometheus --output pipe
    says 'not a regular file'
}

@test "each alert fires when it should, and not before" {
    promtool test rules "$top/tests/data/alerts-test.yml"
    local alert
    while read -r alert; do
        grep -q "alertname: $alert" "$top/tests/data/alerts-test.yml" || fail "$alert has no test"
    done < <(sed -n 's/.*- alert: //p' "$top/monitoring/alerts.yml")
}

@test "each query of the dashboard gives a result on the metrics, and the alerts name no others" {
    gpufence snapshot --sysroot "$top/examples/gpu01" "$top/examples/cluster" |
        jq '.machine += {denied: 3, would_deny: 0, use: {gpus: [
            {node: "gpu01", job: 1, user: "alice", device: "/dev/nvidia0", idle: true, unused: 4000}]}}' >saved.json
    measure saved.json
    jq --raw-input --slurp --slurpfile board "$top/monitoring/dashboard.json" '{tests: [{interval: "1m",
        input_series: [split("\n")[] | capture("^(?<series>gpufence.*) (?<values>.*)") | .values += "x5"],
        promql_expr_test: [$board[0].panels[].targets[].expr | gsub("\\$node"; ".*") |
            {expr: "count(\(.)) > bool 0", eval_time: "5m", exp_samples: [{labels: "{}", value: 1}]}]}]}' \
        <<<"$metrics" >queries.yml
    (($(grep -c eval_time queries.yml) > 10))
    promtool test rules queries.yml
    local name
    while read -r name; do
        contains "$metrics" "# TYPE $name "
    done < <(grep -oh 'gpufence_[a-z_]*' "$top"/monitoring/* "$top/docs/monitoring.md")
}
