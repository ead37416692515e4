package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
)

// renewalInterval is how often the certificate's files are read. Reading them
// works through any swap of links or mounts, which watching them would not.
const renewalInterval = 2 * time.Second

// loadCertificate returns nil for plain HTTP.
func loadCertificate(c config.Config) (*tls.Certificate, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return &certificate, nil
}

// tlsConfig returns nil for plain HTTP.
func (s *server) tlsConfig() *tls.Config {
	if s.certificate.Load() == nil {
		return nil
	}
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
		// Small first records help a browser to start on a page. A device wants
		// the whole answer, and each record is a system call.
		DynamicRecordSizingDisabled: true,
	}
}

// watchCertificate serves a renewed certificate, until the context ends. While
// the files are no valid pair, the last good one stays.
func (s *server) watchCertificate(ctx context.Context) {
	failures := 0
	every(ctx, renewalInterval, func() {
		s.changing.Lock()
		defer s.changing.Unlock()
		certificate, err := loadCertificate(s.config)
		if err != nil {
			failures++
			if failures == 2 { // once may be the moment between writing the two files
				s.log.Error("the certificate's files cannot be used; the old certificate stays", "error", err)
			}
			return
		}
		failures = 0
		if !slices.EqualFunc(certificate.Certificate, s.certificate.Load().Certificate, bytes.Equal) {
			s.certificate.Store(certificate)
			s.log.Info("certificate renewed")
		}
	})
}
