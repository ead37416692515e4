# Departure displays in front of RMV's HAFAS API.
#
#   RMV_ACCESS_ID=... stagger proxy --config examples/rmv.yaml
#
# Devices ask http://PROXY:8080/hapi/departureBoard?id=STOP&... and need no key.
#
# At 50 calls a second, some 8,000 displays that wake every 3 minutes each get
# their own board. With drop, below, any number at up to 2,500 stops do.

listen: 127.0.0.1:8080
admin: 127.0.0.1:9090

upstreams:
  rmv:
    url: https://www.rmv.de
    limit: 50/s # a guess: put the quota of your own key here
    timeout: 10s

routes:
  - path: /hapi/departureBoard
    # These settings are for all four routes.
    <<: &rmv
      upstream: rmv
      key:
        env: RMV_ACCESS_ID
        query: accessId
      quota_signal:
        status: 400
        contains: API_QUOTA
      # Whoever reaches a route spends your quota. Before you open them to a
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
    wake_period: 3m
    # What a display shows. The rest of a board is 25 times as much.
    keep:
      - Departure.time
      - Departure.rtTime
      - Departure.cancelled
      - Departure.track
      - Departure.direction
      - Departure.directionFlag
      - Departure.Product.line
      - Departure.Product.catOut
      - Departure.Messages.Message.head

  # Connections between two stops, for displays that show those instead.
  - path: /hapi/trip
    <<: *rmv
    ttl: 60s
    stale: 15m
    stale_ignores: [time, date]
    wake_period: 3m

  # The searches for a stop, while a display is being set up.
  - path: /hapi/location.name
    <<: *rmv
    ttl: 1d
    stale: 7d
  - path: /hapi/location.nearbystops
    <<: *rmv
    ttl: 1d
    stale: 7d
