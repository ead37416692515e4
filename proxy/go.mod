module github.com/stagger/stagger/proxy

go 1.26.0

require (
	github.com/VictoriaMetrics/metrics v1.45.0
	github.com/redis/go-redis/v9 v9.24.0
	golang.org/x/sys v0.50.0 // indirect
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/tidwall/match v1.2.2 // indirect
	github.com/tidwall/pretty v1.3.2 // indirect
	github.com/valyala/fastrand v1.1.0 // indirect
	github.com/valyala/histogram v1.2.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
)

require (
	github.com/gofrs/flock v0.13.2
	github.com/stagger/stagger v0.0.0
	github.com/tidwall/gjson v1.22.1
	go.etcd.io/bbolt v1.5.0
	golang.org/x/sync v0.25.0
)

replace github.com/stagger/stagger => ..
