package fake

import (
	"errors"
	"net"
	"os"
	"os/exec"
)

// A Redis is a real server that keeps nothing on disk.
type Redis struct {
	Addr string
	argv []string
	cmd  *exec.Cmd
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
