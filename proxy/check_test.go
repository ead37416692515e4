package proxy_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy"
)

func TestNewNamesTheWrongSetting(t *testing.T) {
	withRoute := func(r proxy.Route) proxy.Config {
		return proxy.Config{Upstreams: map[string]proxy.Upstream{"api": {URL: upstreamURL}}, Routes: []proxy.Route{r}}
	}
	withUpstream := func(u proxy.Upstream) proxy.Config {
		return proxy.Config{Upstreams: map[string]proxy.Upstream{"api": u}, Routes: []proxy.Route{{}}}
	}
	withRows := func(keep, zone string, minutes int) proxy.Config {
		return withRoute(proxy.Route{TTL: time.Minute, Keep: []string{keep}, Rows: &proxy.Rows{
			List: "Departure", Times: []string{"time"}, Zone: zone, TimeParam: "time", Minutes: proxy.Bound{Param: "duration", Fetch: minutes},
		}})
	}
	for path, c := range map[string]proxy.Config{
		"upstreams":                    {},
		"upstreams.api.url":            withUpstream(proxy.Upstream{URL: "https://user:hunter2@example.com"}),
		"upstreams.api.limit":          withUpstream(proxy.Upstream{URL: upstreamURL, Limit: []proxy.Limit{{Count: 5}}}),
		"upstreams.api.send_headers":   withUpstream(proxy.Upstream{URL: upstreamURL, SendHeaders: http.Header{"X-Key": {"hunter2\n"}}}),
		"routes[0].upstream":           withRoute(proxy.Route{Upstream: "other"}),
		"routes[0].path":               withRoute(proxy.Route{Path: "/users/{id}"}),
		"routes[0].ttl":                withRoute(proxy.Route{TTL: -time.Second}),
		"routes[0].force_ttl":          withRoute(proxy.Route{ForceTTL: true}),
		"routes[0].round":              withRoute(proxy.Route{Round: map[string]float64{"x": 0}}),
		"routes[0].ignore_headers":     withRoute(proxy.Route{IgnoreHeaders: []string{"X-Key: hunter2"}}),
		"routes[0].key":                withRoute(proxy.Route{Key: &proxy.Key{Value: "hunter2"}}),
		"routes[0].until_midnight":     withRoute(proxy.Route{UntilMidnight: "offset"}),
		"routes[0].keep":               withRoute(proxy.Route{TTL: time.Minute, UntilMidnight: "offset", Keep: []string{"daily"}}),
		"routes[0].rows":               withRows("Departure.track", "UTC", 150),
		"routes[0].rows.zone":          withRows("Departure", "Europe/Frankfurt", 150),
		"routes[0].rows.minutes.fetch": withRows("Departure.time", "UTC", 1440),
	} {
		_, err := proxy.New(c)
		if wrong, ok := errors.AsType[*proxy.ConfigError](err); !ok || wrong.Path != path || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error at %s that shows no secret", err, path)
		}
	}
}
