package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

// A server is a running program that listens on loopback.
type server struct {
	addr   string
	cmd    *exec.Cmd
	output bytes.Buffer // to be read once it has stopped
}

// startServer runs the command that argv makes for a free address.
func startServer(argv func(addr string) []string, env ...string) (*server, error) {
	addr, err := fake.FreeAddr()
	if err != nil {
		return nil, err
	}
	return startServerAt(addr, argv(addr), env...)
}

func startServerAt(addr string, args []string, env ...string) (*server, error) {
	s := &server{addr: addr, cmd: exec.Command(args[0], args[1:]...)}
	s.cmd.Env = append(os.Environ(), env...)
	s.cmd.Stdout, s.cmd.Stderr = &s.output, &s.output
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	if err := fake.AwaitAddr(addr); err != nil {
		s.stop()
		return nil, fmt.Errorf("%s: %w\n%s", args[0], err, &s.output)
	}
	return s, nil
}

func (s *server) stop() { s.end(syscall.SIGTERM) }

func (s *server) end(signal syscall.Signal) {
	_ = s.cmd.Process.Signal(signal)
	_ = s.cmd.Wait()
}

func startProxy(binary, origin string, flags ...string) (*server, error) {
	return startProxyWith(binary, append([]string{"--upstream", "http://" + origin}, flags...)...)
}

// startProxyWith gives the proxy a new state folder beside its binary, which is
// in the scratch space.
func startProxyWith(binary string, flags ...string) (*server, error) {
	state, err := os.MkdirTemp(filepath.Dir(binary), "state")
	if err != nil {
		return nil, err
	}
	return startServer(func(addr string) []string {
		return append([]string{binary, "proxy", "--listen", addr}, flags...)
	}, "STATE_DIRECTORY="+state, "STAGGER_STORE=", "RMV_ACCESS_ID="+rmvKey)
}

// rmvKey is the key that examples/rmv.yaml finds in its environment.
const rmvKey = "rmv-0123-4567"

// A starter starts a server before an origin.
type starter func(origin string) (*server, error)

func (b *bench) proxyStarter(flags ...string) starter {
	return func(origin string) (*server, error) { return startProxy(b.stagger, origin, flags...) }
}

// startAll returns the servers, and a function that stops them.
func startAll(origin string, starters ...starter) (servers []*server, stop func(), err error) {
	stop = func() {
		for _, s := range servers {
			s.stop()
		}
	}
	for _, start := range starters {
		s, err := start(origin)
		if err != nil {
			stop()
			return nil, nil, err
		}
		servers = append(servers, s)
	}
	return servers, stop, nil
}

// nginxConfig turns on all that nginx has against a herd.
const nginxConfig = `daemon off; %s worker_processes auto; worker_rlimit_nofile 16000; pid pid;
events { worker_connections 8000; }
http {
  access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  proxy_cache_path cache keys_zone=zone:10m;
  upstream origin { server %s; keepalive 32; }
  server {
    listen %s backlog=4096 deferred %s;
    location / {
      proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_cache zone; proxy_cache_lock on;
      proxy_cache_use_stale error timeout updating http_429 http_500 http_503;
    }
  }
}`

func (b *bench) startNginx(origin string) (*server, error) { return b.startNginxWith(origin, "") }

// startNginxWith takes the end of the listen directive, and any further ones.
func (b *bench) startNginxWith(origin, more string) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "nginx")
	if err != nil {
		return nil, err
	}
	user := ""
	if os.Geteuid() == 0 {
		user = "user root;" // or its workers could not enter the folder
	}
	return startServer(func(addr string) []string {
		_ = os.WriteFile(filepath.Join(dir, "conf"), fmt.Appendf(nil, nginxConfig, user, origin, addr, more), 0o600) // nginx reports its lack
		return []string{"nginx", "-p", dir, "-c", "conf", "-e", "errors"}
	})
}

func (b *bench) startVarnish(origin string) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "varnish")
	if err != nil {
		return nil, err
	}
	return startServer(func(addr string) []string {
		return []string{"varnishd", "-F", "-j", "none", "-T", "none", "-n", dir, "-a", addr, "-b", origin, "-s", "malloc,256m", "-p", "listen_depth=4096"}
	})
}

// cpu returns the processor time of the server and its children.
func (s *server) cpu() (total time.Duration) {
	const tick = 10 * time.Millisecond
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	pid := strconv.Itoa(s.cmd.Process.Pid)
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // the process may have ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 12 && (fields[1] == pid || path == "/proc/"+pid+"/stat") {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}

// peakMB returns the most memory that the server has had resident.
func (s *server) peakMB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024 / 1e6, err
}
