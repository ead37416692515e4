package admit

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// uploadGrace is how long a request keeps its place while the server waits for its body.
// A small body comes with the header, or a round trip after it.
const uploadGrace = 100 * time.Millisecond

// serveUpload calls next with a copy of r whose body is an upload.
func serveUpload(next http.Handler, w *writer, r *http.Request) {
	watched := *r
	watched.Body = &upload{ReadCloser: r.Body, work: &w.work}
	// net/http removes the form's temporary files, and outer handlers log the pattern.
	defer func() { r.MultipartForm, r.Pattern = watched.MultipartForm, watched.Pattern }()
	next.ServeHTTP(w, &watched)
}

// An upload is a request's body. Waiting for it is no work for the server, so a slow one
// gives up its place, and takes one again when all of it has come.
type upload struct {
	io.ReadCloser
	work   *Work
	waited time.Duration
	pause  sync.Once
}

func (u *upload) Read(p []byte) (int, error) {
	if u.waited < uploadGrace {
		defer time.AfterFunc(uploadGrace-u.waited, func() { u.pause.Do(u.work.pause) }).Stop()
	}
	began := time.Now()
	n, err := u.ReadCloser.Read(p)
	u.waited += time.Since(began)
	switch {
	case errors.Is(err, io.EOF):
		u.pause.Do(func() {}) // a timer that is late must not undo what follows
		u.work.resume()
	case u.waited >= uploadGrace:
		u.pause.Do(u.work.pause)
	}
	return n, err
}
