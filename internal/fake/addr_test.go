package fake_test

import (
	"net"
	"runtime"
	"testing"

	"github.com/stagger/stagger/internal/fake"
)

func TestFreeAddrIsGivenOnceAndCanBeListenedOn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other kernels choose ports by other rules")
	}
	given := map[string]bool{}
	for range 400 { // without a reservation, about ten would come twice
		addr, err := fake.FreeAddr()
		if err != nil || given[addr] {
			t.Fatalf("got %q, %v; given before: %v", addr, err, given[addr])
		}
		given[addr] = true
		l, err := net.Listen("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		_ = l.Close()
	}
}
