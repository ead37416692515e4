package proxy

import (
	"bytes"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A mask overwrites secrets with asterisks, one for each byte, so that lengths
// stay true. It holds each secret in the spellings that upstreams repeat it in.
type mask [][]byte

func (m mask) with(secret string) mask {
	for _, spelling := range []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
		strings.ReplaceAll(secret, "/", `\/`),
	} {
		if spelling != "" && !slices.ContainsFunc(m, func(s []byte) bool { return string(s) == spelling }) {
			m = append(m, []byte(spelling))
		}
	}
	return m
}

// withCredential adds a caller's credential and its parts, such as the token
// of "Bearer token" or the values of a Cookie. Very short ones are left out:
// they would match ordinary text.
func (m mask) withCredential(credential string) mask {
	const shortest, shortestPart, most = 4, 8, 200
	if len(credential) >= shortest && len(m) < most {
		m = m.with(credential)
	}
	for part := range strings.FieldsFuncSeq(credential, func(c rune) bool { return strings.ContainsRune(` ;=",`, c) }) {
		if len(part) >= shortestPart && len(m) < most {
			m = m.with(part)
		}
	}
	return m
}

func (m mask) apply(text []byte) {
	for _, secret := range m {
		for rest := text; ; {
			i := bytes.Index(rest, secret)
			if i < 0 {
				break
			}
			copy(rest[i:], bytes.Repeat([]byte("*"), len(secret)))
			rest = rest[i+len(secret):]
		}
	}
}

func (m mask) applyToHeader(h http.Header) {
	for _, values := range h {
		for i, value := range values {
			text := []byte(value)
			m.apply(text)
			values[i] = string(text)
		}
	}
}

// undecided returns how many bytes at the end of text may begin a secret.
func (m mask) undecided(text []byte) (n int) {
	for _, secret := range m {
		for size := min(len(secret)-1, len(text)); size > n; size-- {
			if bytes.HasSuffix(text, secret[:size]) {
				n = size
			}
		}
	}
	return n
}

// A maskReader masks a stream. It holds back only what may begin a secret.
type maskReader struct {
	mask    mask
	source  io.Reader
	pending []byte
	ready   int // how much of pending is decided
	err     error
}

func (r *maskReader) Read(p []byte) (int, error) {
	for r.ready == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.pending = append(r.pending, p[:n]...)
		r.mask.apply(r.pending)
		if r.ready = len(r.pending); !errors.Is(r.err, io.EOF) {
			r.ready -= r.mask.undecided(r.pending)
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n := copy(p, r.pending[:r.ready])
	r.pending, r.ready = r.pending[:copy(r.pending, r.pending[n:])], r.ready-n
	return n, nil
}
