package herd

import (
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// takeMembers gives the run's herd the requests that its members make in its
// windows. Of a member that has no other traffic, it also takes late and early
// ones, up to a quarter of a period away.
func (t *timeline) takeMembers(r *run, attended []attendance) {
	o, sizes := owner(t.herds.add(r)), make([]float64, len(r.beats))
	for beat, at := range r.beats {
		window := r.window(beat)
		near := interval{min(window.from, int64(at-r.period/4)), max(window.to, int64(at+r.period/4))}
		for place, request := range t.ownedBy(nobody, near) {
			if client := request.Client(); r.members.has(client) && (window.holds(request.Second()) || attended[client].onlyLate()) {
				t.owners[place] = o
				sizes[beat]++
			}
		}
	}
	parts := herdParts(sizes, math.Sqrt(median(sizes)))
	var usual *wake
	for beat, part := range parts {
		if part == 1 {
			continue
		}
		if usual == nil {
			usual = t.usualWake(o, r, sizes)
		}
		t.trimOversize(o, r.cycle(beat), usual, part*sizes[beat])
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

// trimOversize cuts an oversize burst down towards its usual size. It first drops
// the paths that the timer does not ask for, if that leaves it a burst, and then
// what each member sent beyond its usual wake.
func (t *timeline) trimOversize(o owner, cycle interval, usual *wake, size float64) {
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
	// Which of its requests a member keeps depends on its number. If all kept
	// their first, the burst would seem narrower than it was.
	seen := map[uint32]uint32{}
	for place, request := range t.ownedBy(o, cycle) {
		client := request.Client()
		if seen[client]++; int((seen[client]+client)%sent[client]) >= usual.requests {
			t.owners[place] = nobody
		}
	}
}
