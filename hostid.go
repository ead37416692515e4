package stagger

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
)

// HostID returns an ID for this machine that stays the same across restarts:
// a digest of its host name, its machine-id and a permanent hardware address,
// as far as it has them. Clones that differ in any of the three differ here.
//
// It spreads a fleet as well as a hash does. Numbered IDs halve that peak.
// All processes on one machine share it, so workers need IDs of their own.
func HostID() string {
	name, _ := os.Hostname() // without a name, the other two still tell machines apart
	root := os.DirFS("/")
	if runtime.GOOS == "linux" {
		return hostID(name, root, sysfsAddresses(root))
	}
	interfaces, _ := net.Interfaces()
	return hostID(name, root, factoryAddresses(interfaces))
}

func hostID(name string, root fs.FS, addresses []string) string {
	address := ""
	if len(addresses) > 0 {
		address = slices.Min(addresses) // the order of interfaces can change at boot
	}
	sum := sha256.Sum256([]byte(name + "\x00" + readLine(root, "etc/machine-id") + "\x00" + address))
	return hex.EncodeToString(sum[:8])
}

// sysfsAddresses lists the addresses that Linux says are built into a device.
// Bridges, tunnels and container links have no device, and USB adapters come
// and go.
func sysfsAddresses(root fs.FS) []string {
	const permanent = "0"
	devices, _ := fs.Glob(root, "sys/class/net/*/device")
	var addresses []string
	for _, device := range devices {
		dir := path.Dir(device)
		usb := strings.HasPrefix(readLine(root, device+"/modalias"), "usb:")
		if !usb && readLine(root, dir+"/addr_assign_type") == permanent {
			addresses = append(addresses, readLine(root, dir+"/address"))
		}
	}
	return addresses
}

// factoryAddresses lists the addresses that a maker assigned. Virtual and
// randomised ones set the "locally administered" bit.
func factoryAddresses(interfaces []net.Interface) []string {
	const locallyAdministered = 0x02
	var addresses []string
	for _, i := range interfaces {
		if a := i.HardwareAddr; len(a) == 6 && a[0]&locallyAdministered == 0 && slices.Max(a) != 0 {
			addresses = append(addresses, a.String())
		}
	}
	return addresses
}

// readLine returns a one-line file's text, or "" if the machine lacks it.
func readLine(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(text))
}
