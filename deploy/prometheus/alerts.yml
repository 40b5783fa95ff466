groups:
  - name: mindloop
    rules:
      # Loading reports nothing, and may have to send the weights to every node.
      - alert: MindloopStalled
        expr: |
          time() - mindloop_last_progress_timestamp_seconds > 3600
          or (
            time() - mindloop_last_progress_timestamp_seconds > 600
            unless ignoring (stage) mindloop_progress_ratio{stage="loading the model"}
          )
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.run }} has stopped moving: read the job's log"

      # A job that ends cleanly withdraws its target, so one that is named and silent has died.
      - alert: MindloopLost
        expr: up{job="mindloop"} == 0 and max_over_time(up{job="mindloop"}[1h]) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The job at {{ $labels.instance }} no longer answers: submit it again to resume"

      # By population, as the loss of one node restarts many of them once. increase() gives fractions.
      - alert: MindloopRestartLoop
        expr: increase(mindloop_restarts_total[1h]) > 2.5
        labels: { severity: critical }
        annotations:
          summary: "Population {{ $labels.population }} of {{ $labels.run }} keeps being rebuilt: read the job's log"

      # The straggler is the one that thinks and hardly waits, while another waits long.
      - alert: MindloopStraggler
        expr: |
          rate(mindloop_wait_seconds_total[10m]) < 0.05
          and rate(mindloop_thoughts_total[10m]) > 0
          and ignoring (population) max without (population) (rate(mindloop_wait_seconds_total[10m])) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Others wait for population {{ $labels.population }} of {{ $labels.run }}: check its node"

      # The share above which the report gives a condition no verdict.
      - alert: MindloopDegenerateText
        expr: mindloop_degenerate_ratio > 0.2
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.condition }} thoughts of {{ $labels.run }} are degenerate: lower the gain"
