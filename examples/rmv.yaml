# Departure displays in front of RMV's HAFAS API.
#
#   RMV_ACCESS_ID=... stagger proxy --config examples/rmv.yaml
#
# Devices ask http://PROXY:8080/hapi/departureBoard?id=STOP&... and need no key.

listen: 127.0.0.1:8080
admin: 127.0.0.1:9090
cache_size: 1GiB # 150 KB a board, counted twice, for some 3,000 stops

upstreams:
  rmv:
    url: https://www.rmv.de
    limit: 50/s # a guess: put the quota of your own key here
    timeout: 10s

routes:
  - path: /hapi/departureBoard
    upstream: rmv
    key:
      env: RMV_ACCESS_ID
      query: accessId
    # Whoever reaches this route spends your quota. Before you open it to a
    # network, give the devices a token:
    # token_env: DEVICE_TOKEN
    ttl: 60s
    stale: 15m
    # Devices ask for departures from now plus a walking time, so the URL is new
    # every minute. In an outage, the stop's latest board stands in.
    stale_ignores: [time, date]
    # If your devices can skip the departures that they would miss, drop the
    # parameters instead. All devices at a stop then share one call a minute.
    # drop: [time, date]
    quota_signal:
      status: 400
      contains: API_QUOTA
    wake_period: 3m
