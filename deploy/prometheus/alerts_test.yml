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
      - { series: 'credence_barrier_blocked_seconds{topic="ratings",partition="2",cause="open_transaction"}', values: 10x70 }
      - { series: 'credence_barrier_blocked_seconds{topic="records",partition="0",cause="unread"}', values: 100x70 }
      - { series: 'credence_without_patient{type="read"}', values: 4x70 }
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
      - { series: 'credence_without_patient{type="read"}', values: 0+1x70 }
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
          - { labels: '{alertname="CredenceReadsWithoutPatient"}', value: 1 }

  - name: a wait fires once for all workers, names its partition and the remedy, and ends with the wait
    interval: 1m
    input_series:
      - { series: 'credence_barrier_blocked_seconds{topic="ratings",partition="2",cause="open_transaction",instance="a"}', values: 5+60x8 stale }
      - { series: 'credence_barrier_blocked_seconds{topic="ratings",partition="2",cause="open_transaction",instance="b"}', values: 4+60x8 stale }
      - { series: 'credence_barrier_blocked_seconds{topic="records",partition="0",cause="unread",instance="a"}', values: 5+60x8 stale }
    alert_rule_test:
      - alertname: CredenceOpenTransaction
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, topic: ratings, partition: "2" }
            exp_annotations:
              summary: >-
                All answers wait for an open transaction on ratings/2.
                Have its producer commit or abort, or restart the producer. credence status gives the command that aborts it.
      - alertname: CredencePartitionUnread
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, topic: records, partition: "0" }
            exp_annotations:
              summary: >-
                All answers have waited five minutes for records/0 to be read.
                If its offset in credence status is moving, wait or add workers. If not, look for a worker that hangs.
      - { alertname: CredenceOpenTransaction, eval_time: 10m, exp_alerts: [] }
