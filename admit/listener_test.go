//go:build go1.26

package admit_test

import (
	"errors"
	"io"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
)

// A backlog is a listener that always has another client waiting.
type backlog struct{ last net.Conn }

func (c *backlog) Accept() (server net.Conn, err error) {
	server, c.last = net.Pipe()
	return server, nil
}
func (*backlog) Close() error   { return nil }
func (*backlog) Addr() net.Addr { return &net.TCPAddr{} }

func TestListenersPassABurstAndThenAnEvenFlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var accepted tally
		l := admit.New(100)
		listeners := []net.Listener{l.Listener(&backlog{}), l.Listener(&backlog{})}
		began := time.Now()
		for i := range 500 {
			if _, err := listeners[i%2].Accept(); err != nil {
				t.Fatal(err)
			}
			accepted.note()
		}
		later := tally{times: accepted.times[100:]}
		if accepted.most(1) != 100 || accepted.most(time.Second) != 100 || later.most(100*time.Millisecond) != 10 || time.Since(began) > 5*time.Second {
			t.Errorf("%d at once, %d in a second, later %d in a tenth; done in %v",
				accepted.most(1), accepted.most(time.Second), later.most(100*time.Millisecond), time.Since(began))
		}
	})
}

func TestCloseEndsAHeldAccept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clients, began := &backlog{}, time.Now()
		listener := admit.New(0.01).Listener(clients)
		_, _ = listener.Accept()
		time.AfterFunc(time.Second, func() { listener.Close() })
		if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) || time.Since(began) != time.Second {
			t.Errorf("%v after %v", err, time.Since(began))
		}
		if _, err := clients.last.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("the held client read %v", err)
		}
	})
}

func TestOnlyClientsThatGaveUpAreDropped(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "386" {
		t.Skip("the system does not tell")
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := admit.New(100).Listener(inner)
	defer listener.Close()
	send := func(text string) net.Conn {
		conn, err := net.Dial("tcp", inner.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, text)
		return conn
	}
	impatient := send("gave up")
	reset := send("reset by a load balancer")
	_ = reset.(*net.TCPConn).SetLinger(0)
	reset.Close()
	send("one way").Close()
	send("waiting")
	_ = impatient.SetReadDeadline(time.Now().Add(700 * time.Millisecond)) // the kernel's clock cannot be faked
	_, _ = impatient.Read(make([]byte, 1))
	impatient.Close()

	for _, want := range []string{"one way", "waiting"} {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(want))
		if _, err := io.ReadFull(conn, got); string(got) != want {
			t.Fatalf("read %q, %v; want %q", got, err, want)
		}
		conn.Close()
	}
}
