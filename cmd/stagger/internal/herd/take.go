package herd

import (
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// takeMembers gives the members' requests to the run's herd. A member that does
// little else gives up all that are near the beat, however late.
func (t *timeline) takeMembers(r *run, attended []attendance) {
	o, sizes := owner(t.herds.add(r)), make([]float64, len(r.beats))
	for beat, at := range r.beats {
		window := r.window(beat)
		near := interval{min(window.from, int64(at-r.period/4)), max(window.to, int64(at+r.period/4))}
		for place, request := range t.ownedBy(nobody, near) {
			if client := request.Client(); r.members.has(client) && (window.holds(request.Second()) || attended[client].onlyStrays()) {
				t.owners[place] = o
				sizes[beat]++
			}
		}
	}
	parts := ownParts(sizes, math.Sqrt(median(sizes)))
	var usual *wake
	for beat, part := range parts {
		if part == 1 {
			continue
		}
		if usual == nil {
			usual = t.usualWake(o, r, sizes)
		}
		t.giveBack(o, r.cycle(beat), usual, part*sizes[beat])
	}
	t.recount()
}

// A wake is what a member does at one beat.
type wake struct {
	paths    map[string]bool
	requests int
}

// usualWake looks at a burst of the usual size.
func (t *timeline) usualWake(o owner, r *run, sizes []float64) *wake {
	beat := slices.Index(sizes, slices.Sorted(slices.Values(sizes))[2*len(sizes)/5])
	w := &wake{paths: map[string]bool{}}
	var clients clientSet
	for _, request := range t.ownedBy(o, r.cycle(beat)) {
		w.paths[t.log.Value(request, traffic.Path)] = true
		clients.add(request.Client())
	}
	w.requests = max(int(math.Round(sizes[beat]/float64(max(clients.size(), 1)))), 1)
	return w
}

// giveBack cuts an oversize burst down towards its usual size. It first drops
// the paths that the timer does not ask for, if that leaves it a burst, and then
// what each member sent beyond its usual wake.
func (t *timeline) giveBack(o owner, cycle interval, usual *wake, size float64) {
	usualPath := func(request traffic.Request) bool { return usual.paths[t.log.Value(request, traffic.Path)] }
	onUsualPaths := 0.0
	for _, request := range t.ownedBy(o, cycle) {
		if usualPath(request) {
			onUsualPaths++
		}
	}
	byPath, sent := onUsualPaths > size/oversize, map[uint32]uint32{}
	for place, request := range t.ownedBy(o, cycle) {
		if byPath && !usualPath(request) {
			t.owners[place] = nobody
		} else {
			sent[request.Client()]++
		}
	}
	// Members keep their first, second or later request in turn, so that the
	// burst keeps its shape.
	seen := map[uint32]uint32{}
	for place, request := range t.ownedBy(o, cycle) {
		client := request.Client()
		if seen[client]++; int((seen[client]+client)%sent[client]) >= usual.requests {
			t.owners[place] = nobody
		}
	}
}
