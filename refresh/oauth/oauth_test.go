//go:build go1.26

package oauth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/refresh/oauth"
)

var quiet = refresh.OnError(func(error) {})

// A provider issues one-hour tokens at /token, and elsewhere echoes the one
// that it is shown.
type provider struct {
	*httptest.Server
	asked atomic.Int32
	busy  atomic.Bool
}

func newProvider() *provider {
	p := new(provider)
	p.Server = httptest.NewServer(p)
	p.Config.SetKeepAlivesEnabled(false) // an idle connection would stop synctest's clock
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/token" {
		fmt.Fprint(w, r.Header.Get("Authorization"))
		return
	}
	n := p.asked.Add(1)
	switch id, secret, _ := r.BasicAuth(); {
	case id != "app" || secret != "secret" || r.FormValue("grant_type") != "client_credentials":
		w.WriteHeader(http.StatusUnauthorized)
	case p.busy.Load():
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"t%d","token_type":"bearer","expires_in":3600}`, n)
	}
}

func (p *provider) config() *clientcredentials.Config {
	return &clientcredentials.Config{ClientID: "app", ClientSecret: "secret", TokenURL: p.URL + "/token", AuthStyle: oauth2.AuthStyleInHeader}
}

func (p *provider) wantSent(t *testing.T, client *http.Client, want string) {
	t.Helper()
	resp, err := client.Get(p.URL)
	if err != nil {
		t.Error(err)
		return
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); string(got) != want {
		t.Errorf("the server saw %q, want %q", got, want)
	}
}

func TestClientCredentialsThroughRenewalAndOutage(t *testing.T) {
	p := newProvider()
	defer p.Close()
	synctest.Test(t, func(t *testing.T) {
		source := oauth.NewSource(t.Context(), p.config().Token, quiet)
		client := &http.Client{Transport: &oauth2.Transport{Source: source}}
		p.wantSent(t, client, "Bearer t1")
		time.Sleep(48 * time.Minute)
		p.wantSent(t, client, "Bearer t2")

		p.busy.Store(true)
		time.Sleep(time.Until(source.Status().NextLoad) + 119*time.Second)
		if n := p.asked.Load(); n != 3 {
			t.Errorf("%d token requests, want no fourth within Retry-After", n)
		}
		time.Sleep(time.Until(source.Status().Expiry) - time.Second)
		p.wantSent(t, client, "Bearer t2")
		time.Sleep(time.Second)
		if _, err := source.Token(); !errors.As(err, new(*oauth2.RetrieveError)) {
			t.Errorf("after expiry: %v", err)
		}
	})
}

func TestInvalidateReplacesOnlyTheRejectedToken(t *testing.T) {
	p := newProvider()
	defer p.Close()
	synctest.Test(t, func(t *testing.T) {
		source := oauth.NewSource(t.Context(), p.config().Token)
		first, err := source.Token()
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			source.Invalidate(first)
			p.wantSent(t, &http.Client{Transport: &oauth2.Transport{Source: source}}, "Bearer t2")
		}
	})
}

func TestClientsOfNewClientShareOneToken(t *testing.T) {
	p := newProvider()
	defer p.Close()
	source := oauth.NewSource(t.Context(), p.config().Token)
	var clients sync.WaitGroup
	for range 10 {
		clients.Go(func() { p.wantSent(t, oauth2.NewClient(t.Context(), source), "Bearer t1") })
	}
	clients.Wait()
}

func TestOddTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		through := func(token *oauth2.Token) (*oauth2.Token, error) {
			return oauth.NewSource(t.Context(), func(context.Context) (*oauth2.Token, error) { return token, nil }, quiet).Token()
		}
		for _, empty := range []*oauth2.Token{nil, {}} {
			if _, err := through(empty); err == nil {
				t.Errorf("%v was accepted", empty)
			}
		}
		if got, err := through(&oauth2.Token{AccessToken: "t", ExpiresIn: 60}); err != nil || time.Until(got.Expiry) != time.Minute {
			t.Errorf("with only ExpiresIn: %v, %v", got, err)
		}
	})
}
