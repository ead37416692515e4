package herd

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// visits counts each client's requests in some cycles of a run.
type visits struct {
	during, between map[uint32]float64 // requests during the bursts, and between them
	clients         int                // in the whole log
}

func (t *timeline) countVisits(r *run) visits {
	v := visits{map[uint32]float64{}, map[uint32]float64{}, t.log.Clients()}
	for beat := 0; beat < len(r.beats); beat += len(r.beats)/sampleBeats + 1 {
		window := r.window(beat)
		for _, request := range t.ownedBy(nobody, r.cycle(beat)) {
			if window.holds(request.Second()) {
				v.during[request.Client()]++
			} else if len(v.between) < groupSample || v.between[request.Client()] > 0 {
				v.between[request.Client()]++
			}
		}
	}
	return v
}

func total(requests map[uint32]float64) float64 { return sum(slices.Collect(maps.Values(requests))) }

// excess returns the requests during a run's bursts, beyond what the number
// between them would explain.
func (r *run) excess(during, between float64) float64 {
	return during - between*float64(r.width)/(r.period-float64(r.width))
}

// mostlyFrom reports whether some clients make most of the bursts.
func (v visits) mostlyFrom(clients clientSet, r *run) bool {
	theirs := 0.0
	for client := range clients.all() {
		theirs += r.excess(v.during[client], v.between[client])
	}
	return 2*theirs > r.excess(total(v.during), total(v.between))
}

// fewSenders returns the clients that make the bursts, if they are too few for a
// herd. Clients that also carry nearly all other traffic are proxies, which may stand
// for any number.
func (v visits) fewSenders(r *run) []uint32 {
	if v.clients < minClients {
		return nil
	}
	excess := func(client uint32) float64 { return r.excess(v.during[client], v.between[client]) }
	senders := slices.SortedFunc(maps.Keys(v.during), func(a, b uint32) int { return cmp.Or(cmp.Compare(excess(b), excess(a)), cmp.Compare(a, b)) })
	all, theirs, theirOther := r.excess(total(v.during), total(v.between)), 0.0, 0.0
	for i, client := range senders[:min(len(senders), minClients-1)] {
		if client == 0 { // requests without a name may be anyone's
			break
		}
		if theirs, theirOther = theirs+excess(client), theirOther+v.between[client]; theirs > fewSendersShare*all {
			if theirOther > proxyShare*total(v.between) {
				break
			}
			return senders[:i+1]
		}
	}
	return nil
}

// sampled reports whether the log looks like an excerpt of a busy one: whole
// minutes of visitors, each with its own number of requests, and nothing in
// between. Jobs on a timer are more alike.
func (v visits) sampled(r *run) bool {
	if r.width < int(time.Minute.Seconds()) || v.clients < minClients || total(v.between) > total(v.during)/100 {
		return false
	}
	requests := slices.Sorted(maps.Values(v.during))
	return sortedQuantile(requests, 0.9) > 3*sortedQuantile(requests, 0.25)
}
