# The settings under which released.redis was recorded. Names, URLs, paths, TTLs
# and the key's value are part of its digests, so none of them can change.
upstreams:
  open: {url: "http://127.0.0.1:48541"}
  metered: {url: "http://127.0.0.1:48541", limit: "10/d,100/30d"}
routes:
  - {path: /ttl, upstream: open, ttl: 10m}
  - {path: /plain, upstream: open}
  - {path: /departures, upstream: open, ttl: 1m, stale_ignores: [time]}
  - path: /forecast
    upstream: open
    strip_path: true
    ttl: 15m
    round: {latitude: 0.02}
    drop: [nonce]
    headers: [Accept-Language]
    key: {env: UPSTREAM_KEY, query: apikey}
  - {path: /metered, upstream: metered, ttl: 10m}
  - {path: /wake, upstream: open, ttl: 10m, wake_period: 20s}
