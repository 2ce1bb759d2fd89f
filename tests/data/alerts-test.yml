rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: errors fold, also where two hosts report a node
    interval: 1m
    input_series:
      - {series: 'gpufence_finding{instance="a",node="n1",rule="gpu-trespass",severity="error"}', values: 1x90}
      - {series: 'gpufence_finding{instance="b",node="n1",rule="gpu-trespass",severity="error"}', values: 1x90}
      - {series: 'gpufence_finding{node="n2",rule="gpu-trespass",severity="error"}', values: 1x90}
      - {series: 'gpufence_finding{node="n2",rule="fence-differs",severity="warning"}', values: 1x90}
    alert_rule_test:
      - {alertname: GpufenceError, eval_time: 9m}
      - alertname: GpufenceError
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, rule: gpu-trespass}
            exp_annotations:
              summary: "gpu-trespass fires in 2 place(s)"
              description: "Run `gpufence check --nodes all`, and `gpufence explain gpu-trespass`."
      - {alertname: GpufenceFenceWeak, eval_time: 59m}
      - alertname: GpufenceFenceWeak
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, rule: fence-differs}
            exp_annotations:
              summary: "fence-differs fires on 1 node(s)"
              description: "See `gpufence fence status` there."

  - name: stranded GPUs, as a share
    interval: 1m
    input_series:
      - {series: 'gpufence_gpus{node="n1",state="stranded"}', values: 1x130 10x130}
      - {series: 'gpufence_gpus{node="n1",state="in_use"}', values: 15x130 6x130}
    alert_rule_test:
      - {alertname: GpufenceGpusStranded, eval_time: 130m}
      - alertname: GpufenceGpusStranded
        eval_time: 255m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "62.5% of the GPUs are idle and cannot be scheduled"
              description: "`gpufence stranded` names the jobs."

  - name: a flood of denials, and CUDA's few
    interval: 1m
    input_series:
      - {series: 'gpufence_denials_total{node="n1",outcome="denied"}', values: 0+6000x60}
      - {series: 'gpufence_denials_total{node="n2",outcome="denied"}', values: 0+7x60}
    alert_rule_test:
      - {alertname: GpufenceDenialFlood, eval_time: 20m}
      - alertname: GpufenceDenialFlood
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: "something on n1 keeps trying GPUs that are not its own"
              description: "See `gpufence fence log` there."

  - name: no news is not good news
    interval: 1m
    input_series:
      - {series: 'gpufence_node_checked{node="n1"}', values: 0x70}
      - {series: 'gpufence_node_checked{node="n2"}', values: 1x70}
      - {series: 'gpufence_gpus_counted', values: 1x35 0x35}
      - {series: 'gpufence_check_timestamp_seconds{instance="head"}', values: 0+60x35 2100x35}
    alert_rule_test:
      - {alertname: GpufenceNodesUnchecked, eval_time: 59m}
      - alertname: GpufenceNodesUnchecked
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "1 node(s) cannot be checked"
              description: "`gpufence check --nodes all` gives the reasons."
      - {alertname: GpufenceNoController, eval_time: 60m}
      - alertname: GpufenceNoController
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "gpufence gets no records of nodes from the controller"
              description: "Until it does, no stranded GPU is counted."
      - {alertname: GpufenceStale, eval_time: 60m}
      - alertname: GpufenceStale
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: head}
            exp_annotations:
              summary: "gpufence's metrics on head are over 30 minutes old"
              description: "Run the command that writes them by hand."
      - {alertname: GpufenceAbsent, eval_time: 70m}
      - alertname: GpufenceAbsent
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "no host has gpufence's metrics"
              description: "Check the textfile collector's folder."
  - name: idle GPUs
    interval: 1m
    input_series:
      - {series: 'gpufence_idle_gpus{instance="a",node="n1"}', values: 2x90}
      - {series: 'gpufence_idle_gpus{instance="b",node="n1"}', values: 2x90}
      - {series: 'gpufence_idle_gpus{node="n2"}', values: 0x90}
    alert_rule_test:
      - {alertname: GpufenceGpusIdle, eval_time: 59m}
      - alertname: GpufenceGpusIdle
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: "jobs on n1 leave 2 GPU(s) unused"
              description: "`gpufence check` there names the jobs."
