//go:build go1.26

package admit_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
)

// A trickle is a body that gives a byte after each gap.
type trickle struct {
	left int
	gap  time.Duration
}

func (b *trickle) Read([]byte) (int, error) {
	time.Sleep(b.gap)
	if b.left--; b.left < 0 {
		return 0, io.EOF
	}
	return 1, nil
}

func TestSlowUploadsTakeNoPlace(t *testing.T) {
	for _, body := range []trickle{{0, 8 * time.Second}, {200, 40 * ms}} {
		synctest.Test(t, func(t *testing.T) {
			l := admit.Auto()
			h := l.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if _, _ = io.Copy(io.Discard, r.Body); l.Stats().InFlight == 0 {
					t.Error("the work after an upload is not counted")
				}
			}))
			post := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", new(body)))
			})
			refused := crowd.Calm(post, 10*time.Second, steady(40), 1)
			if refused > 0 || l.Stats().InFlight != 0 {
				t.Errorf("%+v: %.0f %% refused, and afterwards %+v", body, 100*refused, l.Stats())
			}
		})
	}
}

func TestServerCanRemoveTheFilesOfAForm(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n"))
	r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	admit.Auto().Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { r.FormValue("a") })).ServeHTTP(httptest.NewRecorder(), r)
	if r.MultipartForm == nil {
		t.Error("the server's own request has no form")
	}
}
