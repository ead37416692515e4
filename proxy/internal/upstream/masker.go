package upstream

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/stagger/stagger/proxy/internal/mask"
)

// A masker keeps a call's secrets out of its answer.
type masker struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	report   *reporter
}

func (m masker) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := m.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	x := exchangeOf(req)
	secrets := mask.Mask{}.With(x.Secret)
	for _, secret := range m.settings.Load().Secrets {
		secrets = secrets.WithCredential(secret)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		for _, credential := range x.Credentials {
			secrets = secrets.WithCredential(credential)
		}
	}
	if len(secrets) == 0 {
		return resp, nil
	}
	if coding := resp.Header.Get("Content-Encoding"); coding != "" && coding != "identity" && hasBody(resp) {
		_ = resp.Body.Close()
		f := &Failure{Status: http.StatusBadGateway, Text: "the upstream's answer is in an encoding that was not asked for"}
		m.report.failed(x.Route, f.Text)
		return nil, f
	}
	secrets.Header(resp.Header)
	resp.Body = readCloser{secrets.Reader(resp.Body), resp.Body}
	return resp, nil
}

func hasBody(resp *http.Response) bool {
	return resp.Request.Method != http.MethodHead && resp.StatusCode != http.StatusNotModified && resp.StatusCode != http.StatusNoContent
}

type readCloser struct {
	io.Reader
	io.Closer
}
