groups:
  - name: unabridged
    rules:
      - alert: UnabridgedDown
        expr: absent(up{job="unabridged"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The service cannot be scraped.

      - alert: UnabridgedStoreDown
        expr: min(unabridged_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store does not answer.

      # No rate(): a status is first counted when it first occurs, and would show no increase.
      - alert: UnabridgedStoreFull
        expr: >-
          sum(unabridged_requests_total{status="507"})
          > (sum(unabridged_requests_total{status="507"} offset 5m) or vector(0))
        labels: {severity: critical}
        annotations:
          summary: The store is full and refuses uploads.

      - alert: UnabridgedReplicasMissing
        expr: max by (model) (unabridged_replicas) < max by (model) (unabridged_min_replicas)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} has fewer replicas than its minimum."

      - alert: UnabridgedErrors
        expr: >-
          sum(rate(unabridged_requests_total{status=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
          / sum(rate(unabridged_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail.

      - alert: UnabridgedOverloaded
        expr: >-
          sum(rate(unabridged_requests_total{status="429"}[5m]))
          / sum(rate(unabridged_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests are refused with 429.

      - alert: UnabridgedBacklogGrowing
        expr: >-
          max(unabridged_backlog_documents) > 100
          and max(deriv(unabridged_backlog_documents[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Documents arrive faster than they are read.

      - alert: UnabridgedReplicasFailing
        expr: sum by (model) (rate(unabridged_retries_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Replicas of {{ $labels.model }} keep failing."

      - alert: UnabridgedMemoryRebuilds
        expr: >-
          sum by (model) (rate(unabridged_memory_rebuilds_total[10m]))
          / sum by (model) (rate(unabridged_windows_total[10m])) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} spends much of its time on rebuilding memory."
