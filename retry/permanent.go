package retry

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// willRecur reports whether the error of an attempt lies in the request or in
// the TLS settings of either side, which no wait can cure.
func willRecur(req *http.Request, err error) bool {
	untrusted := errors.As(err, new(*tls.CertificateVerificationError))
	notTLS := errors.As(err, new(tls.RecordHeaderError))
	wrongLength := strings.Contains(err.Error(), "http: ContentLength=") // it has no type
	return untrusted || notTLS || wrongLength || refusedByPeer(err) || malformed(req)
}

// refusals are the TLS alerts with which a server rejects a client's certificate
// or settings. Others, such as internal_error, can pass.
var refusals = []tls.AlertError{
	40,                     // handshake_failure
	42, 43, 44, 45, 46, 48, // the certificate is bad, unsupported, revoked, expired, unknown, of an unknown CA
	49,     // access_denied
	70, 71, // protocol_version, insufficient_security
	112, // unrecognized_name
	116, // certificate_required
	120, // no_application_protocol
}

func refusedByPeer(err error) bool {
	var op *net.OpError
	if !errors.As(err, &op) || op.Op != "remote error" {
		return false
	}
	// The type of a received alert is private, but its text is AlertError's.
	return slices.ContainsFunc(refusals, func(a tls.AlertError) bool { return a.Error() == op.Err.Error() })
}

var errWellFormed = errors.New("the request is well formed")

// checker makes net/http's own checks of a request, and stops before it dials.
var checker = &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return nil, errWellFormed }}

// malformed reports whether net/http refuses to send req. Those errors have no
// types, so it asks again, with a copy that has no body and reaches no network.
func malformed(req *http.Request) bool {
	probe := req.WithContext(context.Background())
	if hasBody(req) {
		probe.Body, probe.ContentLength = nil, 0
	}
	_, err := checker.RoundTrip(probe) //nolint:bodyclose // there is never a response
	return !errors.Is(err, errWellFormed) || probe.Write(io.Discard) != nil
}
