package finding

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A part is one series of a set.
type part struct {
	name        string
	whole, rest load // with its herds, and without
	trains      []train
}

// InSeries finds the herds in the sum of some series, and then those that show
// only in one of them.
func InSeries(set *traffic.SeriesSet) Result {
	total, parts := sumOf(set)
	r := total.whole.overview()
	measureSamples(&r, set)

	total.search(0)
	var shares [][]Group
	for _, t := range total.trains {
		shares = append(shares, takeShares(parts, t.bursts))
	}
	var hidden []Herd
	if len(parts) > 1 {
		hidden, r.Fleets = searchParts(parts, total.trains)
	}
	for i, h := range total.herds() {
		h.Who = Who{Series: shares[i], Breakdowns: byWorkload(shares[i])}
		// A slight burst on the period of a spread fleet is one of its clumps.
		clump := h.Rise < h.Baseline && slices.ContainsFunc(r.Fleets, func(f Fleet) bool { return f.Period%h.Period == 0 })
		if !clump && !takesTurns(h, hidden) {
			r.Herds = append(r.Herds, h)
		}
	}
	r.Herds = append(r.Herds, hidden...)
	sortHerds(r.Herds)
	if len(r.Herds) > 0 {
		r.Rises = total.whole.rises(bodyLevel * r.Herds[len(r.Herds)-1].Rise)
	}

	for _, b := range total.rest.spikes(r.Peak) {
		s := total.whole.describeSpike(b, r.Spikes)
		s.Series = takeShares(parts, []burst{b})
		s.Peak, s.Breakdowns = sum(samplesAt(set, int(s.At.Sub(set.Start)/set.Step))), byWorkload(s.Series)
		r.Spikes = append(r.Spikes, s)
	}
	r.Daily = total.rest.followsTheDay()
	return r
}

// sumOf returns the load of each series, and of them all.
func sumOf(set *traffic.SeriesSet) (total *part, parts []*part) {
	ticks := axis{start: set.Start, step: set.Step, ticks: set.Len()}
	newPart := func(name string, values []float64) *part {
		l := load{axis: ticks}
		for tick, value := range values {
			const largest = 1e30 // sums of these still fit in a float32
			l.add(tick, float32(min(max(value, -largest), largest)))
		}
		return &part{name: name, whole: l, rest: l.clone()}
	}
	totals := make([]float64, set.Len())
	for _, s := range set.Series {
		values := withoutGaps(s.Values, len(set.Series) > 1)
		for i, value := range values {
			totals[i] += value
		}
		parts = append(parts, newPart(s.Name, values))
	}
	return newPart("", totals), parts
}

// withoutGaps fills each gap with the lower of its two ends, which makes neither
// a burst nor a dip. But one series among others that is mostly missing is only
// written while it has load, as that of a job's pod is, so its gaps are zeros.
func withoutGaps(values []float64, amongOthers bool) []float64 {
	present := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	filled := make([]float64, len(values))
	zeros, next := len(present) == 0 || amongOthers && 2*len(present) < len(values), 0
	for i, value := range values {
		switch {
		case !math.IsNaN(value):
			filled[i] = value
			next++
		case !zeros:
			filled[i] = min(present[max(next-1, 0)], present[min(next, len(present)-1)])
		}
	}
	return filled
}

// measureSamples takes the peak and the mean from the samples as they were read,
// and shows their gaps in the chart.
func measureSamples(r *Result, set *traffic.SeriesSet) {
	width, sampled := int(r.Load.Step/set.Step), 0.0
	r.Mean, r.Peak = 0, 0
	for i := range r.Load.Values {
		r.Load.Values[i] = math.NaN()
	}
	for tick := range set.Len() {
		values := samplesAt(set, tick)
		if len(values) == 0 {
			continue
		}
		total := sum(values)
		if sampled == 0 || total > r.Peak {
			r.Peak, r.PeakAt = total, set.Time(tick)
		}
		if shown := &r.Load.Values[tick/width]; math.IsNaN(*shown) || total > *shown {
			*shown, r.Load.At[tick/width] = total, set.Time(tick)
		}
		sampled++
		r.Mean += (total - r.Mean) / sampled
	}
}

func samplesAt(set *traffic.SeriesSet, tick int) []float64 {
	return slices.DeleteFunc(each(set.Series, func(s traffic.Series) float64 { return s.Values[tick] }), math.IsNaN)
}

// search takes out one herd after another, among peaks of so many times the noise.
func (p *part) search(noises float64) {
	for range maxHerds {
		t, found := p.rest.search(noises)
		if !found {
			return
		}
		p.rest.remove(t.bursts)
		known := false
		for i := 0; i < len(p.trains) && !known; i++ {
			known = p.trains[i].absorb(t)
		}
		if !known {
			p.trains = append(p.trains, t)
		}
	}
}

