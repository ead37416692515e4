// Package kubernetes holds the snippets of docs/kubernetes.md, one to a file,
// and the tests that run them. Copy what you need.
package kubernetes
