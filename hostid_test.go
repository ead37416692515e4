package stagger

import (
	"net"
	"slices"
	"testing"
	"testing/fstest"
)

func TestHostIDIsStable(t *testing.T) {
	if first, second := HostID(), HostID(); first != second || len(first) != 16 {
		t.Errorf("HostID gave %q and then %q", first, second)
	}
}

func TestHostIDTellsClonesApart(t *testing.T) {
	machine := func(id string) fstest.MapFS { return fstest.MapFS{"etc/machine-id": {Data: []byte(id + "\n")}} }
	original := hostID("localhost", machine("aa"), []string{"01", "02"})
	for part, clone := range map[string]string{
		"name":       hostID("other", machine("aa"), []string{"01", "02"}),
		"machine-id": hostID("localhost", machine("bb"), []string{"01", "02"}),
		"address":    hostID("localhost", machine("aa"), []string{"03", "04"}),
	} {
		if clone == original {
			t.Errorf("a clone with another %s has the same ID", part)
		}
	}
	if hostID("localhost", machine("aa"), []string{"02", "01"}) != original {
		t.Error("the order of interfaces changes the ID")
	}
}

func TestOnlyPermanentAddressesCount(t *testing.T) {
	root := fstest.MapFS{}
	for name, link := range map[string]struct{ kind, device string }{
		"eth0": {"0", "pci:v1"}, "wlan0": {"3", "pci:v2"}, "dock": {"0", "usb:v3"}, "docker0": {"0", ""},
	} {
		dir := "sys/class/net/" + name
		root[dir+"/address"] = &fstest.MapFile{Data: []byte(name + "\n")}
		root[dir+"/addr_assign_type"] = &fstest.MapFile{Data: []byte(link.kind + "\n")}
		if link.device != "" {
			root[dir+"/device/modalias"] = &fstest.MapFile{Data: []byte(link.device)}
		}
	}
	if got := sysfsAddresses(root); !slices.Equal(got, []string{"eth0"}) {
		t.Errorf("sysfsAddresses = %q, want eth0's alone", got)
	}

	got := factoryAddresses([]net.Interface{
		{}, {HardwareAddr: make([]byte, 6)}, {HardwareAddr: []byte{2, 0, 0, 0, 0, 1}}, {HardwareAddr: []byte{0x24, 0, 0, 0, 0, 1}},
	})
	if !slices.Equal(got, []string{"24:00:00:00:00:01"}) {
		t.Errorf("factoryAddresses = %q", got)
	}
}
