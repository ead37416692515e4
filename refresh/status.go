package refresh

import "time"

// A Status is the state of a [Value], for health checks and metrics. Valid with
// an Err is the early warning: readers are served, but renewal is failing.
type Status struct {
	Valid    bool      // Get would return a value at once
	LoadedAt time.Time // of the last successful load; zero before the first
	Expiry   time.Time // of the value from that load; zero for none
	Loading  bool      // a load is running
	NextLoad time.Time // zero while a load is running, and once renewal has stopped
	Failures int       // loads that have failed since the last success
	Err      error     // why the last load failed or renewal stopped; else nil
}

// Status returns the present state. It neither starts a load nor waits for one.
func (v *Value[T]) Status() Status {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := Status{
		Valid:    v.valid(v.current.Load()),
		LoadedAt: v.plan.loadedAt,
		Expiry:   v.plan.expiry,
		Loading:  v.loading,
		Failures: v.plan.failures,
		Err:      v.err,
	}
	if v.ctx.Err() != nil {
		s.Err = v.stopped()
	} else if !v.loading {
		s.NextLoad = v.plan.Due
	}
	return s
}
