package stagger

import (
	"time"
	"unsafe"
	"weak"
)

// Package weak and runtime.AddCleanup take only pointers. A channel value is a
// pointer to an object of the runtime's, and chanObject is a type to point with.
type chanObject struct{ _ byte }

func addressOf(c chan time.Time) *chanObject { return *(**chanObject)(unsafe.Pointer(&c)) }

// A weakChan refers to a channel without keeping it from being collected.
type weakChan struct{ object weak.Pointer[chanObject] }

func makeWeak(c chan time.Time) weakChan { return weakChan{weak.Make(addressOf(c))} }

// value returns the channel, or nil once it has been collected.
func (w weakChan) value() chan time.Time {
	object := w.object.Value()
	return *(*chan time.Time)(unsafe.Pointer(&object))
}
