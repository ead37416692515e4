package fake

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// A Redis is a real server that keeps nothing on disk.
type Redis struct {
	Addr string
	argv []string
	cmd  *exec.Cmd
}

// FreeAddr returns a loopback address for a server that is about to start. A
// closed connection is left on it in TIME_WAIT. The server can still listen
// there, but for a minute the kernel gives the port to nobody who asks for any.
func FreeAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	addr := l.Addr().String()
	if err := errors.Join(hangUpOnce(l), l.Close()); err != nil {
		return "", err
	}
	// A child that was forked meanwhile holds the listener open until its exec, and
	// would be taken for the server.
	return addr, await(addr, false)
}

func hangUpOnce(l net.Listener) error {
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	server, err := l.Accept()
	if err != nil {
		return err
	}
	return server.Close() // the end that closes first is the one in TIME_WAIT
}

// AwaitAddr waits until something listens on an address.
func AwaitAddr(addr string) error { return await(addr, true) }

func await(addr string, listening bool) error {
	for range 2000 {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
		}
		if (err == nil) == listening {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("waited in vain for %s: listening is still %t", addr, !listening)
}

// StartRedis starts a redis-server on a free port, which is for TLS if the
// further arguments begin with --tls-cert-file.
func StartRedis(program string, args ...string) (*Redis, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addr)
	argv := []string{program, "--bind", "127.0.0.1", "--save", ""}
	if len(args) > 0 && args[0] == "--tls-cert-file" {
		argv = append(argv, "--port", "0", "--tls-port", port)
	} else {
		argv = append(argv, "--port", port)
	}
	r := &Redis{Addr: addr, argv: append(argv, args...)}
	return r, r.Start()
}

// URL returns the server's address as --store takes it.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Start starts the server again after Kill, empty and on the same port.
func (r *Redis) Start() error {
	if r.cmd != nil {
		return errors.New("redis is running already")
	}
	dir, err := os.MkdirTemp("", "redis")
	if err != nil {
		return err
	}
	cmd := exec.Command(r.argv[0], r.argv[1:]...)
	cmd.Dir = dir
	if err := cmd.Start(); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	r.cmd = cmd
	return AwaitAddr(r.Addr)
}

// RemoveFolder takes away the running server's folder, so that it cannot save.
func (r *Redis) RemoveFolder() { _ = os.RemoveAll(r.cmd.Dir) }

// Kill ends the server without warning, if it is running.
func (r *Redis) Kill() {
	if r.cmd != nil {
		_ = r.cmd.Process.Kill()
		_ = r.cmd.Wait()
		r.RemoveFolder()
		r.cmd = nil
	}
}