func (p *part) herds() (herds []Herd) {
	for _, t := range p.trains {
		with := p.rest.clone()
		for _, b := range t.bursts {
			copy(with.within(b.window), p.whole.within(b.window))
		}
		h := t.describe(p.rest, p.rest.usualPeak(), with.bins)
		h.Peak, h.Baseline = tidy(h.Baseline+h.Rise), tidy(h.Baseline)
		herds = append(herds, h)
	}
	return herds
}

// takeShares splits some bursts of the sum among the series, and takes them out
// of each series that has them regularly.
func takeShares(parts []*part, bursts []burst) []Group {
	var windows []span
	for _, b := range bursts {
		if b.share == 1 { // else a restart or another herd would get the credit
			windows = append(windows, b.window)
		}
	}
	var groups []Group
	for _, p := range parts {
		sizes := each(p.rest.measureAll(windows), func(b burst) float64 { return b.size })
		// Noise adds to as many windows as it takes from. Its net is about 1/√n of its gross, and a share must be thrice that.
		net, gross := sum(sizes), sum(each(sizes, math.Abs))
		if net > gross*min(3/math.Sqrt(float64(len(sizes))), 0.8) || len(parts) == 1 {
			groups = append(groups, Group{p.name, net})
		}
		if quantile(sizes, 0.4) > mean(sizes)/2 { // it has most of the bursts, and not a few large ones
			p.rest.remove(p.rest.bursts(spansOf(bursts)))
		}
	}
	// With one window noise cannot be told by its sign, but its share is tiny.
	return toShares(slices.DeleteFunc(toShares(groups), func(g Group) bool { return g.Share < 0.1/float64(len(parts)) }))
}

// searchParts returns the herds that single series show, beyond the known ones.
// Where many series spike on one period and their sum does not, they are a fleet
// that is already spread.
func searchParts(parts []*part, known []train) (herds []Herd, fleets []Fleet) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range parts {
		workers.Go(func() error {
			p.search(spikeNoises / 2) // each series is one more try for chance, so faint peaks are left out
			return nil
		})
	}
	_ = workers.Wait() // they return no error

	var byPeriod [][]Herd
	for _, p := range parts {
		for i, h := range p.herds() {
			t := p.trains[i]
			// A series that its bursts do not double matters little to the sum.
			if h.Rise < h.Baseline || slices.ContainsFunc(known, func(k train) bool { return nearly(t.period, k.period) && t.touches(k) }) {
				continue
			}
			h.Within, h.Series = p.name, []Group{{p.name, 1}}
			if like := slices.IndexFunc(byPeriod, func(g []Herd) bool { return nearly(float64(h.Period), float64(g[0].Period)) }); like >= 0 {
				byPeriod[like] = append(byPeriod[like], h)
			} else {
				byPeriod = append(byPeriod, []Herd{h})
			}
		}
	}
	for _, group := range byPeriod {
		if len(group) < MinClients {
			herds = append(herds, group...)
			continue
		}
		fleet := Fleet{Period: group[0].Period, Advised: group[0].Advised, Last: group[0].Last}
		for _, h := range group {
			fleet.Members = append(fleet.Members, h.Within)
		}
		fleets = append(fleets, fleet)
	}
	sortHerds(herds)
	return herds[:min(len(herds), maxHerds)], fleets
}

// takesTurns reports whether a herd of the sum is only slower herds of single
// series. Two jobs of every ten minutes, five minutes apart, spike every five.
func takesTurns(h Herd, hidden []Herd) bool {
	explained := 0.0
	for _, g := range h.Series {
		// The slower herd's bursts are no higher than this one's, and add up to most of that series' share.
		explains := func(o Herd) bool {
			own, share := o.Rise*float64(len(o.Starts)), g.Share*h.Rise*float64(len(h.Starts))
			return o.Within == g.Name && o.Period%h.Period == 0 && o.Rise < 2*h.Rise && 2*own > share
		}
		if slices.ContainsFunc(hidden, explains) {
			explained += g.Share
		}
	}
	return explained > mostOf
}

// byWorkload adds up the shares of series that are named after pods. It returns
// nothing unless that makes the list much shorter.
func byWorkload(series []Group) []Breakdown {
	shares := map[string]float64{}
	for _, g := range series {
		name := g.Name
		if strings.Contains(name, "-") { // as a pod's has; app1 and app2 may be anything
			name = cmp.Or(traffic.WorkloadOf(name), name)
		}
		shares[name] += g.Share
	}
	if len(series) < MinClients || 2*len(shares) > len(series) {
		return nil
	}
	return []Breakdown{{traffic.Workload, toShares(groupsOf(shares))}}
}

// tidy drops the digits that a float32 adds to a value such as 34.7.
func tidy(value float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64)
	return short
}
