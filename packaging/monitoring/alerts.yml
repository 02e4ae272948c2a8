# Prometheus alert rules for `evalsnoop serve`. List this file under `rule_files`. The first rule
# expects the scrape job to be called evalsnoop. The thresholds are starting points.
groups:
  - name: evalsnoop
    rules:
      - alert: EvalsnoopDown
        expr: up{job="evalsnoop"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "evalsnoop on {{ $labels.instance }} does not answer"
          description: "Look at `journalctl -u evalsnoop` there."

      # The reasons that are left out cost a name, a stack or a single sample, and no count. Most of
      # them happen now and then on any busy host.
      - alert: EvalsnoopIsLosingCounts
        expr: >-
          increase(evalsnoop_lost_total{source!="sampler",
            reason!~"untraced_process|unexamined_process|name_cut|stack_.*|.*_unreadable"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "evalsnoop on {{ $labels.instance }} lost counts: {{ $labels.reason }}"
          description: "Its metrics are too low. loss.md has the remedy for each reason."

      - alert: EvalsnoopIsLosingSamples
        expr: increase(evalsnoop_lost_total{source="sampler", reason=~"table_full|buffer_full"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "evalsnoop on {{ $labels.instance }} lost samples: {{ $labels.reason }}"
          description: "Its CPU profiles are incomplete. Lower -F, or raise --max-entries."

      - alert: EvalsnoopCannotCountService
        expr: evalsnoop_interpreters{probed="false"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} runs without the agent"
          description: "It has only CPU profiles and waits for the GIL. Run `evalsnoop prepare`, and restart it."

      - alert: EvalsnoopIsOutOfSeries
        expr: increase(evalsnoop_folded_rows_total[15m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} has used up its series"
          description: "New names are counted as [other]. Narrow -f, or raise --max-series."

      - alert: EvalsnoopIsCostly
        expr: rate(evalsnoop_cpu_seconds_total[5m]) > 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "evalsnoop on {{ $labels.instance }} takes {{ $value | humanizePercentage }} of a core"
          description: "Narrow -f, or leave out --heap and --duty off."

  - name: python
    rules:
      - alert: PythonSpendsLongInGC
        expr: >-
          sum by (instance, service) (rate(evalsnoop_gc_pause_seconds_sum[5m]))
            / (sum by (instance, service) (evalsnoop_interpreters{probed="true"}) > 0) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} is paused by the GC {{ $value | humanizePercentage }} of the time"
          description: "`evalsnoop gc` and `evalsnoop allocs` show the pauses, and the types behind them."

      - alert: PythonWaitsLongForGIL
        expr: >-
          sum by (instance, service) (rate(evalsnoop_gil_wait_seconds_sum[5m]))
            / (sum by (instance, service) (evalsnoop_interpreters) > 0) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "in each process of {{ $labels.service }} on {{ $labels.instance }}, {{ $value | humanize }} threads wait for the GIL"
          description: "`evalsnoop gil` shows who holds it."
