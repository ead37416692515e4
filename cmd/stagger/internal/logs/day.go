package logs

import "bytes"

// A day reads times that differ from a known one only in hh:mm:ss and its
// fraction, as nearly all in a log do, ten times as fast as package time.
type day struct {
	before, after []byte // the text around the time of day
	midnight      instant
	known         bool
}

// learn takes the day from a text that is known to mean the given instant.
func (d *day) learn(text []byte, at instant) {
	d.known = false
	if bytes.IndexByte(text, ':') < 0 {
		return
	}
	if end := bytes.TrimRight(text, "] \t"); bytes.HasSuffix(end, []byte("M")) || bytes.HasSuffix(end, []byte("m")) {
		return // in 12:30:00 AM the hour is not what it says
	}
	// From the right, because 2015:10:05:03 has a year in front.
	for i := len(text) - len("15:04:05"); i >= 0; i-- {
		if micro, after, ok := timeOfDay(text[i:]); ok {
			d.before, d.after = append(d.before[:0], text[:i]...), append(d.after[:0], after...)
			d.midnight, d.known = at.plus(-micro), true
			return
		}
	}
}

func (d *day) parse(text []byte) (instant, bool) {
	rest, ok := bytes.CutPrefix(text, d.before)
	if !ok || !d.known {
		return instant{}, false
	}
	micro, after, ok := timeOfDay(rest)
	return d.midnight.plus(micro), ok && bytes.Equal(after, d.after)
}

// timeOfDay reads the hh:mm:ss, and any fraction, that text starts with.
func timeOfDay(text []byte) (micro int64, after []byte, ok bool) {
	if len(text) < len("15:04:05") || text[2] != ':' || text[5] != ':' {
		return 0, nil, false
	}
	for i, limit := range [...]int64{24, 60, 60} {
		tens, ones := text[3*i]-'0', text[3*i+1]-'0'
		n := int64(tens)*10 + int64(ones)
		if ones > 9 || n >= limit {
			return 0, nil, false
		}
		micro = micro*60 + n*1e6
	}
	after = text[len("15:04:05"):]
	if len(after) > 1 && (after[0] == '.' || after[0] == ',') && after[1]-'0' <= 9 {
		after = after[1:]
		for unit := int64(1e5); len(after) > 0 && after[0]-'0' <= 9; unit /= 10 {
			micro, after = micro+int64(after[0]-'0')*unit, after[1:]
		}
	}
	return micro, after, true
}

func (i instant) plus(micro int64) instant {
	if i.dayFirst != impossible {
		i.dayFirst += micro
	}
	if i.monthFirst != impossible {
		i.monthFirst += micro
	}
	return i
}
