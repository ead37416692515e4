package proxy

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"testing"
)

func TestGatheredWriteIntoASocketThatTakesOnlyAPart(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	accepted, err := gatherListener{listener}.Accept()
	if err != nil {
		t.Fatal(err)
	}

	want := make([]byte, 16<<20) // more than any socket's buffer
	_, _ = rand.Read(want)
	go func() {
		defer accepted.Close()
		accepted.(*gatherConn).head = new([]byte)
		for _, part := range [][]byte{want[:4096], want[4096 : len(want)-10], want[len(want)-10:]} {
			if n, err := accepted.Write(part); n != len(part) || err != nil {
				t.Errorf("wrote %d of %d bytes: %v", n, len(part), err)
			}
		}
	}()
	if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes that are not the %d written: %v", len(got), len(want), err)
	}
}
