package slots

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// The headers in which a device and the proxy speak of sleep.
const (
	deviceHeader    = "Stagger-Device"
	wakeAfterHeader = "Stagger-Wake-After"
	SleepHeader     = "Stagger-Sleep"
)

// maxWakeAfter bounds how long an absent device can hold a slot.
const maxWakeAfter = 366 * units.Day

// A Device is what a caller has said about its sleep.
type Device struct {
	ID    string        // empty if the caller is no device
	After time.Duration // zero for a sleep of about one period
}

// DeviceOf reads a request's header. A Wake-After that makes no sense is
// ignored, since a usual sleep is a safe answer.
func DeviceOf(request http.Header) Device {
	var d Device
	if ids := request[deviceHeader]; len(ids) > 0 {
		d.ID = ids[0]
	}
	if texts := request[wakeAfterHeader]; len(texts) > 0 {
		if after, err := strconv.ParseFloat(texts[0], 64); err == nil && after > 0 {
			d.After = time.Duration(min(after, maxWakeAfter.Seconds()) * float64(time.Second))
		}
	}
	return d
}

// Tell adds a device's sleep to the header of its answer. Only a caller who was
// admitted to the route may take a slot.
func (t *Table) Tell(response http.Header, d Device, admitted bool, now time.Time) {
	// A cache in front must not give a device an answer that was stored for a
	// caller who had no use for a sleep. The values may be a stored copy's, so
	// they are not appended to in place.
	response["Vary"] = append(slices.Clip(response["Vary"]), deviceHeader)
	if d.ID == "" {
		return
	}
	sleep := t.SleepByPhase
	if admitted {
		sleep = t.Sleep
	}
	millis := sleep(d.ID, now, d.After).Round(time.Millisecond).Milliseconds()
	text := strconv.AppendInt(make([]byte, 0, 24), millis/1000, 10)
	text = append(text, '.', byte('0'+millis/100%10), byte('0'+millis/10%10), byte('0'+millis%10))
	response[SleepHeader] = []string{string(text)}
}
