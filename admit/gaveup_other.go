//go:build !linux || 386

package admit

import "net"

func gaveUp(net.Conn) bool { return false }
