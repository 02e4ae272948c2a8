# For `promtool test rules`: each alert of packaging/monitoring/ fires when it should, and not on a
# healthy host.
rule_files: [../../packaging/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="evalsnoop", instance="well"}', values: 1x30}
      - {series: 'up{job="other", instance="well"}', values: 0x30}
      - {series: 'evalsnoop_lost_total{instance="well", source="exact", reason="table_full"}', values: 5x30}
      - {series: 'evalsnoop_lost_total{instance="well", source="exact", reason="unexamined_process"}', values: 0+1x30}
      - {series: 'evalsnoop_lost_total{instance="well", source="sampler", reason="stack_torn"}', values: 0+1x30}
      - {series: 'evalsnoop_interpreters{instance="well", service="web", probed="true"}', values: 10x30}
      - {series: 'evalsnoop_interpreters{instance="well", service="web", probed="false"}', values: 0x30}
      - {series: 'evalsnoop_folded_rows_total{instance="well", service="web"}', values: 0x30}
      - {series: 'evalsnoop_cpu_seconds_total{instance="well"}', values: 0+1x30}
      - {series: 'evalsnoop_gc_pause_seconds_sum{instance="well", service="web"}', values: 0+30x30}
      - {series: 'evalsnoop_gil_wait_seconds_sum{instance="well", service="web"}', values: 0+300x30}

      - {series: 'up{job="evalsnoop", instance="ill"}', values: 1x10 0x19}
      - {series: 'evalsnoop_lost_total{instance="ill", source="exact", reason="table_full"}', values: 0x28 1 1}
      - {series: 'evalsnoop_lost_total{instance="ill", source="sampler", reason="buffer_full"}', values: 0x28 1 1}
      - {series: 'evalsnoop_interpreters{instance="ill", service="web", probed="true"}', values: 2x30}
      - {series: 'evalsnoop_interpreters{instance="ill", service="web", probed="false"}', values: 1x30}
      - {series: 'evalsnoop_folded_rows_total{instance="ill", service="web"}', values: 0+1x30}
      - {series: 'evalsnoop_cpu_seconds_total{instance="ill"}', values: 0+12x30}
      - {series: 'evalsnoop_gc_pause_seconds_sum{instance="ill", service="web"}', values: 0+30x30}
      - {series: 'evalsnoop_gil_wait_seconds_sum{instance="ill", service="web"}', values: 0+360x30}
    promql_expr_test:
      - expr: count by (instance, alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (instance, alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="ill", alertname="EvalsnoopDown"}', value: 1}
          - {labels: '{instance="ill", alertname="EvalsnoopIsLosingCounts"}', value: 1}
          - {labels: '{instance="ill", alertname="EvalsnoopIsLosingSamples"}', value: 1}
          - {labels: '{instance="ill", alertname="EvalsnoopCannotCountService"}', value: 1}
          - {labels: '{instance="ill", alertname="EvalsnoopIsOutOfSeries"}', value: 1}
          - {labels: '{instance="ill", alertname="EvalsnoopIsCostly"}', value: 1}
          - {labels: '{instance="ill", alertname="PythonSpendsLongInGC"}', value: 1}
          - {labels: '{instance="ill", alertname="PythonWaitsLongForGIL"}', value: 1}
    alert_rule_test:
      - alertname: PythonSpendsLongInGC
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, service: web}
            exp_annotations:
              summary: web on ill is paused by the GC 25% of the time
              description: "`evalsnoop gc` and `evalsnoop allocs` show the pauses, and the types behind them."
