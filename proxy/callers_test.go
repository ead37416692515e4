package proxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy"
)

func TestListWeighsAsMuchAsItsPlaces(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("500/h")}, proxy.Route{TTL: time.Hour, Weight: 2.2, Round: map[string]float64{"lat": 1, "lon": 1}})
		hundred := func(first int) string { return fmt.Sprint(first, strings.Repeat("%2C1,2,3", 33)) }
		p.get("/?lat="+hundred(1)+"&lon="+hundred(1)).want(200, "")
		p.get("/?lat=1"+strings.Repeat("&lat=2", 99)).want(200, "")
		p.get("/?lat="+hundred(3)).want(503, "quota")
		p.get("/?lat=1&hourly=a,b,c").want(200, "")
		p.wantMetric(`stagger_requests_total{route="/",result="limited"} 1`)
		p.wantMetric(`stagger_requests_total{route="/",result="failed"} 0`)
	})
}

func TestHealthyUpstreamGivesEachTimeItsOwnAnswer(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("50/m")}, proxy.Route{TTL: time.Minute, StaleIgnores: []string{"time"}})
		for minute := range 20 {
			target := fmt.Sprintf("/board?id=7&time=08:%02d", minute)
			p.get(target).want(200, target)
			time.Sleep(100 * time.Millisecond)
		}
	})
}
