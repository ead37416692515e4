// Package mask overwrites secrets in what an upstream sends back, however it
// has escaped them, and in base64. Each byte becomes an asterisk, so lengths stay true.
package mask

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Callers choose their credentials, so these bound what is searched for. Very
// short ones would match ordinary text.
const (
	shortestCredential = 4
	shortestPart       = 8
	mostSecrets        = 256
)

// A Mask is a set of secrets. The zero Mask is empty.
type Mask []secret

type secret struct{ written, plain []byte }

// With adds a secret, and its forms in base64, as in a cursor that holds a query.
func (m Mask) With(text string) Mask {
	m = m.with(text)
	if len(text) < shortestPart {
		return m
	}
	// Base64 takes three bytes at a time, so a secret has a form for each place in
	// a group. The characters at its ends also depend on its neighbours.
	for before := range 3 {
		from, to := (before*8+5)/6, (before+len(text))*8/6
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			m = m.with(alphabet.EncodeToString(append(make([]byte, before), text...))[from:to])
		}
	}
	return m
}

func (m Mask) with(text string) Mask {
	known := slices.ContainsFunc(m, func(s secret) bool { return string(s.written) == text })
	if text == "" || known || len(m) == mostSecrets {
		return m
	}
	var u unescaped
	u.read([]byte(text))
	return append(m, secret{[]byte(text), u.plain})
}

// WithCredential adds a credential and its parts, such as the token of "Bearer token",
// the values of a Cookie, or the password of Basic.
func (m Mask) WithCredential(credential string) Mask {
	if len(credential) >= shortestCredential {
		m = m.With(credential)
	}
	parts := strings.FieldsFunc(credential, func(c rune) bool { return strings.ContainsRune(` ;=",`, c) })
	if len(parts) == 2 && strings.EqualFold(parts[0], "Basic") {
		pair, _ := base64.RawStdEncoding.DecodeString(parts[1])
		user, password, _ := strings.Cut(string(pair), ":")
		// Some APIs take their key as the user's name, with no password or a dummy.
		if len(password) < shortestPart {
			password = user
		}
		parts = append(parts, password)
	}
	for _, part := range parts {
		if len(part) >= shortestPart {
			m = m.With(part)
		}
	}
	return m
}

// Header masks the values of h.
func (m Mask) Header(h http.Header) {
	var u unescaped
	for _, values := range h {
		for i, value := range values {
			text := []byte(value)
			m.apply(text, &u)
			values[i] = string(text)
		}
	}
}

// apply masks text, with u as its scratch space. It returns how much of text
// is decided: the rest may turn out to begin a secret when more follows.
func (m Mask) apply(text []byte, u *unescaped) (decided int) {
	u.read(text)
	whole := u.plain[:u.whole]
	decided = u.source(len(whole))
	for _, s := range m {
		decided = min(decided, u.source(len(whole)-overlap(whole, s.plain)), len(text)-overlap(text, s.written))
	}
	for _, s := range m {
		// The text before a secret can make its start look like an escape, as
		// the "%" does in "100%abc". So it is also sought as it is written.
		each(text, s.written, func(from, to int) { blank(text[from:to]) })
		each(u.plain, s.plain, func(from, to int) { blank(text[u.source(from):u.source(to)]) })
	}
	return decided
}

func each(text, part []byte, found func(from, to int)) {
	for from := 0; ; from += len(part) {
		i := bytes.Index(text[from:], part)
		if i < 0 {
			return
		}
		from += i
		found(from, from+len(part))
	}
}

func blank(text []byte) {
	for i := range text {
		text[i] = '*'
	}
}

// overlap returns how many bytes at the end of text are the start of secret.
func overlap(text, secret []byte) int {
	size := min(len(secret)-1, len(text))
	for size > 0 && !bytes.HasSuffix(text, secret[:size]) {
		size--
	}
	return size
}

// Reader masks a stream. It holds back only what may begin a secret.
func (m Mask) Reader(source io.Reader) io.Reader { return &reader{mask: m, source: source} }

type reader struct {
	mask    Mask
	source  io.Reader
	scratch unescaped
	pending []byte
	ready   int // how much of pending is decided
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p[:min(len(p), 32<<10)])
		r.pending = append(r.pending, p[:n]...)
		if r.ready = r.mask.apply(r.pending, &r.scratch); errors.Is(r.err, io.EOF) {
			r.ready = len(r.pending)
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n := copy(p, r.pending[:r.ready])
	r.pending, r.ready = r.pending[:copy(r.pending, r.pending[n:])], r.ready-n
	return n, nil
}
