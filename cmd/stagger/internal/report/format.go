package report

import (
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stagger/stagger/internal/units"
)

// Count writes a whole number for people: 2,000.
func Count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Counted writes a count and its noun, which must form its plural with an s.
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Rate writes a rate for people, to one decimal, or to two digits below 1.
func Rate(rate float64) string {
	scale := 10.0
	if 0 < rate && rate < 1 {
		scale = math.Pow(10, 1-math.Floor(math.Log10(rate)))
	}
	return humanize.Commaf(math.Round(rate*scale) / scale)
}

// Duration writes a measured duration for people, to a tenth of a second, or
// to a millisecond below ten seconds.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return units.FormatDuration(d.Round(time.Millisecond))
	}
	return units.FormatDuration(d.Round(100 * time.Millisecond))
}
