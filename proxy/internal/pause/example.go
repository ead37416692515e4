package pause

import (
	"slices"
	"time"
)

// maxExamples bounds the requests that are kept to be repeated.
const maxExamples = 64

// An example is the last read that was served in a folder, for an account.
//
// Twenty unknown IDs that fail look just like an outage, and a probe with one more
// such ID would not tell the two apart. One with an ID that has worked does.
type example struct {
	call   Call
	paths  []string
	served time.Time
	cached bool
	repeat func(*Turn)
}

// Repeatable offers a read that was served as the probe for a later breaker.
// repeat must make it again with the turn that it is given, and not block.
func (u *Turn) Repeatable(cached bool, repeat func(*Turn)) {
	t := u.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.examples[scope{account: u.Account, path: u.paths[1]}] = &example{u.Call, u.paths, time.Now(), cached, repeat}
	if len(t.examples) <= maxExamples {
		return
	}
	var oldest scope
	for folder, e := range t.examples {
		if t.examples[oldest] == nil || e.served.Before(t.examples[oldest].served) {
			oldest = folder
		}
	}
	delete(t.examples, oldest)
}

// mayProbe reports whether an example can test a scope in which a call was refused.
func (e *example) mayProbe(s scope, refused Call) bool {
	if s.account != everyone && s.account != e.call.Account || time.Since(e.served) > memory {
		return false
	}
	if e.cached {
		return slices.Contains(e.paths, s.path)
	}
	// Some APIs take commands by GET, and those must not be given twice. So a read
	// that was not cached has to be a plain ID, in a folder of plain IDs that fail.
	return s.kind == Failing && s.path == e.paths[1] && s.path != everywhere && e.call.Query == "" && refused.Query == ""
}

// probeWithExample repeats the newest example that may go. Calls that come
// meanwhile wait for its answer.
func (t *Table) probeWithExample(s scope, refused Call) {
	var fit []*example
	for _, e := range t.examples {
		if e.mayProbe(s, refused) {
			fit = append(fit, e)
		}
	}
	slices.SortFunc(fit, func(a, b *example) int { return b.served.Compare(a.served) })
	for _, e := range fit {
		if u := t.turn(e.call); u.lastTime(nil) == served && u.enter() == nil {
			e.repeat(u)
			return
		}
	}
}
