groups:
  - name: credence
    rules:
      - alert: CredenceDown
        expr: absent(up{job="credence"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker answers. Events wait in Kafka; the workers' last log lines say why.

      - alert: CredenceCutOff
        expr: sum(rate(credence_retries_total[2m])) > 0 or sum(rate(credence_reloads_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Workers keep failing to reach Kafka or Redis. Their logs name the call.

      - alert: CredenceFallingBehind
        expr: sum(max by (topic) (credence_lag_messages)) > 100000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 100,000 messages are waiting, and answers wait behind them.

      - alert: CredenceOpenTransaction
        expr: max by (topic, partition) (credence_barrier_blocked_seconds{cause="open_transaction"}) > 30
        labels: { severity: critical }
        annotations:
          summary: >-
            All answers wait for an open transaction on {{ $labels.topic }}/{{ $labels.partition }}.
            Have its producer commit or abort, or restart the producer. credence status gives the command that aborts it.

      - alert: CredencePartitionUnread
        expr: max by (topic, partition) (credence_barrier_blocked_seconds{cause="unread"}) > 300
        labels: { severity: warning }
        annotations:
          summary: >-
            All answers have waited five minutes for {{ $labels.topic }}/{{ $labels.partition }} to be read.
            If its offset in credence status is moving, wait or add workers. If not, look for a worker that hangs.

      - alert: CredenceSlowAnswers
        expr: histogram_quantile(0.99, sum by (le) (rate(credence_answer_latency_seconds_bucket[5m]))) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Answers take over 10 seconds. credence status names any partition that they wait for.

      - alert: CredenceDeadLetters
        expr: sum by (reason) (increase(credence_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events were refused as {{ $labels.reason }}. Mend their source before the dead letters expire.

      - alert: CredenceReadsWithoutPatient
        expr: delta(max(credence_without_patient{type="read"})[1h:1m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: More reads name no patient that can be found, so no audit shows them. Publish the resources that they refer to.

      - alert: CredenceEvidenceUnmatched
        expr: max by (kind) (credence_evidence_coverage_ratio) < 0.1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Few of the {{ $labels.kind }}s in records have evidence. The two may use different ids.
