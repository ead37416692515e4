package proxy

import (
	"net/http"

	"github.com/stagger/stagger/proxy/internal/slots"
)

const tokenHeader = "Stagger-Token"

type device struct {
	slots.Device
	admitted bool // so it may take a slot
}

// takeDevice reads the device's headers, and removes them from the request.
func takeDevice(h http.Header) device {
	d := device{Device: slots.DeviceOf(h)}
	delete(h, slots.DeviceHeader)
	delete(h, slots.WakeAfterHeader)
	return d
}
