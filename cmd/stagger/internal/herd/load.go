package herd

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/internal/load"
)

// A Load lists, in order, the seconds that have requests.
type Load []Second

// A Second is the number of requests in one second, counted from the epoch.
type Second struct {
	Unix     int64
	Requests int
}

// Time returns the start of the second, in UTC.
func (s Second) Time() time.Time { return time.Unix(s.Unix, 0).UTC() }

// A tally counts requests that come in any order, by their second.
type tally map[int64]int

func (t tally) add(micro int64) { t[secondOf(logs.Event{Micro: micro})]++ }

func (t tally) load() Load {
	l := make(Load, 0, len(t))
	for _, second := range slices.Sorted(maps.Keys(t)) {
		l = append(l, Second{second, t[second]})
	}
	return l
}

// Peak returns the first of the busiest seconds.
func (l Load) Peak() (peak Second) {
	for _, s := range l {
		if s.Requests > peak.Requests {
			peak = s
		}
	}
	return peak
}

// Series returns the load in [from, to) in a few thousand steps at most, each
// with the count of its busiest second.
func (l Load) Series(from, to time.Time) (series load.Series, step time.Duration) {
	span := to.Unix() - from.Unix()
	width := span/maxSteps + 1
	series = make(load.Series, (span+width-1)/width)
	for _, s := range l {
		if at := s.Unix - from.Unix(); 0 <= at && at < span {
			series[at/width] = max(series[at/width], uint32(s.Requests))
		}
	}
	return series, time.Duration(width) * time.Second
}

const maxSteps = 20_000

// Fold lays the cycles of a period in [from, to) on top of each other, and
// returns the mean requests in each second of the cycle, rounded up.
func (l Load) Fold(from, to time.Time, period time.Duration) load.Series {
	sums := load.NewSeries(period)
	for _, s := range l {
		if from.Unix() <= s.Unix && s.Unix < to.Unix() {
			sums[int(math.Mod(float64(s.Unix-from.Unix()), period.Seconds()))] += uint32(s.Requests)
		}
	}
	cycles := max(math.Round(to.Sub(from).Seconds()/period.Seconds()), 1)
	for i, sum := range sums {
		sums[i] = uint32(math.Ceil(float64(sum) / cycles))
	}
	return sums
}

func (l Load) at(unix int64) int {
	for _, s := range l {
		if s.Unix == unix {
			return s.Requests
		}
	}
	return 0
}

func (l Load) plus(other Load) Load {
	sum := make(Load, 0, max(len(l), len(other)))
	for len(l) > 0 && len(other) > 0 {
		switch a, b := l[0], other[0]; {
		case a.Unix < b.Unix:
			sum, l = append(sum, a), l[1:]
		case a.Unix > b.Unix:
			sum, other = append(sum, b), other[1:]
		default:
			sum, l, other = append(sum, Second{a.Unix, a.Requests + b.Requests}), l[1:], other[1:]
		}
	}
	return append(append(sum, l...), other...)
}
