// Package series turns the samples of an exported graph into series on one
// grid of times, with their units scaled and their counters made rates.
package series

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// These limits are ten times a dashboard's largest export, and keep the
// process under 1 GB.
const (
	maxSeries  = 50_000
	maxSamples = 12_000_000
)

// A Label tells one series from others of the same metric.
type Label struct{ Name, Value string }

// A Builder gathers samples, in any order.
type Builder struct {
	all     []*Samples
	byKey   map[string]*Samples
	samples int
	marks   marks
}

// Samples are one series as it was read.
type Samples struct {
	// DecimalComma says that the file comes from where 1.234,5 is usual. It
	// counts only if the numbers themselves leave that open.
	DecimalComma bool

	builder   *Builder
	metric    string
	labels    []Label
	points    []point // gaps too, since they show the step
	hasValues bool
	unit      unit // of the first value that had one
}

type point struct {
	milli, shift int64
	value        float64
	mark         byte // the point or comma in a number such as 1,234, which has two readings
}

// NewBuilder returns a Builder that holds no samples.
func NewBuilder() *Builder { return &Builder{byKey: map[string]*Samples{}} }

// Len returns the number of samples added.
func (b *Builder) Len() int { return b.samples }

// Err returns an error once there are too many samples.
func (b *Builder) Err() error {
	if b.samples > maxSamples {
		return fmt.Errorf("there are over %d million samples, the limit; export fewer series or a shorter time", maxSamples/1_000_000)
	}
	return nil
}

// Series returns the series of a metric and labels. Files that cover different
// times add to the same one.
func (b *Builder) Series(metric string, labels []Label) (*Samples, error) {
	key := fmt.Sprintf("%q%q", metric, labels)
	if b.byKey[key] == nil {
		if len(b.all) == maxSeries {
			return nil, fmt.Errorf("there are over %d series, the limit; sum them by fewer labels", maxSeries)
		}
		b.byKey[key] = &Samples{builder: b, metric: metric, labels: labels}
		b.all = append(b.all, b.byKey[key])
	}
	return b.byKey[key], nil
}

// Add adds a sample, and reports whether its text is a gap or a number that can
// be put in the series' unit. The shift is as in [traffic.Entry].
func (s *Samples) Add(milli, shift int64, text []byte) bool {
	v, ok := parseValue(text)
	if !ok || v.unit.base != "" && s.unit.base != "" && v.unit.base != s.unit.base {
		return false
	}
	if !math.IsNaN(v.number) {
		if s.hasValues = true; s.unit.base == "" {
			s.unit = v.unit
		}
		s.builder.marks.see(v)
	}
	s.points = append(s.points, point{milli, shift, v.number * v.unit.scale, v.openMark})
	s.builder.samples++
	return true
}

// Sets returns the series, and warnings about what was left out. There is one set
// unless the samples lie in stretches of time that are far apart. If shifted is
// set, each sample's shift is added to its time. If by names a label, the series
// that agree in it are summed.
func (b *Builder) Sets(shifted bool, by string) (sets []*traffic.SeriesSet, warnings []error, err error) {
	all := slices.DeleteFunc(slices.Clone(b.all), func(s *Samples) bool { return !s.hasValues })
	if len(all) == 0 {
		return nil, nil, errors.New("the series have no values")
	}
	// Series are summed, so they must measure one thing.
	first, total := all[0].unit, len(all)
	all = slices.DeleteFunc(all, func(s *Samples) bool { return s.unit.base != first.base })
	if len(all) < total {
		warnings = append(warnings, setting.Errorf("left out %d series in another unit than %q has; %s picks one", total-len(all), all[0].metric, setting.Value))
	}
	unitName, scale := first.shown()
	for _, s := range all {
		s.settle(shifted, scale)
	}
	step, err := stepOf(all)
	if err != nil {
		return nil, nil, err
	}
	parts, strays := stretches(all, step)
	if len(parts) == 0 {
		return nil, nil, errors.New("the samples lie too far apart to make a graph; export one range of time")
	}
	if strays > 0 {
		warnings = append(warnings, fmt.Errorf("left out the samples of %d times that lie far from all others", strays))
	}
	for _, part := range parts {
		set, err := onGrid(part, step)
		if err != nil {
			return nil, nil, err
		}
		set.Unit, sets = unitName, append(sets, set)
		countersToRates(set)
		if by != "" {
			if err := sumBy(set, part, by); err != nil {
				return nil, nil, err
			}
			continue
		}
		for i, name := range namesOf(part) {
			set.Series[i].Name = name
		}
		if i := findTotal(set); i >= 0 {
			warnings = append(warnings, fmt.Errorf("left out the series %q, which is the sum of the others", set.Series[i].Name))
			set.Series = slices.Delete(set.Series, i, i+1)
		}
	}
	return sets, warnings, nil
}

// settle gives each point its final time and value, and sorts them.
func (s *Samples) settle(shifted bool, scale float64) {
	for i := range s.points {
		p := &s.points[i]
		if shifted {
			p.milli += p.shift
		}
		if p.mark != 0 && s.builder.marks.groupsThousands(p.mark, s.DecimalComma) {
			p.value *= 1000
		}
		p.value /= scale
	}
	slices.SortStableFunc(s.points, func(a, b point) int { return cmp.Compare(a.milli, b.milli) })
}
