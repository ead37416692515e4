package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/retry"
)

const signalWindow = 16 << 10

// A limiter lets a request through when the gate does.
type limiter struct {
	next     http.RoundTripper
	settings *Settings
	gate     *gate.Gate
	report   *reporter
}

func newLimiter(next http.RoundTripper, s *Settings, env Env, report *reporter) *limiter {
	limits := slices.SortedFunc(slices.Values(s.Limits), func(a, b units.Limit) int {
		return cmp.Or(cmp.Compare(a.Per, b.Per), cmp.Compare(a.Count, b.Count))
	})
	limits = slices.CompactFunc(limits, func(a, b units.Limit) bool { return a.Per == b.Per })
	quota, pauses := gate.NewMemoryQuota(limits), gate.NewMemoryPauses()
	if name := digest(s.Name + " " + strings.TrimSuffix(s.URL, "/")); env.Redis != nil {
		if pauses = gate.NewRedisPauses(env.Redis, name); len(limits) > 0 {
			quota = gate.NewRedisQuota(env.Redis, gate.Shared{Name: name, Limits: limits, Replicas: max(s.Replicas, 1), Unit: gate.WeightOf(1), Timeout: s.Timeout})
		}
	}
	return &limiter{next, s, gate.NewGate(limits, s.concurrency(), quota, pauses), report}
}

func (l *limiter) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req)
	call := gate.Call{Credential: digest(fmt.Sprintf("%q", x.Account)), Weight: gate.WeightOf(x.Weight), Refresh: x.Need != Miss, Patience: l.settings.Queue}
	if x.Need == Refresh {
		call.Patience = min(call.Patience, time.Second)
	}
	pass, err := l.gate.Enter(req.Context(), call)
	if r, ok := errors.AsType[*gate.Refusal](err); ok {
		return nil, &Refusal{Reason: map[gate.Reason]Reason{gate.Paused: Paused, gate.Spent: Spent, gate.Busy: Busy}[r.Reason], Wait: r.Wait}
	} else if err != nil {
		return nil, err
	}
	if x.Needless != nil && x.Needless() {
		pass.Failed(false)
		pass.Leave()
		return nil, ErrNeedless
	}
	if l.settings.Concurrency == 0 {
		defer time.AfterFunc(2*time.Second, pass.Leave).Stop()
	}
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		pass.Failed(x.reached)
		pass.Leave()
		return nil, err
	}
	resp.Body = running{resp.Body, pass}
	if told, ok := throttles(resp, x.Signal); ok {
		length := pass.Throttled(told)
		_ = resp.Body.Close()
		l.report.paused(x.Route, resp.StatusCode, length)
		return nil, &Refusal{Paused, length, resp.StatusCode}
	}
	pass.Answered()
	if resp.StatusCode >= http.StatusInternalServerError {
		l.report.failed(x.Route, fmt.Sprint("the upstream answered ", resp.StatusCode))
	}
	x.onStream = append(x.onStream, func() { time.AfterFunc(250*time.Millisecond, pass.Leave) })
	return resp, nil
}

type running struct {
	io.ReadCloser
	pass *gate.Pass
}

func (r running) Close() error {
	defer r.pass.Leave()
	return r.ReadCloser.Close()
}

func throttles(resp *http.Response, signal *Signal) (time.Duration, bool) {
	told, stated := retry.ParseAfter(resp.Header, time.Now())
	switch {
	case resp.StatusCode == http.StatusTooManyRequests, resp.StatusCode == http.StatusServiceUnavailable && stated:
		return told, true
	case signal == nil || resp.StatusCode != signal.Status:
		return 0, false
	}
	buffered := bufio.NewReaderSize(resp.Body, signalWindow)
	resp.Body = readCloser{buffered, resp.Body}
	head, _ := buffered.Peek(signalWindow) // a broken body fails again when it is read
	return told, bytes.Contains(head, []byte(signal.Contains))
}

// digest returns a short name for a text that must not be stored.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
