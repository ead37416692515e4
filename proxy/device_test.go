package proxy_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func (a answer) sleep() time.Duration {
	a.t.Helper()
	text := a.header.Get("Stagger-Sleep")
	sleep, err := time.ParseDuration(text + "s")
	if _, millis, _ := strings.Cut(text, "."); err != nil || len(millis) != 3 {
		a.t.Errorf("Stagger-Sleep is %q, want seconds with three decimals", text)
	}
	return sleep
}

func TestSleepComesWithEveryAnswer(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.startRoutes(
			proxy.Route{Path: "/a", WakePeriod: 5 * time.Minute, Round: map[string]float64{"x": 1}},
			proxy.Route{Path: "/b", WakePeriod: 5 * time.Minute},
			proxy.Route{Path: "/none"},
		)
		p.get("/a", "Stagger-Device", "first") // takes the second of arrival
		ask := func(target string) answer { return p.get(target, "Stagger-Device", "lamp-7") }
		miss := ask("/a/1")
		if strings.Contains(miss.body+ask("/none").wantHeader("Stagger-Sleep", "").body, "lamp-7") {
			r.Error("the device's ID went upstream")
		}
		answers := []answer{miss, ask("/a"), ask("/b"), ask("/a?x=bad").want(400, "")}
		r.wantCalls(4)
		for _, a := range answers {
			if a.sleep() != miss.sleep() || !strings.HasPrefix(a.header.Get("Cache-Control"), "private") {
				r.Errorf("got %v, want a private answer with a sleep of %v", a.header, miss.sleep())
			}
		}
		p.get("/a").wantHeader("Stagger-Sleep", "").wantHeader("Cache-Control", "public, max-age=600").wantHeader("Vary", "Stagger-Device")
	})
}

func TestWakeAfter(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour, WakePeriod: 5 * time.Minute})
		usual := p.get("/", "Stagger-Device", "d").sleep()
		for text, want := range map[string]time.Duration{
			"25200": usual + 83*5*time.Minute, "0.1": usual - 5*time.Minute,
			"0": usual, "-5": usual, "NaN": usual, "soon": usual,
			"1e300": 366*24*time.Hour + usual - 5*time.Minute,
		} {
			if got := p.get("/", "Stagger-Device", "d", "Stagger-Wake-After", text).sleep(); got != want {
				r.Errorf("after %s: sleep %v, want %v", text, got, want)
			}
		}
	})
}

func TestCallerWithoutTokenTakesNoSlot(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{WakePeriod: 5 * time.Minute, Token: callerToken})
		for i := range 3 {
			p.get("/", "Stagger-Device", strconv.Itoa(i)).want(401, "").sleep()
		}
		if want := `stagger_wake_devices{period="5m"} 0`; !strings.Contains(p.told(), want) {
			r.Errorf("the metrics lack %s", want)
		}
	})
}

func TestOldWakePeriodHasNoOverdueDevices(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{WakePeriod: 3 * time.Minute})
		p.get("/", "Stagger-Device", "display")
		p.told()
		p.config.Routes = []proxy.Route{{WakePeriod: 5 * time.Minute}}
		must(0, p.Reload(p.config))
		time.Sleep(8 * time.Minute)
		if got := p.Devices(); len(got) != 1 || got[0].Overdue != 0 || strings.Contains(p.told(), `period="3m"`) {
			r.Errorf("got %+v, or the metrics have the old period", got)
		}
	})
}

func TestDeviceWithNoAnswerIsToldWhenToTryAgain(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Status(503, "Retry-After", "60"))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, WakePeriod: 3 * time.Hour})
		for after, want := range map[string]time.Duration{"": time.Minute, "10800": time.Minute, "25200": 7 * time.Hour} {
			a := p.get("/", "Stagger-Device", "display", "Stagger-Wake-After", after).want(503, "")
			if sleep := must(time.ParseDuration(a.header.Get("Stagger-Sleep") + "s")); sleep < want || sleep > 2*want {
				r.Errorf("with a Wake-After of %q, the sleep is %v", after, sleep)
			}
		}
	})
}
