package sizing

import (
	"math"
	"sort"
	"strconv"
	"time"

	"github.com/stagger/stagger/sleep"
)

// A Grid is a fleet's places, and how a proxy rounds them.
type Grid struct {
	Axes  []Axis
	Stale time.Duration // how old an answer may get
	// UntilMidnight says that answers end with their day, however new they are.
	UntilMidnight bool
}

// An Axis is one coordinate of every device.
type Axis struct {
	Name   string
	Values []float64
	Step   float64
}

// A GridPlan says what the limits allow a proxy that makes one call for all the
// devices in a cell.
type GridPlan struct {
	Keys int // the cells that have a device
	// Age is how old answers get when the quota is spread over the cells. It is
	// 0 if not even a year is enough.
	Age   time.Duration
	Fits  bool // Age is within Stale
	Spare bool // it fits with quota to spare

	FinestStep  float64 // that fits, for all axes; 0 if none does
	FinestKeys  int
	AdvisedStep float64 // the finest that leaves quota to spare; 0 if none does
}

// advisedPart is how much of a limit the cells of a grid should need at most. The
// proxy's first day pays for filling the cache as well, a quiet cell must be
// refreshed a whole interval before it would expire, and some quota is kept for misses.
const advisedPart = 0.6

// cells says how many cells have each number of devices.
type cells map[int]int

func (c cells) count() (n int) {
	for _, with := range c {
		n += with
	}
	return n
}

// cells rounds as the proxy does.
func (g Grid) cells(step func(Axis) float64) cells {
	// Cells are numbered. Each axis splits the cells of the axes before it.
	type part struct {
		cell  int
		point float64
	}
	cellOf := make([]int, len(g.Axes[0].Values))
	var devices []int
	for _, axis := range g.Axes {
		numbers, step := map[part]int{}, step(axis)
		devices = nil
		for i, x := range axis.Values {
			p := part{cellOf[i], math.RoundToEven(x / step)}
			number, known := numbers[p]
			if !known {
				number, numbers[p], devices = len(devices), len(devices), append(devices, 0)
			}
			cellOf[i] = number
			devices[number]++
		}
	}
	c := cells{}
	for _, n := range devices {
		c[n]++
	}
	return c
}

func (f fleet) planGrid(g Grid) *GridPlan {
	given := g.cells(func(a Axis) float64 { return a.Step })
	plan := &GridPlan{Keys: given.count(), Fits: f.covers(g, given, g.Stale, 1), Spare: f.covers(g, given, g.Stale, advisedPart)}
	if len(f.limits) == 0 {
		return plan
	}
	if age, ok := fewestSeconds(sleep.MaxInterval, func(age time.Duration) bool { return f.covers(g, given, age, 1) }); ok {
		plan.Age = age
	}
	plan.FinestStep, plan.FinestKeys = f.finest(g, 1)
	plan.AdvisedStep, _ = f.finest(g, advisedPart)
	return plan
}

// finest returns the finest step whose cells a part of the limits pays for, and
// their number. Both are 0 if there is none.
func (f fleet) finest(g Grid, part float64) (step float64, keys int) {
	steps := roundSteps()
	_ = sort.Search(len(steps), func(i int) bool {
		c := g.cells(func(Axis) float64 { return steps[i] })
		fits := f.covers(g, c, g.Stale, part)
		if fits { // each step that fits is finer than the last one that did
			step, keys = steps[i], c.count()
		}
		return fits
	})
	return step, keys
}

// covers reports whether a part of the limits pays for keeping every cell's
// answer within an age. A cell costs a call in each such time, or else one for
// each request if its devices ask less often than that. Each midnight may cost
// it one more.
func (f fleet) covers(g Grid, c cells, age time.Duration, part float64) bool {
	for _, limit := range f.limits {
		requests := min(float64(limit.Per)/float64(f.interval), f.mostRequests(limit.Per))
		each := float64(limit.Per) / float64(age)
		if g.UntilMidnight {
			each += float64(limit.Per / (24 * time.Hour))
		}
		var calls float64
		for devices, with := range c {
			calls += float64(with) * min(float64(devices)*requests, each)
		}
		if tidy(max(calls, 1)*f.weight) > part*float64(limit.Count) {
			return false
		}
	}
	return true
}

// roundSteps returns the steps that are worth writing down, finest first.
func roundSteps() (steps []float64) {
	for exponent := -5; exponent <= 1; exponent++ {
		for _, digits := range []string{"10", "15", "20", "25", "30", "40", "50", "60", "80"} {
			step, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(exponent), 64)
			steps = append(steps, step)
		}
	}
	return steps
}
