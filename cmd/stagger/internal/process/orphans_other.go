//go:build unix && !linux

package process

// adoptOrphans has nothing to do where init can be trusted to reap them.
func adoptOrphans(bool) {}
