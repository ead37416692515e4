package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Limit allows Count units of quota in any span of length Per.
type Limit struct {
	Count int
	Per   time.Duration
}

// ParseLimits reads a list such as 50/s,600/m,100/10s,10000/d.
func ParseLimits(text string) ([]Limit, error) {
	var limits []Limit
	for part := range strings.SplitSeq(text, ",") {
		count, span, _ := strings.Cut(part, "/")
		n, countErr := strconv.Atoi(strings.TrimSpace(count))
		span = strings.TrimSpace(span)
		if span != "" && span[0] > '9' {
			span = "1" + span
		}
		per, spanErr := ParseDuration(span)
		if countErr != nil || spanErr != nil || n <= 0 || per == 0 {
			return nil, fmt.Errorf("%q is not a limit; write a positive count and a span, like 50/s, 600/m or 10000/d", part)
		}
		limits = append(limits, Limit{Count: n, Per: per})
	}
	return limits, nil
}

// String writes the limit as ParseLimits reads it.
func (l Limit) String() string {
	span := FormatDuration(l.Per)
	if len(span) == 2 {
		span = strings.TrimPrefix(span, "1")
	}
	return strconv.Itoa(l.Count) + "/" + span
}
