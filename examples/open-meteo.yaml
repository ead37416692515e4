# Weather displays in front of Open-Meteo's free API.
#
#   stagger proxy --config examples/open-meteo.yaml
#
# Devices ask http://PROXY:8080/v1/forecast?... as they would ask Open-Meteo.
#
# This carries 50,000 displays across Germany that wake every 3 hours. The free
# quota buys 4,545 calls a day, so most displays get a forecast that is some hours
# old, or from up to 35 km away. It is always one of today. For your own fleet,
# see "stagger plan --from" in docs/plan.md.

listen: 127.0.0.1:8080
admin: 127.0.0.1:9090

upstreams:
  open-meteo:
    url: https://api.open-meteo.com
    limit: 600/m,5000/h,10000/d # for each IP address
    concurrency: 4 # it turns away more than five at once
    timeout: 10s

routes:
  - path: /v1/forecast
    upstream: open-meteo
    # Open-Meteo weighs a request by its variables and days. 22 variables for
    # up to two weeks weigh 2.2.
    weight: 2.2
    # It sends no cache headers. Its current weather steps every 15 minutes. If
    # the quota cannot keep every cell that fresh, copies are refreshed less
    # often, and may get as old as stale allows.
    ttl: 15m
    stale: 12h
    # Displays take the first day of a forecast for today, so no copy may outlive
    # its day. The proxy keeps the quota to replace them all after midnight.
    until_midnight: utc_offset_seconds
    # Its finest grid for Germany. It corrects for the height of the exact
    # point, so in hilly land a smaller step gives truer temperatures.
    round:
      latitude: 0.02
      longitude: 0.02
    # When the quota cannot pay for a display's own cell, the latest forecast
    # within this coarser one stands in. It is some 22 by 28 km, and Germany has
    # 640 of them. Each must be fetched anew after midnight, so smaller cells leave
    # less quota for the day: with 0.2 for both, forecasts get twice as old.
    stale_round:
      latitude: 0.2
      longitude: 0.4
    wake_period: 3h
