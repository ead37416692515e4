// Package oauth gives an [oauth2.TokenSource] that renews its token in the
// background, as a [refresh.Value] does. It is apart from package refresh so
// that only its users depend on x/oauth2.
package oauth

import (
	"context"
	"errors"
	"time"

	"golang.org/x/oauth2"

	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/retry"
)

// A Source is an [oauth2.TokenSource] that is safe for use by several
// goroutines.
//
// Give it to an [oauth2.Transport]. It also works with [oauth2.NewClient], but
// that keeps a copy of the token, which [Source.Invalidate] cannot reach.
type Source struct {
	value *refresh.Value[*oauth2.Token]
}

// NewSource returns a Source that fetch supplies until ctx ends. Fetch must ask
// the provider each time, as the Token method of a clientcredentials.Config
// does; most TokenSources would hand back the token they have cached.
// A wait that the provider asks for, as [retry.ParseWait] reads it, is respected.
func NewSource(ctx context.Context, fetch func(context.Context) (*oauth2.Token, error), opts ...refresh.Option) *Source {
	load := func(ctx context.Context) (*oauth2.Token, time.Time, error) {
		token, err := fetch(ctx)
		if err != nil {
			return nil, time.Time{}, retry.After(err, askedWait(err))
		}
		if token == nil || token.AccessToken == "" {
			return nil, time.Time{}, errors.New("the provider gave no access token")
		}
		own := *token
		if own.Expiry.IsZero() && own.ExpiresIn > 0 { // decoded straight from JSON
			own.Expiry = time.Now().Add(time.Duration(own.ExpiresIn) * time.Second)
		}
		return &own, own.Expiry, nil
	}
	return &Source{refresh.New(ctx, load, opts...)}
}

// Token returns a token that has not expired. If there is none it waits for a
// load, as [refresh.Value.Get] does.
func (s *Source) Token() (*oauth2.Token, error) {
	return s.TokenContext(context.Background())
}

// TokenContext is [Source.Token] with a context that bounds the wait.
func (s *Source) TokenContext(ctx context.Context) (*oauth2.Token, error) {
	token, err := s.value.Get(ctx)
	if err != nil {
		return nil, err
	}
	own := *token // oauth2.ReuseTokenSource writes to the tokens it is given
	return &own, nil
}

// Invalidate replaces a token that a server has rejected, unless it has been
// replaced already.
func (s *Source) Invalidate(rejected *oauth2.Token) {
	s.value.InvalidateIf(func(held *oauth2.Token) bool {
		return rejected != nil && held.AccessToken == rejected.AccessToken
	})
}

// Status returns the state of renewal, for health checks.
func (s *Source) Status() refresh.Status { return s.value.Status() }

func askedWait(err error) time.Duration {
	var refusal *oauth2.RetrieveError
	if !errors.As(err, &refusal) || refusal.Response == nil {
		return 0
	}
	wait, _ := retry.ParseWait(refusal.Response, time.Now())
	return wait
}
