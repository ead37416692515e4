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

      # Bad requests beside good ones are no problem.
      - alert: StaggerCallersLockedOut
        expr: |
          sum by (job, route) (increase(stagger_requests_total{result="refused", route!=""}[15m])) >= 20
            unless sum by (job, route) (increase(stagger_requests_total{result!="refused"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Every request to {{ $labels.route }} is turned away; check its token"

      # Copies can hide an outage from callers for hours.
      - alert: StaggerRouteFailing
        expr: stagger_route_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls for {{ $labels.route }} are failing; /status of {{ $labels.instance }} has the cause"

      - alert: StaggerQuotaSpent
        expr: stagger_quota_wait_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: "The limit {{ $labels.limit }} of {{ $labels.upstream }} is used up; calls resume in {{ $value | humanizeDuration }}"

      # A fleet may be meant to spend its quota. Its refreshes are then paced.
      - alert: StaggerQuotaRunningOut
        expr: |
          predict_linear(stagger_quota_remaining{limit=~".*[hd]"}[30m], 3600) < 0
            unless on (job, instance, upstream) rate(stagger_upstream_refusals_total{reason="paced"}[15m]) > 0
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

      - alert: StaggerStateFolderFull
        expr: stagger_save_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its state folder"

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
