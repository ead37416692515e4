package upstream

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	budgetKey = "budget1"
	// savedCallers keeps a save small. It is far more than can be heavy at once,
	// and the rest are known again when they next ask.
	savedCallers = 500
)

// A budget says what the room in the limits is for: not for a heavy caller while
// others need it (fair.go), and not for refreshes that outrun the pace (pace.go).
// It never grants a call, so losing its file cannot pass a limit.
//
// The limiter's lock guards it.
type budget struct {
	settings *atomic.Pointer[Settings]
	file     *disk.Shared // nil without a state folder
	limits   limitBudgets
	unsaved  ledger.Weight
	saving   atomic.Bool
	saves    sync.WaitGroup
}

// limitBudgets go by span, so that they outlast a change of a limit's count.
type limitBudgets map[time.Duration]*limitBudget

type limitBudget struct {
	Pace    pace     `json:"pace"`
	Callers spending `json:"callers"`
}

func openBudget(id ID, folder *disk.Folder, settings *atomic.Pointer[Settings]) *budget {
	b := &budget{settings: settings, limits: limitBudgets{}}
	if folder == nil {
		return b
	}
	b.file = folder.Share("budget-" + id.fileName())
	if !b.file.Modified().IsZero() {
		_ = b.file.Use(func(f *disk.File) error { // the file logs its own troubles
			saved, err := disk.Load[limitBudgets](f, budgetKey)
			if err == nil && saved != nil {
				b.limits = saved
			}
			return err
		})
	}
	return b
}

func (b *budget) of(u ledger.Usage) *limitBudget {
	if b.limits[u.Span] == nil {
		b.limits[u.Span] = &limitBudget{Callers: spending{}}
	}
	return b.limits[u.Span]
}

// turnsSuffice reports whether a caller can wait until a limit has room again.
func (b *budget) turnsSuffice(u ledger.Usage) bool { return u.Span <= b.settings.Load().Queue }

// object returns why a call must leave a limit's room alone, or else "".
func (b *budget) object(c *Call, u ledger.Usage, quotaTime ledger.Time) Reason {
	now, limit := time.Now(), b.of(u)
	if !b.turnsSuffice(u) && !limit.Callers.allows(now, u, c) {
		return Unfair
	}
	if u.Span >= pacedSpan && !limit.Pace.allows(now, u, quotaTime, c) {
		return Paced
	}
	return ""
}

// count adds a call that takes quota, or with a negative weight takes it back.
// The limits are in the order of their spans.
func (b *budget) count(c *Call, usage []ledger.Usage, weight ledger.Weight) {
	now := time.Now()
	for _, u := range usage {
		limit := b.of(u)
		if !b.turnsSuffice(u) {
			limit.Callers.count(now, u, c, weight)
		}
		if u.Span >= pacedSpan {
			limit.Pace.count(u, c, weight)
		}
	}
	if len(usage) == 0 || usage[len(usage)-1].Span < pacedSpan {
		return // such short limits have forgotten these calls by the end of a restart
	}
	// A save after each portion means that a crash forgets no more than any caller
	// may use anyway.
	b.unsaved += max(weight, 0)
	if float64(b.unsaved) >= portion*float64(usage[len(usage)-1].Limit) {
		b.save()
	}
}

// save writes in the background, unless a save is under way. A proxy that has
// made no calls does not write over what another on its folder has saved.
func (b *budget) save() {
	if b.file == nil || b.unsaved == 0 || !b.saving.CompareAndSwap(false, true) {
		return
	}
	now, limits := time.Now(), limitBudgets{}
	for span, limit := range b.limits {
		limits[span] = &limitBudget{limit.Pace, limit.Callers.heaviest(now, span, savedCallers)}
	}
	b.unsaved = 0
	b.saves.Go(func() {
		defer b.saving.Store(false)
		_ = b.file.Use(func(f *disk.File) error { return disk.Store(f, budgetKey, limits) })
	})
}

// close saves what is left. It takes the lock that guards the budget.
func (b *budget) close(lock sync.Locker) {
	lock.Lock()
	defer lock.Unlock()
	b.saves.Wait()
	b.save()
	b.saves.Wait()
	b.file = nil
}
