package traffic

import "time"

// A SeriesSet is one or more series that were sampled at the same times.
type SeriesSet struct {
	Start  time.Time // of the first sample
	Step   time.Duration
	Unit   string // as the file writes it, such as req/s; often empty
	Series []Series
}

// A Series is one line of a graph.
type Series struct {
	Name string
	// Values[i] was sampled at Start + i×Step. A gap is NaN. All series of a
	// set have the same length.
	Values []float64
	// Counter is set if the file held a running total. Values are then its
	// rise per second over the step that ends at each sample.
	Counter bool
}

// Len returns the number of samples in each series, gaps included.
func (s *SeriesSet) Len() int { return len(s.Series[0].Values) }

// Time returns when sample i was taken.
func (s *SeriesSet) Time(i int) time.Time { return s.Start.Add(time.Duration(i) * s.Step) }
