package ledger_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

// misfortune lets one thing go wrong, or right again.
func (w *world) misfortune() {
	m := w.machines[w.IntN(len(w.machines))]
	switch kind := w.IntN(16); {
	case kind < 3:
		m.demand, m.queue = w.IntN(3)*w.IntN(10), 0
	case kind < 7 && m.replica == nil:
		w.start(m)
	case kind < 7:
		m.cutOff = false
	case kind == 7:
		w.backup = w.record
	case w.now < w.restoring:
	case kind == 8:
		m.cutOff = true
	case kind == 9:
		w.storeDown = !w.storeDown && w.IntN(2) == 0
	case kind == 10:
		m.leaving = true
	case kind == 11:
		if w.kill(m); w.IntN(2) == 0 {
			w.start(m)
		}
	case kind == 12 && m.replica == nil:
		m.journal = nil
	case kind == 13 || kind == 14:
		w.loseRecord(nil)
	case kind == 15:
		w.loseRecord(w.backup)
	}
}

// loseRecord empties the store, or takes it back to a backup.
//
// No protocol can keep a limit once nobody in reach knows of some calls, as
// that looks just like a first start. So one replica that has seen every member
// must be in reach, and stay so while it restores the record. What it has seen
// may be out of date, and all the others may be cut off or down.
func (w *world) loseRecord(left ledger.Record) {
	if w.storeDown || !slices.ContainsFunc(w.machines, w.knowsEveryone) {
		return
	}
	w.record, w.stamp, w.restoring = left, w.stamp+1, w.now+grace
	for _, m := range w.machines {
		if m.replica != nil && left != nil { // the store has restarted
			m.steps = nil
			m.replica.Disconnect()
		}
	}
}

func (w *world) knowsEveryone(m *machine) bool {
	if m.replica == nil || m.cutOff || m.leaving {
		return false
	}
	known, now := m.replica.Remembered(), w.read(w.storeClock)
	for _, member := range w.record {
		if !slices.ContainsFunc(known, func(k ledger.Member) bool {
			return k.Name == member.Name && (k.Version == member.Version && k.Doubted == member.Doubted || !k.Left && k.Until > now+grace)
		}) {
			return false
		}
	}
	return true
}

func TestNoHistoryPassesTheLimit(t *testing.T) {
	var calls, allowed float64
	for seed := range *histories {
		w := newWorld(seed)
		for range 1 + w.IntN(2) {
			w.limits = append(w.limits, units.Limit{Count: 3 + w.IntN(100), Per: time.Duration(1+w.IntN(4)*w.IntN(8)) * time.Second})
		}
		if w.slow = w.IntN(4) > 0; w.IntN(3) == 0 {
			w.weights = []ledger.Weight{2200, ledger.Call, 2200}
		}
		for _, m := range w.machines {
			m.demand = w.IntN(10)
			w.start(m)
		}
		calm := 2 + w.IntN(20)
		w.run(40*time.Second, func() {
			if w.IntN(calm) == 0 {
				w.misfortune()
			}
		})
		w.checkLimits(t, seed)
		calls += w.peak(w.limits[0].Per).Calls()
		allowed += float64(w.limits[0].Count)
	}
	if calls < allowed/2 {
		t.Errorf("the histories came to only %.0f %% of their limits, which tests little", 100*calls/allowed)
	}
}

func TestNearlyAllOfTheLimitIsUsable(t *testing.T) {
	const spans = 5
	least := 1.0
	for seed := range *histories / 10 {
		w := newWorld(seed)
		limit := units.Limit{Count: 20 + w.IntN(180), Per: time.Duration(2+w.IntN(8)) * time.Second}
		w.limits = []units.Limit{limit}
		for _, m := range w.machines {
			m.demand = w.IntN(2) * w.IntN(10)
			w.start(m)
		}
		w.machines[w.IntN(len(w.machines))].demand = 20
		w.run(2*grace+2*limit.Per, func() {})
		before := len(w.arrivals)
		const rounds = 4
		w.run(rounds*spans*limit.Per, func() {})
		w.checkLimits(t, seed)
		used := float64(len(w.arrivals)-before) / float64(rounds*spans*limit.Count)
		if least = min(least, used); used < 0.95 {
			t.Errorf("history %d: %d replicas used %.1f %% of %v", seed, len(w.machines), 100*used, limit)
		}
	}
	t.Logf("at least %.1f %% was usable", 100*least)
}

// busyGroup returns replicas with disks that want more than a limit allows.
func busyGroup(replicas int, limit units.Limit) *world {
	w := newWorld(1)
	w.limits, w.machines = []units.Limit{limit}, nil
	for range replicas {
		m := &machine{hasDisk: true, demand: 5}
		w.machines = append(w.machines, m)
		w.start(m)
	}
	return w
}

func TestReplicasTakeTurnsAtALimitThatCannotBeDivided(t *testing.T) {
	w := busyGroup(3, units.Limit{Count: 2, Per: time.Second})
	w.run(time.Minute, func() {})
	w.checkLimits(t, 0)
	for i, m := range w.machines {
		if m.served < 20 {
			t.Errorf("replica %d made %d calls in a minute", i, m.served)
		}
	}
}

func TestShareOfADeadReplicaComesBack(t *testing.T) {
	w := busyGroup(2, units.Limit{Count: 40, Per: 2 * time.Second})
	w.run(10*time.Second, func() {})
	w.kill(w.machines[0])
	w.run(lease+timeout+3*time.Second, func() {})
	w.arrivals = nil
	w.run(5*time.Second, func() {})
	if peak := w.peak(2 * time.Second).Calls(); peak != 40 {
		t.Errorf("the replica that is left makes %v calls, want 40", peak)
	}
}

func TestCopiedJournalGivesNoSecondShare(t *testing.T) {
	w := busyGroup(1, units.Limit{Count: 40, Per: 2 * time.Second})
	w.run(5*time.Second, func() {})
	twin := &machine{hasDisk: true, journal: w.machines[0].journal, written: w.machines[0].written}
	w.kill(w.machines[0])
	w.start(w.machines[0])
	w.start(twin)
	w.machines = append(w.machines, twin)
	w.run(beat, func() {})
	twin.demand = 5
	w.run(20*time.Second, func() {})
	if w.checkLimits(t, 0); twin.served == 0 {
		t.Error("the twin made no calls")
	}
}
