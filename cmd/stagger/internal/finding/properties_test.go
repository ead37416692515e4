package finding_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A view is what an export keeps of the same traffic.
type view struct {
	from, to float64 // as parts of the whole
	shift    time.Duration
	thinned  bool // half of the requests, or samples of twice the step
	lost     bool // one request or sample in fifty
}

// The first view is the one that the others are compared with.
var views = []view{
	{to: 0.25},
	{to: 1},
	{from: 0.37, to: 0.55},
	{to: 0.25, shift: 77*time.Hour + 1234*time.Second},
	{to: 0.25, thinned: true},
	{to: 0.25, lost: true},
}

func periodsOf(r finding.Result) (periods []time.Duration) {
	for _, h := range r.Herds {
		periods = append(periods, h.Advised)
	}
	return periods
}

func (v view) ofLog(log *traffic.Log, span float64) *traffic.Log {
	kept, draw := traffic.NewBuilder(), findingtest.New(1, 0)
	for _, r := range log.Requests {
		part := float64(r.Milli()-log.Requests[0].Milli()) / 1000 / span
		dropped := v.thinned && draw.IntN(2) == 0 || v.lost && draw.IntN(50) == 0
		if part >= v.from && part < v.to && !dropped {
			kept.Add(&traffic.Entry{Milli: r.Milli() + v.shift.Milliseconds(), Client: []byte(log.ClientName(r.Client()))})
		}
	}
	return kept.Log()
}

func (v view) ofSeries(g *findingtest.Graph) *traffic.SeriesSet {
	set := g.Set()
	from := int(v.from * float64(set.Len()))
	values := slices.Clone(g.Values[from:int(v.to*float64(set.Len()))])
	set.Start = set.Time(from).Add(v.shift)
	for i := 7; v.lost && i < len(values); i += 50 {
		values[i] = math.NaN()
	}
	if v.thinned {
		for i := range len(values) / 2 {
			values[i] = (values[2*i] + values[2*i+1]) / 2
		}
		values, set.Step = values[:len(values)/2], 2*set.Step
	}
	set.Series[0].Values = values
	return set
}

// drawPeriod returns a period, and the herds to find: in one draw of four, none.
func drawPeriod(seed uint64) (period float64, want []time.Duration) {
	period = []float64{120, 300, 900, 1800, 3600}[seed%5]
	if seed%4 == 3 {
		return period, nil
	}
	return period, []time.Duration{time.Duration(period) * time.Second}
}

func TestALogGivesOneAnswerHoweverItIsExported(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		period, want := drawPeriod(seed)
		g := findingtest.New(seed, 56*period)
		g.WholeSeconds, g.Unnamed = g.IntN(2) == 0, g.IntN(3) == 0
		fleet := findingtest.Timer{Name: "node", Clients: int(g.Scale(40, 120)), Period: period, First: g.Between(0, period), Jitter: period * g.Scale(0.001, 0.03)}
		if want != nil {
			g.Herd(fleet)
		} else {
			g.Hashed(fleet)
		}
		g.Steady(int(g.Scale(100, 8000)), g.Visitors(3000))
		log := g.Log()
		for _, v := range views {
			if got := periodsOf(finding.InLog(v.ofLog(log, g.Span), "poll")); !slices.Equal(got, want) {
				t.Errorf("seed %d, %+v: herds of %v, want %v", seed, v, got, want)
			}
		}
	}
}

func TestASeriesGivesOneAnswerHoweverItIsExported(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		period, want := drawPeriod(seed)
		perCycle := 8 << (seed % 3)
		g := findingtest.NewGraph(seed, period/float64(perCycle), 64*perCycle, 100)
		g.Each(func(at, value float64) float64 { return value * (1 + 0.4*math.Sin(2*math.Pi*at/86400)) })
		g.Noise(g.Scale(0.01, 0.1))
		if want != nil {
			g.Repeat(g.Between(0, period), period, g.Scale(1, period/10), g.Scale(120, 1000))
		}
		for _, v := range views {
			if got := periodsOf(finding.InSeries(v.ofSeries(g))); !slices.Equal(got, want) {
				t.Errorf("seed %d, %+v: herds of %v, want %v", seed, v, got, want)
			}
		}
	}
}

// Office hours repeat every day, and in a long log that is the clearest pattern.
func TestSensorsKeepTheirPeriodHoweverManyWeeksAreLogged(t *testing.T) {
	t.Parallel()
	for _, weeks := range []int{1, 3, 12} {
		for _, unnamed := range []bool{false, true} {
			g := findingtest.New(uint64(weeks), float64(weeks)*7*86400)
			g.Unnamed = unnamed
			for beat := range weeks * 7 * 18 {
				at := float64(beat/18*86400+beat%18*1800+3600) + g.Between(-240, 240)
				for sensor := range 20 {
					g.Request(at, fmt.Sprint("lot-", sensor), "/")
				}
			}
			if got := periodsOf(finding.InLog(g.Log(), "poll")); !slices.Equal(got, []time.Duration{30 * time.Minute}) {
				t.Errorf("%d weeks, unnamed %v: herds of %v", weeks, unnamed, got)
			}
		}
	}
}

func TestAHerdsLastBurstAndItsStragglersAreNoSpikes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		g := findingtest.New(seed, 86400)
		for beat := range 40 {
			at := float64(beat*1800+3600) + g.Between(-240, 240)
			for sensor := range 30 {
				var late float64
				if beat == 20 && sensor >= 13 {
					late = 600
				}
				g.Request(at+late, fmt.Sprint("lot-", sensor), "/")
			}
		}
		if r := finding.InLog(g.Log(), "poll"); len(r.Herds) != 1 || len(r.Spikes) != 0 {
			t.Errorf("seed %d: herds of %v, and %d spikes", seed, periodsOf(r), len(r.Spikes))
		}
	}
}

func TestAFewBeatsOfNamedClientsAreAHerd(t *testing.T) {
	t.Parallel()
	for period := 2; period <= 10; period++ {
		g := findingtest.New(1, 60)
		for beat := range 5 {
			for client := range 30 {
				g.Request(float64(beat*period)+g.Between(0, 0.1), fmt.Sprint("web-", client), "/")
			}
		}
		if got := periodsOf(finding.InLog(g.Log(), "poll")); !slices.Equal(got, []time.Duration{time.Duration(period) * time.Second}) {
			t.Errorf("every %d s: herds of %v", period, got)
		}
	}
}

func TestTheStepsOfAWorkingDayAreNoHerd(t *testing.T) {
	g := findingtest.New(1, 12*86400)
	for range 100_000 {
		g.Request(float64(g.IntN(12))*86400+g.Between(0, 43200), fmt.Sprint("user-", g.IntN(5000)), "/")
	}
	wantHerds(t, g)
}
