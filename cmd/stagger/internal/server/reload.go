package server

import (
	"context"
	"errors"
	"os"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
)

// reloadOn reloads at each signal, until the context ends.
func (s *server) reloadOn(ctx context.Context, signals <-chan os.Signal, load func() (config.Config, error)) {
	for {
		select {
		case <-signals:
		case <-ctx.Done():
			return
		}
		c, err := load()
		if err == nil {
			err = s.reload(c)
		}
		s.reloadFailed.Store(err != nil)
		if err != nil {
			s.log.Error("reload failed; the old settings stay", "error", err)
		} else {
			s.log.Info("reloaded")
		}
	}
}

// reload applies all of c, or none of it.
func (s *server) reload(c config.Config) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if key := needsRestart(s.config, c); key != "" {
		return errors.New("changing " + key + " needs a restart")
	}
	certificate, err := loadCertificate(c)
	if err != nil {
		return err
	}
	accessFile, err := s.access.open(c.AccessLog)
	if err != nil {
		return err
	}
	settings := s.proxyConfig(c)
	settings.State = s.state
	if err := s.proxy.Reload(settings); err != nil {
		_ = accessFile.Close()
		return err
	}
	s.config = c
	s.certificate.Store(certificate)
	s.access.switchTo(accessFile)
	s.memory.setCache(settings.CacheSize)
	return nil
}

// needsRestart returns a key of the server's own that differs and cannot change
// while it runs, or "". The proxy answers for the rest.
func needsRestart(old, next config.Config) (key string) {
	switch {
	case next.Listen != old.Listen:
		return "listen"
	case next.Admin != old.Admin:
		return "admin"
	case next.State != old.State:
		return "state"
	case (next.TLSCert == "") != (old.TLSCert == ""):
		return "between HTTP and HTTPS"
	}
	return ""
}
