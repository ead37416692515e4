package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/units"
)

const (
	soakPerSecond = 50
	soakPerMinute = 2000
)

// The cache is small so that it is full, and evicting, early on.
const soakConfig = `
store: %s
replicas: 2
cache_size: 4MB
upstreams:
  api: {url: %q, limit: "%d/s,%d/m", queue: 1s, timeout: 2s}
routes:
  - {path: /, ttl: 3s, stale: %dm, wake_period: 10s}
`

// A soak is two replicas, built with the race detector, under steady load and
// all the trouble that they are meant to outlast.
type soak struct {
	origin origin
	redis  *fake.Redis
	config string // the path of the file
	// The first replica runs throughout, so that any growth shows. The second is
	// killed again and again.
	replicas [2]*replica

	requests, served, wrong atomic.Int64
	reloads, kills          int
}

// A replica is one process after another, with the same addresses and folder.
type replica struct {
	addr, admin string
	args        []string
	// lives is odd from just before a kill until the next process listens.
	lives atomic.Int64

	mu      sync.Mutex
	process *server
	log     strings.Builder // of the processes that have ended
}

// measureSoak runs for STAGGER_SOAK, or ten minutes, and fails on any fault.
func measureSoak(b *bench) error {
	length, err := units.ParseDuration(cmp.Or(os.Getenv("STAGGER_SOAK"), "10m"))
	if err != nil {
		return fmt.Errorf("STAGGER_SOAK: %w", err)
	}
	binary := filepath.Join(b.dir, "stagger-race")
	if out, err := exec.Command("go", "build", "-C", "..", "-race", "-o", binary, "./cmd/stagger").CombinedOutput(); err != nil {
		return fmt.Errorf("building with -race: %w\n%s", err, out)
	}
	s := &soak{origin: startOrigin(soakAnswers()), config: filepath.Join(b.dir, "soak.yaml")}
	defer s.origin.Close()
	if s.redis, err = fake.StartRedis("redis-server"); err != nil {
		return err
	}
	defer s.redis.Kill()
	if err := s.writeConfig(); err != nil {
		return err
	}
	for i := range s.replicas {
		if s.replicas[i], err = startReplica(binary, s.config, filepath.Join(b.dir, fmt.Sprint("soak", i))); err != nil {
			return err
		}
		defer s.replicas[i].end(syscall.SIGKILL)
	}

	// Whatever fills up by design does so in the first third.
	early, err := s.run(length / 3)
	if err != nil {
		return err
	}
	late, err := s.run(length - length/3)
	if err != nil {
		return err
	}
	return s.judge(length, early, late)
}

// writeConfig writes other settings for each reload, and never half a file.
func (s *soak) writeConfig() error {
	text := fmt.Appendf(nil, soakConfig, s.redis.URL(), s.origin.URL, soakPerSecond, soakPerMinute, 30+s.reloads%2)
	return errors.Join(os.WriteFile(s.config+".new", text, 0o600), os.Rename(s.config+".new", s.config))
}

func startReplica(binary, config, state string) (*replica, error) {
	addr, addrErr := fake.FreeAddr()
	admin, adminErr := fake.FreeAddr()
	if err := errors.Join(addrErr, adminErr); err != nil {
		return nil, err
	}
	r := &replica{addr: addr, admin: admin, args: []string{binary, "proxy", "--config", config, "--state", state, "--listen", addr, "--admin", admin}}
	return r, r.start()
}

func (r *replica) start() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.process, err = startServerAt(r.addr, r.args)
	return err
}

// end reports whether the process has exited as if all were well.
func (r *replica) end(signal syscall.Signal) (success bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process == nil {
		return false
	}
	r.process.end(signal)
	r.log.WriteString(r.process.output.String())
	success, r.process = r.process.cmd.ProcessState.Success(), nil
	return success
}

func (r *replica) reload() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process != nil {
		_ = r.process.cmd.Process.Signal(syscall.SIGHUP) // the log shows whether it came
	}
}

// A footprint is what the first replica holds when it is at rest.
type footprint struct{ goroutines, heapMB float64 }

func (s *soak) measure() (f footprint, err error) {
	text := getOnce(s.replicas[0].admin, "/metrics").body
	for name, value := range map[string]*float64{"go_goroutines": &f.goroutines, "stagger_heap_live_bytes": &f.heapMB} {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, value); err != nil {
			return f, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	f.heapMB /= 1e6
	return f, nil
}

func (s *soak) judge(length time.Duration, early, late footprint) error {
	races, crashes, reloads := 0, 0, 0
	for _, r := range s.replicas {
		if !r.end(syscall.SIGTERM) {
			crashes++
		}
		log := r.log.String()
		races, crashes = races+strings.Count(log, "DATA RACE"), crashes+strings.Count(log, "panic")
		reloads += strings.Count(log, `"reloaded"`)
	}
	var faults []error
	check := func(what string, ok bool, format string, args ...any) {
		figure := fmt.Sprintf(format, args...)
		if row(what, figure); !ok {
			faults = append(faults, fmt.Errorf("%s: %s", what, figure))
		}
	}
	inSecond, inMinute := s.origin.Peak(time.Second), s.origin.Peak(time.Minute)
	check("Requests in "+units.FormatDuration(length), s.served.Load() > s.requests.Load()/2, "%d, of which %d got a 200", s.requests.Load(), s.served.Load())
	check("Reloads and kills", reloads >= s.reloads, "%d and %d", reloads, s.kills)
	check("Wrong or missing answers", s.wrong.Load() == 0, "%d", s.wrong.Load())
	check("Races and crashes", races+crashes == 0, "%d and %d", races, crashes)
	check("Upstream calls", inSecond <= soakPerSecond && inMinute <= soakPerMinute,
		"%d; at most %d of %d in a second, and %d of %d in a minute", len(s.origin.Calls()), inSecond, soakPerSecond, inMinute, soakPerMinute)
	check("Goroutines at rest, after a third and at the end", late.goroutines <= early.goroutines+4, "%.0f and %.0f", early.goroutines, late.goroutines)
	check("Live heap, likewise", late.heapMB <= 1.25*early.heapMB+4, "%.1f and %.1f MB", early.heapMB, late.heapMB)
	return errors.Join(faults...)
}
