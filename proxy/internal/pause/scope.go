package pause

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
)

const (
	// everyone is the account of a scope that covers all credentials.
	everyone = "all"
	// everywhere is the path of a scope that covers all paths.
	everywhere = ""
	// maxDepth bounds the work for a path, since callers choose it.
	maxDepth = 8
)

// A scope is a set of calls: those of one account or of everyone, to one path or
// to all paths in a folder.
type scope struct {
	kind          Kind
	account, path string // digests
}

// pathsOf returns the paths of the scopes that hold a URL's path, from the
// narrowest. For /a/b/c, they stand for /a/b/c itself, /a/b/, /a/ and everywhere.
func pathsOf(path string) []string {
	paths := []string{Digest(path + "?")} // the mark tells the path /a/ from the folder
	segments := strings.SplitAfterN(path, "/", maxDepth)
	for n := len(segments) - 1; n > 1; n-- {
		paths = append(paths, Digest(strings.Join(segments[:n], "")))
	}
	return append(paths, everywhere)
}

// scopes yields those that hold a call, from the narrowest.
func (u *Turn) scopes(kinds ...Kind) iter.Seq[scope] {
	return func(yield func(scope) bool) {
		for _, kind := range kinds {
			for _, path := range u.paths {
				if !yield(scope{kind, u.Account, path}) || !yield(scope{kind, everyone, path}) {
					return
				}
			}
		}
	}
}

// own returns the narrowest scope that the upstream can have told a call to wait in.
func (u *Turn) own() scope { return scope{Told, u.Account, u.paths[0]} }

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// Digest returns a short name for a text that must not be stored.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
