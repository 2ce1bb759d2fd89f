# Prometheus alerts on the metrics of `gpufence check --format prometheus`.
groups:
  - name: gpufence
    rules:
      # One alert for each rule, however many nodes have it.
      - alert: GpufenceError
        expr: count by (rule) (max by (rule, node) (gpufence_finding{severity="error"}))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.rule }} fires in {{ $value }} place(s)"
          description: "Run `gpufence check --nodes all`, and `gpufence explain {{ $labels.rule }}`."

      - alert: GpufenceGpusStranded
        expr: |
          sum(max by (node) (gpufence_gpus{state="stranded"}))
            / sum(max by (node, state) (gpufence_gpus)) > 0.1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the GPUs are idle and cannot be scheduled"
          description: "`gpufence stranded` names the jobs."

      # A GPU counts only once it has been unused for [idle] after.
      - alert: GpufenceGpusIdle
        expr: max by (node) (gpufence_idle_gpus) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "jobs on {{ $labels.node }} leave {{ $value }} GPU(s) unused"
          description: "`gpufence check` there names the jobs."

      - alert: GpufenceFenceWeak
        expr: count by (rule) (max by (rule, node) (gpufence_finding{rule=~"fence-incomplete|fence-differs"}))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} fires on {{ $value }} node(s)"
          description: "See `gpufence fence status` there."

      # CUDA tries every GPU as it starts, so a few denials are normal.
      - alert: GpufenceDenialFlood
        expr: max by (node) (rate(gpufence_denials_total{outcome="denied"}[15m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "something on {{ $labels.node }} keeps trying GPUs that are not its own"
          description: "See `gpufence fence log` there."

      - alert: GpufenceNodesUnchecked
        expr: count(max by (node) (gpufence_node_checked) == 0)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} node(s) cannot be checked"
          description: "`gpufence check --nodes all` gives the reasons."

      - alert: GpufenceNoController
        expr: count(gpufence_gpus_counted == 0)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "gpufence gets no records of nodes from the controller"
          description: "Until it does, no stranded GPU is counted."

      # The textfile collector goes on serving an old file.
      - alert: GpufenceStale
        expr: time() - gpufence_check_timestamp_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "gpufence's metrics on {{ $labels.instance }} are over 30 minutes old"
          description: "Run the command that writes them by hand."

      - alert: GpufenceAbsent
        expr: absent(gpufence_check_timestamp_seconds)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "no host has gpufence's metrics"
          description: "Check the textfile collector's folder."
