# Prometheus rules for "stagger proxy". They expect a scrape job called stagger,
# on the admin address. Test them with: promtool test rules alerts_test.yaml

groups:
  - name: stagger
    rules:
      - alert: StaggerDown
        expr: up{job="stagger"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not answering"

      - alert: StaggerRequestsUnanswered
        expr: |
          sum by (job, route) (rate(stagger_requests_total{result=~"failed|limited"}[15m]))
            / sum by (job, route) (rate(stagger_requests_total[15m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.route }} get no answer"

      # A fleet may be meant to spend its quota, and live on copies for the rest.
      - alert: StaggerQuotaRunningOut
        expr: |
          predict_linear(stagger_quota_remaining{limit=~".*[hd]"}[30m], 3600) < 0
            unless on (job, instance) rate(stagger_requests_total{result="stale"}[15m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The limit {{ $labels.limit }} of {{ $labels.upstream }} runs out within an hour"

      - alert: StaggerUpstreamPaused
        expr: stagger_upstream_paused > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} has asked for a pause"

      - alert: StaggerUpstreamFailing
        expr: stagger_upstream_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} is failing, and copies stand in while they last"

      # The proxy forgets a device that stays away, so this compares with the last day.
      - alert: StaggerDevicesOverdue
        expr: 1 - (stagger_wake_devices - stagger_wake_overdue) / max_over_time(stagger_wake_devices[1d]) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the devices that wake every {{ $labels.period }} are overdue"

      - alert: StaggerRedisDown
        expr: stagger_store_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis"

      - alert: StaggerReloadFailed
        expr: stagger_reload_failed > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still has its old settings"

      # For certificates that live a week or less, use a shorter time.
      - alert: StaggerCertificateExpiring
        expr: stagger_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within a week"
