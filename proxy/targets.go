package proxy

import (
	"errors"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// A target is an upstream, and the queue of the callers who wait to ask it again.
type target struct {
	*upstream.Upstream
	returns admit.Queue
}

// ErrNoUpstream is the error of resuming an upstream that is not there.
var ErrNoUpstream = errors.New("no upstream has this name")

// Resume lifts the pauses of the upstream with a given name or, if that is empty,
// of all. It does so in the state folder and on other replicas too, and fails if it
// cannot. An upstream that still refuses calls is paused again.
func (p *Proxy) Resume(name string) error {
	targets := p.settings.Load().targets
	if name != "" {
		if targets[name] == nil {
			return ErrNoUpstream
		}
		return targets[name].Resume()
	}
	var failures []error
	for _, t := range targets {
		failures = append(failures, t.Resume())
	}
	return errors.Join(failures...)
}

// targetsFor returns c's upstreams by name. One that c leaves out lives on until
// the proxy is closed, so that its calls can finish, and so that removing it and
// adding it again does not reset its count.
func (p *Proxy) targetsFor(c Config) (map[string]*target, error) {
	ids := p.identify(c)
	for id, t := range p.targets {
		if name, used := ids[id]; used && p.redis != nil && name != t.Name() {
			// Replicas find each other's count by the name.
			return nil, &ConfigError{"upstreams." + name, "was called " + t.Name() + "; with Redis, a new name needs a restart"}
		}
	}
	targets, env := map[string]*target{}, upstream.Env{Redis: p.redis, Disk: p.folder, Log: p.log, Metrics: p.metrics}
	var added []*target
	for id, name := range ids {
		if t := p.targets[id]; t != nil {
			if err := t.Reload(c.upstreamSettings(name)); err != nil {
				return nil, unusableFolder(err)
			}
		} else {
			made, err := upstream.New(id, c.upstreamSettings(name), env)
			if err != nil {
				return nil, unusableFolder(err)
			}
			p.targets[id] = &target{Upstream: made}
			added = append(added, p.targets[id])
		}
		targets[name] = p.targets[id]
	}
	p.nameSlots(c)
	for _, t := range added {
		t.Ready()
	}
	return targets, nil
}

func (c *Config) upstreamSettings(name string) upstream.Settings {
	u := c.Upstreams[name]
	s := upstream.Settings{
		Name: name, Concurrency: u.Concurrency, Replicas: c.Replicas,
		Queue: u.Queue, Timeout: u.Timeout, Pause: u.Pause, Header: u.SendHeaders, Secrets: secretsIn(u.SendHeaders), Transport: u.Transport,
	}
	for _, l := range u.Limit {
		s.Limits = append(s.Limits, units.Limit(l))
	}
	return s
}
