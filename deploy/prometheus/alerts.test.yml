# promtool test rules deploy/prometheus/alerts.test.yml
# Each case plants one fault beside things that only look like it. Samples are a minute apart.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a stall, but not a run that moves or a model that loads
    interval: 1m
    input_series:
      - { series: 'mindloop_last_progress_timestamp_seconds{run="moving"}', values: 0+60x70 }
      - { series: 'mindloop_last_progress_timestamp_seconds{run="stuck"}', values: 0+60x5 300x65 }
      - { series: 'mindloop_progress_ratio{run="stuck", stage="thinking"}', values: 0.5x70 }
      - { series: 'mindloop_last_progress_timestamp_seconds{run="loading"}', values: 0x70 }
      - { series: 'mindloop_progress_ratio{run="loading", stage="loading the model"}', values: 0x70 }
    alert_rule_test:
      - { eval_time: 14m, alertname: MindloopStalled, exp_alerts: [] }
      - eval_time: 16m
        alertname: MindloopStalled
        exp_alerts:
          - &stuck
            exp_labels: { run: stuck, severity: critical }
            exp_annotations: { summary: "stuck has stopped moving: read the job's log" }
      - eval_time: 61m
        alertname: MindloopStalled
        exp_alerts:
          - *stuck
          - exp_labels: { run: loading, severity: critical }
            exp_annotations: { summary: "loading has stopped moving: read the job's log" }

  - name: a killed job, but not one that ended, or the file of an old one
    interval: 1m
    input_series:
      - { series: 'up{job="mindloop", instance="killed"}', values: 1x5 0x70 }
      - { series: 'up{job="mindloop", instance="ended"}', values: 1x5 0 stale }
      - { series: 'up{job="mindloop", instance="old"}', values: 0x75 }
    alert_rule_test:
      - { eval_time: 7m, alertname: MindloopLost, exp_alerts: [] }
      - eval_time: 9m
        alertname: MindloopLost
        exp_alerts:
          - exp_labels: { job: mindloop, instance: killed, severity: critical }
            exp_annotations: { summary: "The job at killed no longer answers: submit it again to resume" }
      - { eval_time: 70m, alertname: MindloopLost, exp_alerts: [] }

  - name: a third restart of one population, but not one restart of three
    interval: 1m
    input_series:
      - { series: 'mindloop_restarts_total{run="r", population="0"}', values: 0x9 1x15 2x15 3x70 }
      - { series: 'mindloop_restarts_total{run="r", population="1"}', values: 0x9 1x102 }
      - { series: 'mindloop_restarts_total{run="r", population="2"}', values: 0x9 1x102 }
    alert_rule_test:
      - { eval_time: 40m, alertname: MindloopRestartLoop, exp_alerts: [] }
      - eval_time: 43m
        alertname: MindloopRestartLoop
        exp_alerts:
          - exp_labels: { run: r, population: "0", severity: critical }
            exp_annotations: { summary: "Population 0 of r keeps being rebuilt: read the job's log" }
      - { eval_time: 80m, alertname: MindloopRestartLoop, exp_alerts: [] }

  - name: the slow population, but not one that waits or is idle, or any of an even run
    interval: 1m
    input_series:
      - { series: 'mindloop_wait_seconds_total{run="uneven", population="0"}', values: 0+20x30 }
      - { series: 'mindloop_wait_seconds_total{run="uneven", population="1"}', values: 0+1x30 }
      - { series: 'mindloop_wait_seconds_total{run="uneven", population="2"}', values: 0x30 }
      - { series: 'mindloop_thoughts_total{run="uneven", population="0"}', values: 0+100x30 }
      - { series: 'mindloop_thoughts_total{run="uneven", population="1"}', values: 0+100x30 }
      - { series: 'mindloop_thoughts_total{run="uneven", population="2"}', values: 0x30 }
      - { series: 'mindloop_wait_seconds_total{run="even", population="0"}', values: 0+10x30 }
      - { series: 'mindloop_wait_seconds_total{run="even", population="1"}', values: 0+1x30 }
      - { series: 'mindloop_thoughts_total{run="even", population="0"}', values: 0+100x30 }
      - { series: 'mindloop_thoughts_total{run="even", population="1"}', values: 0+100x30 }
    alert_rule_test:
      - { eval_time: 10m, alertname: MindloopStraggler, exp_alerts: [] }
      - eval_time: 20m
        alertname: MindloopStraggler
        exp_alerts:
          - exp_labels: { run: uneven, population: "1", severity: warning }
            exp_annotations: { summary: "Others wait for population 1 of uneven: check its node" }

  - name: lasting degenerate text, but not one bad window or a few bad thoughts
    interval: 1m
    input_series:
      - { series: 'mindloop_degenerate_ratio{run="r", condition="loop"}', values: 0x3 0.25x10 }
      - { series: 'mindloop_degenerate_ratio{run="r", condition="echo"}', values: 0x6 0.9 0x6 }
      - { series: 'mindloop_degenerate_ratio{run="r", condition="observer"}', values: 0.2x14 }
    alert_rule_test:
      - eval_time: 7m
        alertname: MindloopDegenerateText
        exp_alerts:
          - exp_labels: { run: r, condition: loop, severity: warning }
            exp_annotations: { summary: "The loop thoughts of r are degenerate: lower the gain" }
