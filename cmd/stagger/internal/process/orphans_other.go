//go:build unix && !linux

package process

// adoptOrphans has nothing to do where init can be trusted to reap them.
func adoptOrphans(bool) {}

// killAtExit has nothing to do where there is always a shell for the guard.
func killAtExit(int) (disarm func()) { return nil }
