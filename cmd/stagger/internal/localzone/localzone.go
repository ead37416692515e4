// Package localzone finds the local time zone. Use it in place of time.Local,
// which silently means UTC when Go cannot read the TZ variable.
package localzone

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Load returns the zone that TZ names, or else the system's. As in the C library,
// TZ may also be a POSIX rule such as JST-9 or CET-1CEST,M3.5.0,M10.5.0/3.
func Load() (*time.Location, error) {
	tz := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if tz == "" || tz == "UTC" || tz == "/etc/localtime" || time.Local.String() != "UTC" {
		return time.Local, nil
	}
	if zone, err := time.LoadLocationFromTZData(tz, zoneFile(tz)); err == nil {
		// With a slash, it is a misspelt name such as Etc/GMT+15.
		if name, _ := time.Now().In(zone).Zone(); name != "" && !strings.Contains(name, "/") {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("TZ=%q is not a time zone; write it like Europe/Berlin or UTC", tz)
}

// zoneFile wraps a POSIX rule in the least that RFC 8536 asks of a zone file,
// the only form in which package time takes one. The file lists one time type,
// with no name, which applies only if the rule cannot be read.
func zoneFile(rule string) []byte {
	header := "TZif2" + strings.Repeat("\x00", 31) + "\x00\x00\x00\x01\x00\x00\x00\x01" // one type, one byte of names
	block := header + strings.Repeat("\x00", 7)
	return []byte(block + block + "\n" + rule + "\n")
}
