# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: nothing fires while one of two workers is well
    interval: 1m
    input_series:
      - { series: 'up{job="credence",instance="a"}', values: 1x70 }
      - { series: 'up{job="credence",instance="b"}', values: 0x70 }
      - { series: 'credence_retries_total{operation="read"}', values: 0x60 9x10 }
      - { series: credence_reloads_total, values: 1x70 }
      # Each worker reports the whole lag, which must not be counted twice.
      - { series: 'credence_lag_messages{topic="records",instance="a"}', values: 60000x70 }
      - { series: 'credence_lag_messages{topic="records",instance="b"}', values: 60000x70 }
      - { series: 'credence_answer_latency_seconds_bucket{le="1"}', values: 0+10x70 }
      - { series: 'credence_answer_latency_seconds_bucket{le="+Inf"}', values: 0+10x70 }
      - { series: 'credence_dead_letters_total{reason="malformed"}', values: 3x70 }
      - { series: 'credence_evidence_coverage_ratio{kind="provider"}', values: 0.8x70 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 62m, exp_samples: [] }
      - { expr: ALERTS, eval_time: 70m, exp_samples: [] }

  - name: each fault fires its alert
    interval: 1m
    input_series:
      - { series: 'up{job="credence"}', values: 0x70 }
      - { series: 'credence_retries_total{operation="read"}', values: 0+20x70 }
      - { series: 'credence_lag_messages{topic="records"}', values: 200000x70 }
      - { series: 'credence_answer_latency_seconds_bucket{le="1"}', values: 0x70 }
      - { series: 'credence_answer_latency_seconds_bucket{le="60"}', values: 0+10x70 }
      - { series: 'credence_answer_latency_seconds_bucket{le="+Inf"}', values: 0+10x70 }
      - { series: 'credence_dead_letters_total{reason="malformed"}', values: 0x65 1x5 }
      - { series: 'credence_evidence_coverage_ratio{kind="provider"}', values: 0x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="CredenceDown"}', value: 1 }
          - { labels: '{alertname="CredenceCutOff"}', value: 1 }
          - { labels: '{alertname="CredenceFallingBehind"}', value: 1 }
          - { labels: '{alertname="CredenceSlowAnswers"}', value: 1 }
          - { labels: '{alertname="CredenceDeadLetters"}', value: 1 }
          - { labels: '{alertname="CredenceEvidenceUnmatched"}', value: 1 }
