// Package refresh keeps a token or a cached snapshot fresh in the background,
// at moments that differ between the members of a fleet.
//
//	token := refresh.New(ctx, fetchToken)
//	...
//	t, err := token.Get(ctx)
//
// Package oauth, below this one, does the same for an oauth2.TokenSource.
package refresh
