package slots

// An inflow tells a spread fleet that is coming back to an empty table from a
// herd. Both are all new, and for a moment they look alike. But a spread fleet
// goes on arriving at one rate, and a herd is soon over.
type inflow struct {
	opened int64 // the Unix second of the first arrival
	start  int64 // the first second of the present unbroken run of arrivals
	last   int64 // the latest second of that run
	during int   // arrivals in the last second
	before int   // arrivals in the whole seconds between start and last
}

// arrive counts a new device, and returns how many a second has room for on
// the evidence so far: zero if there is none.
func (f *inflow) arrive(now int64, period int) (room int) {
	if f.opened == 0 {
		f.opened = now
	}
	if now > f.last {
		switch {
		case now > f.last+1:
			f.start, f.before = now, 0
		case f.last > f.start:
			f.before += f.during
		}
		f.last, f.during = now, 0
	}
	f.during++

	whole := int(f.last - f.start - 1)
	if whole < 1 || now-f.opened >= int64(period) { // by then the fleet is back
		return 0
	}
	// The higher the rate, the more harm in a mistake, and the longer it must
	// have lasted: two seconds for 6 a second, a minute for 180.
	if rate := (f.before + whole - 1) / whole; rate <= 3*(whole+1) {
		return rate
	}
	return 0
}
