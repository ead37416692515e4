package admit

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// A writer ends a request's work when the handler begins to answer. It has the
// optional methods of net/http's own writer, since libraries for WebSockets and
// event streams ask for those by type and do not look behind Unwrap.
type writer struct {
	http.ResponseWriter
	work Work
}

func (w *writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *writer) WriteHeader(status int) {
	switch {
	case status < http.StatusOK && status != http.StatusSwitchingProtocols: // the answer is still to come
	case status >= http.StatusInternalServerError: // a quick error says nothing of what real work takes
		w.work.Fail()
	default:
		w.work.Done()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *writer) Write(body []byte) (int, error) {
	w.work.Done()
	return w.ResponseWriter.Write(body)
}

// ReadFrom keeps the way open for sendfile.
func (w *writer) ReadFrom(body io.Reader) (int64, error) {
	w.work.Done()
	return io.Copy(w.ResponseWriter, body)
}

func (w *writer) Flush() { _ = w.FlushError() }

func (w *writer) FlushError() error {
	w.work.Done()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.work.Done()
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// CloseNotify is deprecated in net/http, but Gin's streams panic without it.
func (w *writer) CloseNotify() <-chan bool {
	if notifier, ok := w.ResponseWriter.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	return nil
}
