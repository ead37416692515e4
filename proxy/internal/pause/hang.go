package pause

// speeds yields the subjects that say whether a call will hang, from the narrowest.
func (u *Turn) speeds(yield func(subject) bool) {
	for s := range u.scopes(Failing) {
		if s.path == everywhere || !yield(subject{account: s.account, path: s.path, speed: true}) {
			return
		}
	}
}

func (u *Turn) recordSpeed(m mark) {
	for s := range u.speeds {
		u.table.history.set(s, m)
	}
}

// Hangs notes that a call is taking long, before it is known how it ends.
func (u *Turn) Hangs() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.recordSpeed(refused)
	for _, p := range u.probes {
		p.hangs = true
	}
}

// MayHang reports whether a call like this one has hung, and none was served since.
func (u *Turn) MayHang() bool {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	return u.mayHang()
}

func (u *Turn) mayHang() bool {
	for s := range u.speeds {
		if m, known := u.table.history.get(s); known {
			return m == refused
		}
	}
	return false
}
