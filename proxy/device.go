package proxy

import (
	"net/http"
	"strconv"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/slots"
)

// The proxy's own headers. None of them goes upstream or into a key.
const (
	deviceHeader    = "Stagger-Device"
	wakeAfterHeader = "Stagger-Wake-After"
	sleepHeader     = "Stagger-Sleep"
	tokenHeader     = "Stagger-Token"
)

// maxWakeAfter bounds how long an absent device can hold a slot.
const maxWakeAfter = 366 * units.Day

// A device is what a caller has said about its sleep.
type device struct {
	id       string
	after    time.Duration
	admitted bool // so it may take a slot
}

// takeDevice reads the device's headers, and removes them from the request. A
// Wake-After that makes no sense is ignored: a usual sleep is a safe answer.
func takeDevice(h http.Header) device {
	d := device{id: take(h, deviceHeader)}
	if text := take(h, wakeAfterHeader); text != "" {
		if after, err := strconv.ParseFloat(text, 64); err == nil && after > 0 {
			d.after = time.Duration(min(after, maxWakeAfter.Seconds()) * float64(time.Second))
		}
	}
	return d
}

// tell adds the device's sleep to a response.
func (d device) tell(h http.Header, table *slots.Table, now time.Time) {
	// A cache in front must not give a device an answer that was stored for a
	// caller who had no use for a sleep.
	addTo(h, "Vary", deviceHeader)
	if d.id == "" {
		return
	}
	sleep := table.SleepUnseated
	if d.admitted {
		sleep = table.Sleep
	}
	millis := sleep(d.id, now, d.after).Round(time.Millisecond).Milliseconds()
	text := strconv.AppendInt(make([]byte, 0, 24), millis/1000, 10)
	text = append(text, '.', byte('0'+millis/100%10), byte('0'+millis/10%10), byte('0'+millis%10))
	h[sleepHeader] = []string{string(text)}
}
