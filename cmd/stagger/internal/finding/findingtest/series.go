package findingtest

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A Graph is a series in the making. Times are seconds from its start.
type Graph struct {
	*Traffic // for its draws and its clock
	Step     float64
	Values   []float64
}

// NewGraph returns a series of some samples, all at one level. It starts at
// midnight.
func NewGraph(seed uint64, step float64, samples int, level float64) *Graph {
	g := &Graph{Traffic: New(seed, step*float64(samples)), Step: step, Values: make([]float64, samples)}
	g.StartAtMidnight()
	g.Each(func(float64, float64) float64 { return level })
	return g
}

// Each replaces every value with a function of its time and itself.
func (g *Graph) Each(f func(at, value float64) float64) {
	for i, value := range g.Values {
		g.Values[i] = f(float64(i)*g.Step, value)
	}
}

// Noise moves each value by a share of itself, as one standard deviation.
func (g *Graph) Noise(share float64) {
	g.Each(func(_, value float64) float64 { return max(value*(1+share*g.NormFloat64()), 0) })
}

// Burst adds load that lasts some seconds. Its height is that of the samples
// that it covers whole, or of the one that it falls in.
func (g *Graph) Burst(at, width, height float64) {
	for i := max(int(at/g.Step), 0); i < len(g.Values) && float64(i)*g.Step < at+width; i++ {
		covered := min(at+width, float64(i+1)*g.Step) - max(at, float64(i)*g.Step)
		g.Values[i] += height * covered / min(width, g.Step)
	}
}

// Repeat adds a burst every period, from the first to the end.
func (g *Graph) Repeat(first, period, width, height float64) {
	for at := first; at < g.Span; at += period {
		g.Burst(at, width, height)
	}
}

// Smooth replaces each value with the mean of the last n, as rate() does.
func (g *Graph) Smooth(n int) {
	for i := len(g.Values) - 1; i > 0; i-- {
		last, total := g.Values[max(i+1-n, 0):i+1], 0.0
		for _, value := range last {
			total += value
		}
		g.Values[i] = total / float64(len(last))
	}
}

// Gap removes the samples of some seconds.
func (g *Graph) Gap(at, length float64) {
	for i := int(at / g.Step); i < len(g.Values) && float64(i)*g.Step < at+length; i++ {
		g.Values[i] = math.NaN()
	}
}

// Set returns the graph as the only series of a set.
func (g *Graph) Set() *traffic.SeriesSet {
	return &traffic.SeriesSet{
		Start: g.Time(0), Step: time.Duration(g.Step * float64(time.Second)),
		Series: []traffic.Series{{Name: "load", Values: g.Values}},
	}
}

// SeriesWithHerd draws a series with one herd, and returns its period. That is
// from 3 samples to 6 hours, round in two draws of three, and comes 8 times or
// more. A burst stands 4 to 40 deviations of the noise high, and a fifth of the
// level at least. In one draw of three the herd begins within the series.
func SeriesWithHerd(seed uint64) (set *traffic.SeriesSet, period float64) {
	g, noise := background(seed)
	longest := min(g.Span/12, 6*3600)
	period = g.Scale(3*g.Step, longest)
	if g.IntN(3) > 0 {
		for period = 0; period < 3*g.Step || period > longest; {
			period = []float64{60, 120, 300, 600, 900, 1800, 3600, 7200, 21600}[g.IntN(9)]
		}
	}
	first, width := g.Float64()*period, g.Scale(1, min(period/8, 600))
	if g.IntN(3) == 0 {
		first += math.Floor(g.Float64()*g.Span/3/period) * period
	}
	height, wobble := max(g.Scale(4, 40)*noise, 0.2*level), g.Between(0, 0.2)
	for at := first; at < g.Span; at += period {
		g.Burst(at, width, height*(1+wobble*g.NormFloat64()))
	}
	return g.export(int(period / g.Step / 4)), period
}

// SeriesWithoutHerd draws a series that has no herd. Two in three have bursts
// at random times, a step to a new level, office hours, or a fleet that is
// spread at random.
func SeriesWithoutHerd(seed uint64) *traffic.SeriesSet {
	g, noise := background(seed)
	switch g.IntN(6) {
	case 0:
		for range int(g.Scale(1, 40)) {
			g.Burst(g.Float64()*g.Span, g.Scale(1, 5*g.Step), g.Scale(3, 40)*noise)
		}
	case 1:
		g.Burst(g.Float64()*g.Span, g.Span, g.Between(0.2, 2)*level)
	case 2:
		g.Repeat(8*3600, 86400, 9*3600, g.Between(0.5, 3)*level)
	case 3: // each sample holds about a hundred of the fleet, the same in every cycle
		clumps := make([]float64, int(g.Scale(4, 120)))
		for i := range clumps {
			clumps[i] = level * (1 + 0.1*g.NormFloat64())
		}
		g.Each(func(at, value float64) float64 { return value + clumps[int(at/g.Step)%len(clumps)] })
	}
	return g.export(8)
}

// level is the mean of a background.
const level = 100

// background draws 300 to 5,000 samples, 15 s to 5 min apart, with a daily swell,
// a trend and noise. It returns the deviation of that noise at the mean level.
func background(seed uint64) (g *Graph, noise float64) {
	draw := &Traffic{Rand: rand.New(rand.NewPCG(seed, 0x9a97))}
	g = NewGraph(seed, []float64{15, 30, 60, 120, 300}[draw.IntN(5)], int(draw.Scale(300, 5000)), level)
	swell, sharpness, noon, trend := g.Between(0, 0.7), g.Scale(1, 4), g.Between(0, 86400), g.Between(-0.4, 0.8)
	g.Each(func(at, value float64) float64 {
		sun := math.Pow((1+math.Cos(2*math.Pi*(at-noon)/86400))/2, sharpness)
		return value * (1 + swell*(2*sun-1)) * (1 + trend*(at/g.Span-0.5))
	})
	share, drift := g.Scale(0.01, 0.25), 0.0
	switch g.IntN(4) {
	case 0: // the same at every level
		g.Each(func(_, value float64) float64 { return max(value+share*level*g.NormFloat64(), 0) })
	case 1: // with a long tail
		g.Each(func(_, value float64) float64 { return value * math.Exp(share*g.NormFloat64()) })
	case 2: // that drifts
		g.Each(func(_, value float64) float64 {
			drift = 0.8*drift + 0.6*g.NormFloat64()
			return max(value*(1+share*drift), 0)
		})
	default:
		g.Noise(share)
	}
	return g, share * level
}

// export smooths one graph in three over up to most samples, and leaves gaps in
// one in two.
func (g *Graph) export(most int) *traffic.SeriesSet {
	if g.IntN(3) == 0 {
		g.Smooth(1 + g.IntN(min(max(most, 1), 8)))
	}
	if g.IntN(2) == 0 {
		for range 1 + g.IntN(3) {
			g.Gap(g.Float64()*g.Span, g.Float64()*g.Span/20)
		}
		for range g.IntN(len(g.Values) / 30) {
			g.Values[g.IntN(len(g.Values))] = math.NaN()
		}
	}
	return g.Set()
}
