package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/internal/fake"
)

// deviceTLS is what an ESP32 offers after deep sleep: TLS 1.2 on P-256, and no
// session to resume. It checks no certificate, to leave the CPU to the server.
var deviceTLS = &tls.Config{
	MaxVersion: tls.VersionTLS12, CurvePreferences: []tls.CurveID{tls.CurveP256},
	CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}, InsecureSkipVerify: true,
}

func wakeOverTLS(addr, target string) response {
	conn, err := tls.Dial("tcp", addr, deviceTLS)
	if err != nil {
		return response{}
	}
	defer conn.Close()
	return caller{conn, bufio.NewReader(conn)}.get(target, deviceHeader, "Connection: close")
}

func wakesOverTLS(target string) workload {
	return func(s *server) (int, error) {
		var wakes atomic.Int64
		var devices errgroup.Group
		end := time.Now().Add(time.Second)
		for range 32 {
			devices.Go(func() error {
				for ; time.Now().Before(end); wakes.Add(1) {
					if r := wakeOverTLS(s.addr, target); r.status != http.StatusOK {
						return fmt.Errorf("a wake got status %d", r.status)
					}
				}
				return nil
			})
		}
		err := devices.Wait()
		return int(wakes.Load()), err
	}
}

// withTLS makes a certificate, and returns stagger's flags and an nginx for it.
func (b *bench) withTLS() (flags []string, nginx starter, err error) {
	cert, key := filepath.Join(b.dir, "cert.pem"), filepath.Join(b.dir, "key.pem")
	_, err = fake.WriteCertificate(cert, key)
	return []string{"--tls-cert", cert, "--tls-key", key}, func(origin string) (*server, error) {
		return b.startNginxWith(origin, fmt.Sprintf("ssl; ssl_certificate %s; ssl_certificate_key %s; proxy_cache_valid 200 15m", cert, key))
	}, err
}

func measureTLS(b *bench) error {
	flags, nginx, err := b.withTLS()
	if err != nil {
		return err
	}
	return errors.Join(b.measureWeatherWake(flags, nginx), b.measureBoardWake(flags, nginx))
}

// busyStop has two departures a minute in fake.RMV.
const busyStop = "3000021"

func (b *bench) measureBoardWake(flags []string, nginx starter) error {
	// A busy stop, so that each answer is 22 rows of a board of 150.
	target := fake.Board(busyStop, time.Now().Add(10*time.Minute)) + "&accessId=" + rmvKey
	example, err := os.ReadFile("../examples/rmv.yaml")
	if err != nil {
		return err
	}
	o := startOrigin(fake.RMV{Key: rmvKey})
	defer o.Close()
	file := filepath.Join(b.dir, "rmv.yaml")
	if err := os.WriteFile(file, bytes.ReplaceAll(example, []byte("https://www.rmv.de"), []byte(o.URL)), 0o600); err != nil {
		return err
	}
	if bytes.Count(example, []byte("url: ")) != 1 || !bytes.Contains(example, []byte("url: https://www.rmv.de\n")) {
		return errors.New("examples/rmv.yaml has another upstream, which must not be called")
	}
	servers, stop, err := startAll(o.addr, func(string) (*server, error) {
		return startProxyWith(b.stagger, append([]string{"--config", file, "--admin", ""}, flags...)...)
	}, nginx)
	if err != nil {
		return err
	}
	defer stop()
	c, err := hitCosts(servers, wakesOverTLS(target))
	if err != nil {
		return err
	}
	kb := func(s *server) float64 { return float64(len(wakeOverTLS(s.addr, target).body)) / 1000 }
	row("The same for a departure board, cut for its caller through `examples/rmv.yaml`",
		fmt.Sprintf("%.0f µs (%.2f×) for %.1f KB", c[0], c[0]/c[1], kb(servers[0])), fmt.Sprintf("nginx %.0f for %.0f KB", c[1], kb(servers[1])))
	return nil
}

func (b *bench) measureWeatherWake(flags []string, nginx starter) error {
	o := startOrigin(document(smallAnswer, ""))
	defer o.Close()
	servers, stop, err := startAll(o.addr, b.proxyStarter(slices.Concat(weatherFlags, flags)...), nginx)
	if err != nil {
		return err
	}
	defer stop()
	c, err := hitCosts(servers, wakesOverTLS(weatherTarget))
	if err != nil {
		return err
	}
	row("CPU per wake over a new TLS 1.2 connection", fmt.Sprintf("%.0f µs (%.2f×)", c[0], c[0]/c[1]), fmt.Sprintf("nginx %.0f", c[1]))
	return nil
}
