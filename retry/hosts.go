package retry

import (
	"strings"
	"sync"
)

// maxHosts bounds the memory of a client, such as a crawler, that meets ever
// new failing hosts.
const maxHosts = 4096

// hostBudgets holds a Budget for each host that has failed. The others need
// none, because theirs would be full.
type hostBudgets struct {
	mu     sync.Mutex
	byHost map[string]*Budget
}

// of returns the budget of host. It is nil for a host that has none and has
// not failed.
func (h *hostBudgets) of(host string, failed bool) *Budget {
	host = strings.ToLower(host)
	h.mu.Lock()
	defer h.mu.Unlock()
	budget := h.byHost[host]
	if budget != nil || !failed {
		return budget
	}
	if h.byHost == nil {
		h.byHost = map[string]*Budget{}
	}
	if len(h.byHost) >= maxHosts {
		h.forgetOne()
	}
	budget = new(Budget)
	h.byHost[strings.Clone(host)] = budget // the clone lets go of the rest of the URL
	return budget
}

// forgetOne drops the fullest of a few budgets, since forgetting one refills it.
func (h *hostBudgets) forgetOne() {
	const sample = 8
	var fullest string
	seen := 0
	for host, budget := range h.byHost {
		if seen == 0 || budget.spent.Load() < h.byHost[fullest].spent.Load() {
			fullest = host
		}
		if seen++; seen == sample {
			break
		}
	}
	delete(h.byHost, fullest)
}
