# Settings of the stagger proxy. Put your API's URL and limits here, then:
#
#   stagger proxy --config /etc/stagger/proxy.yaml --check
#   systemctl enable --now stagger
#
# /usr/share/doc/stagger has every setting in docs/proxy.md, and whole files in
# examples/. Keys go in /etc/stagger/secrets, as NAME=value lines.

listen: 127.0.0.1:8080 # ":8080" serves the network
admin: 127.0.0.1:9090

upstreams:
  api:
    url: https://api.example.invalid
    limit: 10/s,10000/d

routes:
  - path: /
    # ttl: 5m # if the API sends no cache headers
