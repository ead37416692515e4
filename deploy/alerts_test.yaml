rule_files: [alerts.yaml]

tests:
  - name: a healthy proxy that spends its quota and serves copies
    interval: 1m
    input_series:
      - {series: 'up{job="stagger", instance="a"}', values: 1x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/", result="stale"}', values: 0+1000x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/", result="failed"}', values: 0+5x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/", result="refused"}', values: 0+50x60}
      - {series: 'stagger_quota_remaining{job="stagger", instance="a", upstream="api", limit="10000/d"}', values: 600-10x60}
      - {series: 'stagger_quota_remaining{job="stagger", instance="b", upstream="api", limit="10000/d"}', values: 9000-10x60}
      - {series: 'stagger_quota_remaining{job="stagger", instance="b", upstream="api", limit="600/m"}', values: 600-10x60}
      - {series: 'stagger_upstream_paused{upstream="api"}', values: 0x50 1x10}
      - {series: 'stagger_upstream_refusals_total{job="stagger", instance="a", upstream="api", reason="paced"}', values: 0+900x60}
      - {series: 'stagger_quota_wait_seconds{upstream="api", limit="600/m"}', values: 20x60}
      - {series: 'stagger_route_failing{route="/"}', values: 0x58 1x2}
      - {series: 'stagger_wake_devices{period="5m"}', values: 1000x60}
      - {series: 'stagger_wake_overdue{period="5m"}', values: 20x60}
      - {series: 'stagger_store_up{instance="a"}', values: 1x60}
      - {series: 'stagger_reload_failed{instance="a"}', values: 0x60}
      - {series: 'stagger_certificate_expiry_timestamp_seconds{instance="a"}', values: 2592000x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples: []

  - name: everything goes wrong
    interval: 1m
    input_series:
      - {series: 'up{job="stagger", instance="b"}', values: 0x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/", result="hit"}', values: 0+900x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/", result="limited"}', values: 0+100x60}
      - {series: 'stagger_quota_remaining{job="stagger", instance="a", upstream="api", limit="10000/d"}', values: 900-10x60}
      - {series: 'stagger_upstream_paused{upstream="api"}', values: 1x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/old", result="stale"}', values: 0+100x60}
      - {series: 'stagger_requests_total{job="stagger", instance="a", route="/locked", result="refused"}', values: 0+100x60}
      - {series: 'stagger_quota_wait_seconds{upstream="api", limit="300/d"}', values: 7200-60x60}
      - {series: 'stagger_route_failing{route="/"}', values: 1x60}
      - {series: 'stagger_wake_devices{period="5m"}', values: 1000x30 800x30}
      - {series: 'stagger_wake_overdue{period="5m"}', values: 0x60}
      - {series: 'stagger_store_up{instance="a"}', values: 0x60}
      - {series: 'stagger_reload_failed{instance="a"}', values: 1x60}
      - {series: 'stagger_save_failing{instance="a"}', values: 1x60}
      - {series: 'stagger_certificate_expiry_timestamp_seconds{instance="a"}', values: 86400x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="StaggerDown"}', value: 1}
          - {labels: '{alertname="StaggerRequestsUnanswered"}', value: 1}
          - {labels: '{alertname="StaggerCallersLockedOut"}', value: 1}
          - {labels: '{alertname="StaggerQuotaRunningOut"}', value: 1}
          - {labels: '{alertname="StaggerUpstreamPaused"}', value: 1}
          - {labels: '{alertname="StaggerRouteFailing"}', value: 1}
          - {labels: '{alertname="StaggerQuotaSpent"}', value: 1}
          - {labels: '{alertname="StaggerDevicesOverdue"}', value: 1}
          - {labels: '{alertname="StaggerRedisDown"}', value: 1}
          - {labels: '{alertname="StaggerStateFolderFull"}', value: 1}
          - {labels: '{alertname="StaggerReloadFailed"}', value: 1}
          - {labels: '{alertname="StaggerCertificateExpiring"}', value: 1}
    alert_rule_test:
      - alertname: StaggerRequestsUnanswered
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, job: stagger, route: /}
            exp_annotations: {summary: 10% of requests to / get no answer}
