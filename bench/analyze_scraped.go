package main

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A scraped is a service as Prometheus sees it. Package findingtest draws the shape
// of a graph; this counts requests into scrapes and takes their rate, so it
// shares no assumptions with the series that the tests use.
type scraped struct {
	*rand.Rand
	step, window int         // in scrapes: between two samples, and the range of rate()
	start        time.Time   // of the first scrape
	usual        float64     // requests in a scrape, over all series
	requests     [][]float64 // for each series, those expected in each scrape
}

const scrapeSeconds = 15

// newScraped draws one to four series of 240 to 2,000 samples, 15 s to 5 min apart.
// They have 0.5 to 2,000 requests a second, a day with two humps, a trend, and a
// level that wanders.
func newScraped(seed uint64) *scraped {
	s := &scraped{Rand: rand.New(rand.NewPCG(seed, 0x5c7a9e))}
	s.step = []int{1, 2, 4, 8, 20}[s.IntN(5)]
	s.window = []int{s.step, max(4, s.step+1)}[s.IntN(2)] // Grafana's $__interval and $__rate_interval
	s.start = time.Unix(1_760_000_000+s.Int64N(7*86400), 0).UTC()
	s.usual = scrapeSeconds * s.logUniform(0.5, 2000)
	s.requests = make([][]float64, 1+s.IntN(4))
	scrapes := s.step * int(s.logUniform(240, 2000))
	day, humps, trend := 0.8*s.Float64(), 0.3*s.Float64(), s.Float64()-0.5
	for i := range s.requests {
		memory, roughness := math.Exp(-scrapeSeconds/s.logUniform(30, 3600)), s.logUniform(0.01, 0.15)
		wander := s.NormFloat64()
		for scrape := range scrapes {
			angle := 2 * math.Pi * float64(s.start.Unix()+int64(scrape)*scrapeSeconds) / 86400
			wander = memory*wander + math.Sqrt(1-memory*memory)*s.NormFloat64()
			level := math.Exp(-day*math.Cos(angle) - humps*math.Cos(2*angle+1) + trend*float64(scrape)/float64(scrapes) + roughness*wander)
			s.requests[i] = append(s.requests[i], level*s.usual/float64(len(s.requests)))
		}
	}
	return s
}

func (s *scraped) logUniform(low, high float64) float64 { return low * math.Pow(high/low, s.Float64()) }

func (s *scraped) seconds() float64 { return float64(len(s.requests[0]) * scrapeSeconds) }

// crowd adds to a series some requests that set in at once and then tail off.
func (s *scraped) crowd(series int, at, meanDelay, requests float64) {
	by := func(scrape int) float64 { return 1 - math.Exp(-max(float64(scrape*scrapeSeconds)-at, 0)/meanDelay) }
	for i := int(at / scrapeSeconds); i < len(s.requests[series]) && by(i) < 0.999; i++ {
		s.requests[series][i] += requests * (by(i+1) - by(i))
	}
}

// addHerd adds a herd that lifts the graph by half to twenty times its usual level,
// and by five deviations of the counts at least. It comes 8 times or more, skips
// one beat in thirty, and in one draw of four shrinks to half. It returns the period.
func (s *scraped) addHerd() (period float64) {
	shortest, longest := float64(3*s.window*scrapeSeconds), s.seconds()/12
	for period < shortest || period > longest {
		period = []float64{60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 10800, s.logUniform(shortest, longest)}[s.IntN(11)]
	}
	inWindow := s.usual * float64(s.window)
	size := max(inWindow*s.logUniform(0.5, 20), 5*math.Sqrt(inWindow))
	series, delay, shrinks := s.IntN(len(s.requests)), s.logUniform(0.5, float64(s.window*scrapeSeconds)/3), s.IntN(4) == 0
	for at := s.Float64() * (period + float64(s.IntN(2))*s.seconds()/4); at < s.seconds(); at += period {
		part := 1.0
		if shrinks {
			part -= at / s.seconds() / 2
		}
		if s.IntN(30) > 0 {
			s.crowd(series, at+2*s.Float64(), delay, part*size)
		}
	}
	return period
}

// addIncidents adds, in three draws of four, something that is no herd: crowds at
// random times, outages and the rush after each, or a fleet with random phases.
func (s *scraped) addIncidents() {
	switch s.IntN(4) {
	case 0:
		for range int(s.logUniform(1, 30)) {
			s.crowd(s.IntN(len(s.requests)), s.Float64()*s.seconds(), s.logUniform(1, 600), s.usual*float64(s.window)*s.logUniform(0.5, 30))
		}
	case 1:
		for range 1 + s.IntN(3) {
			from := s.IntN(len(s.requests[0]))
			to := min(from+int(s.logUniform(2, 120)), len(s.requests[0]))
			clear(s.requests[0][from:to])
			s.crowd(0, float64(to*scrapeSeconds), 30, s.usual*float64(to-from)/4)
		}
	case 2:
		slots := make([]float64, []int{4, 20, 60}[s.IntN(3)])
		for i := range slots {
			slots[i] = s.poisson(s.usual / 2)
		}
		for i := range s.requests[0] {
			s.requests[0][i] += slots[i%len(slots)]
		}
	}
}

func (s *scraped) poisson(mean float64) (n float64) {
	if mean > 30 {
		return max(math.Round(mean+math.Sqrt(mean)*s.NormFloat64()), 0)
	}
	for mean -= s.ExpFloat64(); mean > 0; mean -= s.ExpFloat64() {
		n++
	}
	return n
}

// query returns the rate of each series. In one draw of two, Prometheus was down for a while.
func (s *scraped) query() *traffic.SeriesSet {
	set := &traffic.SeriesSet{Start: s.start, Step: time.Duration(s.step) * scrapeSeconds * time.Second}
	scrapes := len(s.requests[0])
	down := s.IntN(scrapes)
	up := down + s.IntN(2)*s.IntN(scrapes/10)
	for i, requests := range s.requests {
		counter := make([]float64, scrapes+1)
		for j, expected := range requests {
			counter[j+1] = counter[j] + s.poisson(expected)
		}
		var rates []float64
		for j := s.window; j <= scrapes; j += s.step {
			rate := (counter[j] - counter[j-s.window]) / float64(s.window*scrapeSeconds)
			if down <= j && j < up {
				rate = math.NaN()
			}
			rates = append(rates, rate)
		}
		set.Series = append(set.Series, traffic.Series{Name: "app" + strconv.Itoa(i), Values: rates})
	}
	return set
}
