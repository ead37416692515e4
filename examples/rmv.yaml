# Departure displays in front of RMV's HAFAS API.
#
#   RMV_ACCESS_ID=... stagger proxy --config examples/rmv.yaml
#
# Devices ask http://PROXY:8080/hapi/departureBoard?id=STOP&... and need no key.
#
# All displays at a stop share one call a minute, whatever their walking times.
# So 3,000 calls a minute carry any number of displays at some 2,500 stops.

listen: 127.0.0.1:8080
admin: 127.0.0.1:9090

upstreams:
  rmv:
    url: https://www.rmv.de
    # A guess: put the quota of your own key here. An empty cache needs a call for
    # every stop at once, so state a limit by the second only if your key has one:
    # at 50/s, 2,000 stops take 40 s to fill, and displays wait for 8 s at most.
    limit: 200/s,3000/m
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
    # Each display asks from now plus its walking time. The proxy fetches one long
    # board for the stop, and cuts each display's departures from it.
    rows:
      list: Departure
      times: [rtTime, time] # a delayed train counts by its real time
      zone: Europe/Berlin
      time_param: time
      date_param: date
      # Enough for 22 departures or 90 minutes, after a walk of up to 30 minutes,
      # from a copy that has stood in for 15.
      count: {param: maxJourneys, fetch: 150}
      minutes: {param: duration, default: 60, fetch: 150}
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
      # A stop without departures has no list. This tells its board from an error.
      - planRtTs

  # Connections between two stops, for displays that show those instead. The best
  # ones from a later time are not a part of those from an earlier time, so only
  # displays that ask for the same minute share an answer, and none stands in.
  - path: /hapi/trip
    <<: *rmv
    ttl: 60s
    stale: 0
    wake_period: 3m
    keep:
      - Trip.duration
      - Trip.LegList.Leg.type
      - Trip.LegList.Leg.name
      - Trip.LegList.Leg.direction
      - Trip.LegList.Leg.cancelled
      - Trip.LegList.Leg.Origin.time
      - Trip.LegList.Leg.Origin.rtTime
      - Trip.LegList.Leg.Origin.track
      - Trip.LegList.Leg.Destination.time
      - Trip.LegList.Leg.Destination.rtTime
      - Trip.LegList.Leg.Destination.name

  # The searches for a stop, while a display is being set up.
  - path: /hapi/location.name
    <<: *rmv
    ttl: 1d
    stale: 7d
  - path: /hapi/location.nearbystops
    <<: *rmv
    ttl: 1d
    stale: 7d
