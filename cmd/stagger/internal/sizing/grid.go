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
	Age  time.Duration
	Fits bool // Age is within Stale

	FinestStep float64 // that fits, for all axes; 0 if none does
	FinestKeys int
}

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
	// A device's cell gets a number, which each axis makes more particular.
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
	plan := &GridPlan{Keys: given.count(), Fits: f.covers(given, g.Stale)}
	if len(f.limits) == 0 {
		return plan
	}
	if age, ok := fewestSeconds(sleep.MaxInterval, func(age time.Duration) bool { return f.covers(given, age) }); ok {
		plan.Age = age
	}
	steps := roundSteps()
	_ = sort.Search(len(steps), func(i int) bool {
		c := g.cells(func(Axis) float64 { return steps[i] })
		fits := f.covers(c, g.Stale)
		if fits { // and it is finer than any before
			plan.FinestStep, plan.FinestKeys = steps[i], c.count()
		}
		return fits
	})
	return plan
}

// covers reports whether the limits pay for keeping every cell's answer within
// an age. A cell costs a call in each such time, or else one for each request if
// its devices ask less often than that.
func (f fleet) covers(c cells, age time.Duration) bool {
	for _, limit := range f.limits {
		requests := min(float64(limit.Per)/float64(f.interval), f.mostRequests(limit.Per))
		var calls float64
		for devices, with := range c {
			calls += float64(with) * min(float64(devices)*requests, float64(limit.Per)/float64(age))
		}
		if tidy(max(calls, 1)*f.weight) > float64(limit.Count) {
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
