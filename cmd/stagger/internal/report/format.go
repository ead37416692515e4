package report

import (
	"math"
	"strconv"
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

// Number writes a measured value of any size for people, to three digits:
// 0.0612, 19.5, 2,040 or 1.25M.
func Number(value float64) string {
	size := math.Abs(value)
	switch {
	case size == 0:
		return "0"
	case size >= 1e15 || size < 1e-4:
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size >= 1e6:
		scaled, prefix := humanize.ComputeSI(value)
		return Number(scaled) + prefix
	}
	scale := math.Pow(10, max(2-math.Floor(math.Log10(size)), 0))
	return humanize.Commaf(math.Round(value*scale) / scale)
}

// Duration writes a measured duration for people, to a tenth of a second, or
// to a millisecond below ten seconds.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return units.FormatDuration(d.Round(time.Millisecond))
	}
	return units.FormatDuration(d.Round(100 * time.Millisecond))
}
