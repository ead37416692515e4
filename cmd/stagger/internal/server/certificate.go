package server

import (
	"crypto/tls"
	"fmt"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
)

// loadTLS returns nil for plain HTTP.
func loadTLS(c config.Config) (*tls.Config, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{certificate},
		// Small first records help a browser to start on a page. A device wants
		// the whole answer, and each record is a system call.
		DynamicRecordSizingDisabled: true,
	}, nil
}
