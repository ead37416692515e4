package cache

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A slowStore saves one fetch's records at a time.
type slowStore struct {
	noStore
	takes       time.Duration
	turn        chan struct{}
	begun, done atomic.Int64
}

func (s *slowStore) lease(Key, time.Duration) lease { return s }

func (s *slowStore) end(records []record) {
	if len(records) > 0 {
		s.begun.Add(1)
		s.turn <- struct{}{}
		time.Sleep(s.takes)
		<-s.turn
		s.done.Add(1)
	}
}

type instantUpstream struct{}

func (instantUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("body")), ContentLength: 4, Request: r}, nil
}

func TestSavesDoNotPileUpBehindASlowStore(t *testing.T) {
	const misses = 200
	for takes, wantSaved := range map[time.Duration]int64{time.Second: misses, time.Hour: maxSaves} {
		synctest.Test(t, func(t *testing.T) {
			c, store := New(1<<20), &slowStore{takes: takes, turn: make(chan struct{}, 1)}
			c.store = store
			rules := &Rules{
				Policy: httpcache.Policy{TTL: time.Hour}, MaxAnswer: 100, Upstream: instantUpstream{},
				Calling: func() func(CallResult) { return func(CallResult) {} },
			}
			for i := range byte(misses) {
				plan := &Plan{Out: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil), Resource: Tag{1, i}}
				a := c.Fetch(t.Context(), Request{Rules: rules, Key: Key{1, i}}, plan)
				synctest.Wait()
				if pending := store.begun.Load() - store.done.Load(); !a.Stored || pending > maxSaves {
					t.Errorf("miss %d got %s, with %d saves pending", i, a.CacheStatus(time.Now()), pending)
					break
				}
			}
			c.Close()
			if got := store.done.Load(); got != wantSaved {
				t.Errorf("a store that takes %v saved %d copies, want %d", takes, got, wantSaved)
			}
		})
	}
}
