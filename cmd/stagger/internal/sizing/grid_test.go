package sizing_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sizing"
	"github.com/stagger/stagger/proxy"
)

// scatter returns a fleet around the origin, where rounding meets both signs.
func scatter(t *testing.T, devices int, interval time.Duration, limits string, step float64, stale time.Duration) sizing.Question {
	q, random := ask(t, devices, interval, limits), rand.New(rand.NewPCG(3, 4))
	q.Grid = &sizing.Grid{Stale: stale}
	for _, name := range []string{"x", "y"} {
		axis := sizing.Axis{Name: name, Step: step}
		for range devices {
			axis.Values = append(axis.Values, float64(random.IntN(200)-100)/100)
		}
		q.Grid.Axes = append(q.Grid.Axes, axis)
	}
	return q
}

type countingUpstream struct{ calls int }

func (u *countingUpstream) RoundTrip(*http.Request) (*http.Response, error) {
	u.calls++
	return httptest.NewRecorder().Result(), nil
}

func TestKeysAreTheCallsThatAProxyMakes(t *testing.T) {
	q, upstream := scatter(t, 1000, time.Hour, "", 0.06, time.Hour), &countingUpstream{}
	p, err := proxy.New(proxy.Config{
		Upstreams: map[string]proxy.Upstream{"api": {URL: "http://upstream.test", Transport: upstream}},
		Routes:    []proxy.Route{{TTL: time.Hour, Round: map[string]float64{"x": 0.06, "y": 0.06}}},
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for i, x := range q.Grid.Axes[0].Values {
		p.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, fmt.Sprintf("/?x=%v&y=%v", x, q.Grid.Axes[1].Values[i]), nil))
	}
	if keys := sizing.Answer(q).Grid.Keys; keys != upstream.calls {
		t.Errorf("the plan has %d keys, and the proxy made %d calls", keys, upstream.calls)
	}
}

func TestFinestGridFits(t *testing.T) {
	plan := func(step float64) *sizing.GridPlan {
		return sizing.Answer(scatter(t, 5000, 3*time.Hour, "600/m,1000/d", step, 12*time.Hour)).Grid
	}
	fine := plan(0.02)
	if want := time.Duration(fine.Keys) * 24 * time.Hour / 1000; fine.Fits || (fine.Age-want).Abs() > second {
		t.Errorf("got %+v, want no fit and an age of %v", fine, want)
	}
	// 500 keys can be paid for, and the square has 21² cells of 0.1.
	if finest := plan(fine.FinestStep); fine.FinestStep != 0.1 || !finest.Fits || finest.Keys != fine.FinestKeys || plan(0.08).Fits {
		t.Errorf("got %+v, and at that step %+v", fine, finest)
	}
	// The 441 cells of 0.1 would take 88 % of the quota, which leaves too little.
	if fine.AdvisedStep != 0.15 || plan(0.1).Spare || !plan(0.15).Spare {
		t.Errorf("the advised step is %v", fine.AdvisedStep)
	}
}

func TestCellCostsNoMoreThanItsDevicesAsk(t *testing.T) {
	if plan := sizing.Answer(scatter(t, 1000, 24*time.Hour, "1000/d", 0.01, time.Minute)).Grid; !plan.Fits {
		t.Errorf("a fleet that needs no cache does not fit: %+v", plan)
	}
}

func TestMidnightCostsEachCellOneMoreCall(t *testing.T) {
	q := scatter(t, 5000, 3*time.Hour, "1000/d", 0.1, 12*time.Hour)
	if plan := sizing.Answer(q).Grid; !plan.Fits {
		t.Errorf("two calls a day for each of 441 cells do not fit: %+v", plan)
	}
	q.Grid.UntilMidnight = true
	if plan := sizing.Answer(q).Grid; plan.Fits || 3*plan.FinestKeys > 1000 {
		t.Errorf("got %+v, want a grid with three calls a day for each cell", plan)
	}
}
