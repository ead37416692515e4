package ledger

// Remembered returns the record as the replica last saw it.
func (r *Replica) Remembered() Record { return r.record }
