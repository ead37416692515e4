package retry

import (
	"math"
	"sync/atomic"
)

const (
	defaultShare   = 0.1
	defaultReserve = 100

	// retryCost is one retry in the units of a Budget, which counts millionths
	// so that shares add up exactly.
	retryCost = 1_000_000
)

// A Budget keeps retries to a share of calls, so that an outage does not
// multiply the load on the server. Give each server its own.
//
// It starts with a reserve of retries. Each retry spends one, and each call
// earns a share of one back, up to the reserve. Time earns nothing, or a
// sequential caller would refill the budget by its own backing off. So n calls
// make at most Reserve + Share×n retries, however they are timed.
//
// The zero Budget is ready for use, by several goroutines at once. A nil
// *Budget allows every retry. Do not copy or change one after its first use.
type Budget struct {
	// Share is the retries that one call earns. The default is 0.1.
	Share float64
	// Reserve is the most retries that can be saved up. The default is 100.
	Reserve int

	spent atomic.Int64
}

// Earn counts one call. [Policy.Do] calls it when the first attempt returns:
// calls that start together would all find the reserve full, and earn nothing.
func (b *Budget) Earn() {
	// While all is well, calls only read the counter and do not contend for it.
	if b == nil || b.spent.Load() == 0 {
		return
	}
	earned := int64(math.Round(min(positiveOr(b.Share, defaultShare), math.MaxInt32) * retryCost))
	for {
		spent := b.spent.Load()
		if b.spent.CompareAndSwap(spent, max(spent-earned, 0)) {
			return
		}
	}
}

// Spend takes one retry from the budget, and reports whether there was one.
func (b *Budget) Spend() bool {
	if b == nil {
		return true
	}
	reserve := int64(min(positiveOr(b.Reserve, defaultReserve), math.MaxInt32)) * retryCost
	for {
		spent := b.spent.Load()
		if spent+retryCost > reserve {
			return false
		}
		if b.spent.CompareAndSwap(spent, spent+retryCost) {
			return true
		}
	}
}
